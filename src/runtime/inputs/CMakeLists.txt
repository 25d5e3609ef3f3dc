opbench_library(inputs PUBLIC opbench_os opbench_protocol Libtorch::Libtorch PRIVATE opbench_device)
