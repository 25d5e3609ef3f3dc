if(NOT OPBENCH_WORKER)
  return()
endif()
find_package(benchmark REQUIRED)

add_executable(bench-timing timing_bench.cpp)
target_include_directories(bench-timing PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench-timing PRIVATE opbench::opbench opbench_spec benchmark::benchmark)

add_executable(bench-empty-libtorch empty_libtorch.cpp)
target_link_libraries(bench-empty-libtorch PRIVATE Libtorch::Libtorch)
