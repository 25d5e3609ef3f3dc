if(NOT OPBENCH_WORKER OR NOT LIBTORCH_VENDOR STREQUAL cuda)
  return()
endif()

# One library plays the runtime, cuBLAS and CUPTI when it is preloaded, and the driver and NVML by their names.
file(GLOB sources CONFIGURE_DEPENDS stand_in/*.cpp)
add_library(cuda-stand-in SHARED ${sources})
set_source_files_properties(stand_in/driver.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
get_target_property(headers GpuRuntime::GpuRuntime INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(cuda-stand-in SYSTEM PRIVATE ${headers})
target_include_directories(cuda-stand-in PUBLIC ${PROJECT_SOURCE_DIR})
# It is preloaded into programs that bring a C++ library of their own.
target_link_options(cuda-stand-in PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
set(folder ${PROJECT_BINARY_DIR}/stand-in)
set_target_properties(cuda-stand-in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
file(MAKE_DIRECTORY ${folder})
foreach(name libcuda.so libcuda.so.1 libnvidia-ml.so.1)
  file(CREATE_LINK libcuda-stand-in.so ${folder}/${name} SYMBOLIC)
endforeach()

add_library(known-kernels MODULE known_kernels.cpp)
target_link_libraries(known-kernels PRIVATE Libtorch::Libtorch GpuRuntime::GpuRuntime cuda-stand-in)
target_compile_options(known-kernels PRIVATE -O0)
