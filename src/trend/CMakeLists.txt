opbench_library(trend PUBLIC opbench_report PRIVATE spdlog::spdlog fmt::fmt)
