opbench_library(case PUBLIC opbench_text)
