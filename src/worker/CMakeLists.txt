add_subdirectory(capture)
add_subdirectory(check)

# One shared library holds all of the worker, so that loaded operators and users' programs share its registry.
set(parts opbench_text opbench_os opbench_case opbench_stats opbench_protocol opbench_version)
foreach(part inputs ops cost hosted replay device timing capture check)
  list(APPEND parts opbench_${part})
endforeach()
opbench_library(server FOLDERS session measure handlers EXCLUDE main.cpp PUBLIC ${parts})

add_library(opbench_runtime SHARED)
if(OPBENCH_TWO_UNITS)
  compile_in_two_units(opbench_runtime opbench_server ${parts})
else()
  foreach(part opbench_server ${parts})
    target_sources(opbench_runtime PRIVATE $<TARGET_OBJECTS:${part}>)
  endforeach()
  target_link_libraries(opbench_runtime PRIVATE opbench_server)
endif()
set_target_properties(opbench_runtime PROPERTIES OUTPUT_NAME opbench EXPORT_NAME opbench LINKER_LANGUAGE CXX)
target_include_directories(opbench_runtime INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                     $<INSTALL_INTERFACE:include>)
target_compile_features(opbench_runtime INTERFACE cxx_std_20)
target_link_libraries(opbench_runtime PUBLIC Libtorch::Libtorch)
# Its own calls are bound when it is linked, which shortens every start.
target_link_options(opbench_runtime PRIVATE LINKER:-Bsymbolic-functions)
add_library(opbench::opbench ALIAS opbench_runtime)

add_executable(opbench-worker main.cpp)
target_include_directories(opbench-worker PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(opbench-worker PRIVATE opbench_runtime)
