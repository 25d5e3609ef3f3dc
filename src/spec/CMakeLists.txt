opbench_library(spec FOLDERS syntax expand PUBLIC opbench_case)
