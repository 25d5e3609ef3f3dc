opbench_library(inputs PUBLIC opbench_os Libtorch::Libtorch)
