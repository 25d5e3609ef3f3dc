cmake_minimum_required(VERSION 3.25...3.31)
project(opbench VERSION 0.1.0 LANGUAGES CXX)

option(OPBENCH_CLI "Build the opbench program" ON)
option(OPBENCH_WORKER "Build opbench-worker, which needs libtorch" ON)
option(OPBENCH_TESTS "Build the tests, the examples and the benchmarks" OFF)
option(OPBENCH_TWO_UNITS "Compile the worker as two large files: quicker once, and slower after an edit" OFF)
option(OPBENCH_WERROR "Treat compiler warnings as errors" $ENV{OPBENCH_WERROR})
set(OPBENCH_JSON_HEADERS "" CACHE PATH "A folder with nlohmann/json.hpp, for a host where it is not installed")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(Libraries)
include(Targets)

find_package(Threads REQUIRED)

# Both programs use these, so they need nothing but nlohmann/json.
foreach(folder text os spec/case stats protocol)
  add_subdirectory(src/${folder})
endforeach()

if(OPBENCH_CLI)
  foreach(folder spec results client sweep report compare trend profilers trace numerics roofline cli)
    add_subdirectory(src/${folder})
  endforeach()
endif()

if(OPBENCH_WORKER)
  find_package(Libtorch REQUIRED)
  # An environment on CMAKE_PREFIX_PATH may hold another libtorch, whose files must never come first.
  include_directories(BEFORE SYSTEM ${LIBTORCH_INCLUDE_DIR} ${LIBTORCH_INCLUDE_DIR}/torch/csrc/api/include)
  list(PREPEND CMAKE_BUILD_RPATH ${LIBTORCH_LIBRARY_DIR})
  if(NOT LIBTORCH_VENDOR STREQUAL cpu)
    find_package(GpuRuntime REQUIRED)
  endif()
  if(GPU_RUNTIME_LIBRARY)
    cmake_path(GET GPU_RUNTIME_LIBRARY PARENT_PATH gpu_runtime_dir)
    list(APPEND CMAKE_BUILD_RPATH ${gpu_runtime_dir})
  endif()
  foreach(folder src/runtime/inputs src/runtime/device src/runtime/timing ops src/worker)
    add_subdirectory(${folder})
  endforeach()
endif()

include(Install)

if(OPBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
