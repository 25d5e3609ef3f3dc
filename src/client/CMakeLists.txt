opbench_library(client PUBLIC opbench_results PRIVATE opbench_version spdlog::spdlog fmt::fmt)
