opbench_library(device PUBLIC opbench_protocol Libtorch::Libtorch)

if(LIBTORCH_VENDOR STREQUAL cpu)
  target_sources(opbench_device PRIVATE vendor/none.cpp)
else()
  target_sources(opbench_device PRIVATE vendor/${LIBTORCH_VENDOR}.cpp vendor/torch_gpu.cpp)
  target_link_libraries(opbench_device PRIVATE GpuRuntime::GpuRuntime ${CMAKE_DL_LIBS})
endif()
