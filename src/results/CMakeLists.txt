opbench_library(results PUBLIC opbench_protocol opbench_spec PRIVATE spdlog::spdlog fmt::fmt)
