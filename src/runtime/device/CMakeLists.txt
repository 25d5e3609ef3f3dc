opbench_library(device PUBLIC opbench_protocol Libtorch::Libtorch)

if(LIBTORCH_VENDOR STREQUAL cpu)
  target_sources(opbench_device PRIVATE gpu/none.cpp)
else()
  target_sources(opbench_device PRIVATE gpu/accelerator.cpp gpu/torch_gpu.cpp gpu/${LIBTORCH_VENDOR}.cpp)
  target_link_libraries(opbench_device PRIVATE GpuRuntime::GpuRuntime ${CMAKE_DL_LIBS})
endif()
