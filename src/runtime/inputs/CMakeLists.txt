opbench_library(inputs PUBLIC opbench_text Libtorch::Libtorch)
