opbench_library(spec FOLDERS syntax expand PUBLIC opbench_case)
target_include_directories(opbench_spec SYSTEM PRIVATE ${RAPIDJSON_HEADERS})
