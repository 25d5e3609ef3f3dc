# Installs to a prefix that can be moved and that outlives the checkout. Libraries that lie inside the checkout,
# as those under .deps/ do, are copied to lib/opbench/; others are found where they are.

include(CMakePackageConfigHelpers)
set(private lib/opbench)
string(REGEX REPLACE "[][.*+?^$()|\\]" "\\\\\\0" checkout_pattern "${PROJECT_SOURCE_DIR}/")

# install_program(COMPONENT TARGET...)
function(install_program component)
  set(rpath $ORIGIN/../lib $ORIGIN/../${private}/lib)
  get_filename_component(site_packages "${LIBTORCH_ROOT}" DIRECTORY)
  foreach(folder ${CMAKE_BUILD_RPATH})
    cmake_path(IS_PREFIX site_packages ${folder} in_a_package)
    if(SKBUILD AND in_a_package)
      # From opbench_native/bin or lib to the package beside it, in whichever environment the wheel lands.
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${site_packages} OUTPUT_VARIABLE package)
      list(APPEND rpath $ORIGIN/../../${package})
    endif()
    if(NOT folder MATCHES "^${checkout_pattern}")
      list(APPEND rpath ${folder})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES rpath)
  set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH "${rpath}")
  if(SKBUILD)
    install(TARGETS ${ARGN} EXPORT ${component} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
    return()
  endif()
  install(TARGETS ${ARGN} EXPORT ${component} RUNTIME_DEPENDENCY_SET ${component}
          RUNTIME DESTINATION bin COMPONENT ${component} LIBRARY DESTINATION lib COMPONENT ${component})
  install(CODE "if(POLICY CMP0207)\n  cmake_policy(SET CMP0207 NEW)\nendif()" COMPONENT ${component})
  install(RUNTIME_DEPENDENCY_SET ${component} DESTINATION ${private}/lib COMPONENT ${component}
          PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|cuda))\\.so"
          POST_INCLUDE_REGEXES "^${checkout_pattern}" POST_EXCLUDE_REGEXES ".")
endfunction()

if(OPBENCH_CLI)
  install_program(cli opbench)
  install(DIRECTORY configs schema DESTINATION share/opbench COMPONENT cli)
  # The same place beside the programs in the build folder, where opbench looks for a shipped config.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/opbench)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/share/opbench/configs SYMBOLIC)
endif()

if(OPBENCH_WORKER)
  install_program(worker opbench-worker opbench_runtime)
  install(DIRECTORY include/opbench DESTINATION include COMPONENT worker)

  set(installed_libtorch ${LIBTORCH_PREFIX})
  if(LIBTORCH_PREFIX MATCHES "^${checkout_pattern}" AND NOT SKBUILD)
    set(installed_libtorch "\${PACKAGE_PREFIX_DIR}/${private}")
    # These are opened at run time, so no dependency list names them.
    file(GLOB opened ${LIBTORCH_LIBRARY_DIR}/libmkl_*.so.* ${LIBTORCH_LIBRARY_DIR}/libtorch_cuda_linalg.so
         ${LIBTORCH_LIBRARY_DIR}/libcaffe2_nvrtc.so ${LIBTORCH_LIBRARY_DIR}/libtorch.so
         ${LIBTORCH_PREFIX}/../nvidia/*/lib/*.so*)
    install(PROGRAMS ${opened} DESTINATION ${private}/lib COMPONENT worker)
    install(DIRECTORY ${LIBTORCH_INCLUDE_DIR}/ATen ${LIBTORCH_INCLUDE_DIR}/c10 ${LIBTORCH_INCLUDE_DIR}/caffe2
                      ${LIBTORCH_INCLUDE_DIR}/torch DESTINATION ${private}/include COMPONENT worker)
  endif()

  set(package lib/cmake/opbench)
  configure_package_config_file(cmake/opbenchConfig.cmake.in opbenchConfig.cmake INSTALL_DESTINATION ${package})
  write_basic_package_version_file(opbenchConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(EXPORT worker NAMESPACE opbench:: FILE opbenchTargets.cmake DESTINATION ${package} COMPONENT worker)
  install(FILES ${PROJECT_BINARY_DIR}/opbenchConfig.cmake ${PROJECT_BINARY_DIR}/opbenchConfigVersion.cmake
                cmake/FindLibtorch.cmake DESTINATION ${package} COMPONENT worker)
endif()
