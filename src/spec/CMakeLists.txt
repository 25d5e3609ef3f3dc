opbench_library(spec FOLDERS case syntax expand PUBLIC opbench_text)
