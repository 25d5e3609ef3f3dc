opbench_library(protocol PUBLIC opbench_case opbench_stats opbench_os)

set(version_source ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
add_custom_target(
  opbench_commit
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${version_source}
          -P ${PROJECT_SOURCE_DIR}/cmake/Version.cmake
  BYPRODUCTS ${version_source}
  COMMENT "Reading the commit"
  VERBATIM)
add_library(opbench_version STATIC ${version_source})
set_target_properties(opbench_version PROPERTIES UNITY_BUILD OFF)
target_include_directories(opbench_version PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_dependencies(opbench_version opbench_commit)
