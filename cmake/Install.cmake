# Installs to a prefix that can be moved and that outlives the checkout. Libraries that lie inside the checkout,
# as those under .deps/ do, are copied to lib/opbench/; others are found where they are.

include(CMakePackageConfigHelpers)
set(private lib/opbench)
set(package lib/cmake/opbench)
set(shared share/opbench)
option(OPBENCH_COPY_LIBRARIES "Install copies of the libraries that lie inside the checkout" ON)
if(OPBENCH_COPY_LIBRARIES)
  # Work trees may share this through a link.
  file(REAL_PATH ${PROJECT_SOURCE_DIR}/.deps/cpu environment)
  string(REGEX REPLACE "[][.*+?^$()|\\]" "\\\\\\0" folders "${PROJECT_SOURCE_DIR}/;${environment}")
  list(JOIN folders | folders)
  set(checkout_pattern "(${folders})")
else()
  set(checkout_pattern "$")
endif()

# install_program(COMPONENT TARGET...)
function(install_program component)
  set(rpath $ORIGIN/../lib $ORIGIN/../${private}/lib)
  foreach(folder ${CMAKE_BUILD_RPATH})
    if(NOT folder MATCHES "^${checkout_pattern}")
      list(APPEND rpath ${folder})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES rpath)
  if(SKBUILD OR NOT OPBENCH_COPY_LIBRARIES)
    set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH "${rpath}")
    install(TARGETS ${ARGN} EXPORT ${component} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
    return()
  endif()
  install(TARGETS ${ARGN} EXPORT ${component} RUNTIME_DEPENDENCY_SET ${component}
          RUNTIME DESTINATION bin COMPONENT ${component} LIBRARY DESTINATION lib COMPONENT ${component})
  # A checkout's programs run from the build folder. To leave room for the installed RPATH, CMake would pad theirs with
  # empty entries, each of which makes the loader search the current folder. So they get both, and lose one here.
  set(both ${CMAKE_BUILD_RPATH} ${rpath})
  list(REMOVE_DUPLICATES both)
  set_target_properties(${ARGN} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${both}"
                                           INSTALL_RPATH_USE_LINK_PATH ON)
  list(JOIN both : both)
  list(JOIN rpath : rpath)
  foreach(target ${ARGN})
    set(file "$<PATH:RELATIVE_PATH,$<TARGET_FILE:${target}>,${PROJECT_BINARY_DIR}>")
    install(CODE "file(RPATH_CHANGE FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${file}\"
                       OLD_RPATH [[${both}]] NEW_RPATH [[${rpath}]])" COMPONENT ${component})
  endforeach()
  install(CODE "if(POLICY CMP0207)\n  cmake_policy(SET CMP0207 NEW)\nendif()" COMPONENT ${component})
  install(RUNTIME_DEPENDENCY_SET ${component} DESTINATION ${private}/lib COMPONENT ${component}
          PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|cuda))\\.so"
          POST_INCLUDE_REGEXES "^${checkout_pattern}" POST_EXCLUDE_REGEXES ".")
endfunction()

write_basic_package_version_file(opbenchConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

# The Python that hosts the worker unless another is named: by default, that of libtorch's environment.
set(OPBENCH_PYTHON "" CACHE STRING "The Python whose PyTorch is this libtorch")
set(python "${OPBENCH_PYTHON}")
if(NOT python AND LIBTORCH_PREFIX MATCHES "^(.+)/lib(64)?/python[^/]+/site-packages/torch$")
  set(python ${CMAKE_MATCH_1}/bin/python3)
elseif(NOT python AND LIBTORCH_PREFIX)
  set(python ${LIBTORCH_PREFIX}/bin/python3)
endif()
file(WRITE ${PROJECT_BINARY_DIR}/${shared}/python.txt "${python}\n")
if(python AND NOT python MATCHES "^${checkout_pattern}")
  install(FILES ${PROJECT_BINARY_DIR}/${shared}/python.txt DESTINATION ${shared} COMPONENT worker)
endif()

if(OPBENCH_CLI)
  install_program(cli opbench)
  install(DIRECTORY configs schema DESTINATION ${shared} COMPONENT cli)

  # All that python/opbench/_native.py needs to build a worker for another PyTorch, with no network.
  find_path(JSON_HEADERS nlohmann/json.hpp HINTS ${OPBENCH_JSON_HEADERS} ${nlohmann_json_SOURCE_DIR}/include
                                                 ${nlohmann_json_DIR}/../../../include REQUIRED)
  install(DIRECTORY cmake include ops python src DESTINATION ${shared}/source COMPONENT cli
          PATTERN __pycache__ EXCLUDE)
  install(FILES CMakeLists.txt ${PROJECT_BINARY_DIR}/src/protocol/COMMIT DESTINATION ${shared}/source COMPONENT cli)
  install(DIRECTORY ${JSON_HEADERS}/nlohmann DESTINATION ${shared}/source/third-party COMPONENT cli)
  install(DIRECTORY include/opbench DESTINATION include COMPONENT cli)
  install(FILES ${PROJECT_BINARY_DIR}/opbenchConfigVersion.cmake DESTINATION ${package} COMPONENT cli)

  # The same places beside the programs in the build folder.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${shared}/source)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/${shared}/configs SYMBOLIC)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/${shared}/source/python SYMBOLIC)
endif()

if(OPBENCH_WORKER)
  install_program(worker opbench-worker opbench_runtime)
  install(DIRECTORY include/opbench DESTINATION include COMPONENT worker)

  # By this record, python/opbench/_native.py knows which PyTorch the worker fits.
  file(REAL_PATH ${LIBTORCH_CPU_LIBRARY} library)
  file(SIZE ${library} size)
  set(record ${PROJECT_BINARY_DIR}/${shared}/libtorch.txt)
  file(WRITE ${record} "${library}\n${size}\n")

  # Where the compiler brings a libstdc++ that is newer than the system's, a Python must load that one first.
  find_file(CXX_RUNTIME libstdc++.so.6 PATHS ${CMAKE_BUILD_RPATH} NO_DEFAULT_PATH)
  if(CXX_RUNTIME)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    file(CREATE_LINK ${CXX_RUNTIME} ${PROJECT_BINARY_DIR}/lib/libstdc++.so.6 SYMBOLIC)
    if(NOT OPBENCH_COPY_LIBRARIES)
      install(FILES ${PROJECT_BINARY_DIR}/lib/libstdc++.so.6 DESTINATION lib COMPONENT worker)
    endif()
  endif()

  set(installed_libtorch ${LIBTORCH_PREFIX})
  if(NOT LIBTORCH_PREFIX MATCHES "^${checkout_pattern}")
    install(FILES ${record} DESTINATION ${shared} COMPONENT worker)
  else()
    set(installed_libtorch "\${PACKAGE_PREFIX_DIR}/${private}")
    # These are opened at run time, so no dependency list names them.
    file(GLOB opened ${LIBTORCH_LIBRARY_DIR}/libmkl_*.so.* ${LIBTORCH_LIBRARY_DIR}/libtorch_cuda_linalg.so
         ${LIBTORCH_LIBRARY_DIR}/libcaffe2_nvrtc.so ${LIBTORCH_LIBRARY_DIR}/libtorch.so
         ${LIBTORCH_PREFIX}/../nvidia/*/lib/*.so*)
    install(PROGRAMS ${opened} DESTINATION ${private}/lib COMPONENT worker)
    install(DIRECTORY ${LIBTORCH_INCLUDE_DIR}/ATen ${LIBTORCH_INCLUDE_DIR}/c10 ${LIBTORCH_INCLUDE_DIR}/caffe2
                      ${LIBTORCH_INCLUDE_DIR}/torch DESTINATION ${private}/include COMPONENT worker)
  endif()

  configure_package_config_file(cmake/opbenchConfig.cmake.in opbenchConfig.cmake INSTALL_DESTINATION ${package})
  install(EXPORT worker NAMESPACE opbench:: FILE opbenchTargets.cmake DESTINATION ${package} COMPONENT worker)
  install(FILES ${PROJECT_BINARY_DIR}/opbenchConfig.cmake ${PROJECT_BINARY_DIR}/opbenchConfigVersion.cmake
                cmake/FindLibtorch.cmake DESTINATION ${package} COMPONENT worker)
endif()
