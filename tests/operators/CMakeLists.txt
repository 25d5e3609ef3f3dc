add_library(test-operators MODULE misbehaving.cpp switches.cpp value_log.cpp)
target_link_libraries(test-operators PRIVATE opbench::opbench)
target_compile_options(test-operators PRIVATE -O0)
