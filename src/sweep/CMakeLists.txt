opbench_library(sweep PUBLIC opbench_client opbench_report PRIVATE opbench_version spdlog::spdlog fmt::fmt)
