opbench_library(sweep PUBLIC opbench_client PRIVATE opbench_version spdlog::spdlog fmt::fmt)
