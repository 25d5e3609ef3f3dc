opbench_library(ops FOLDERS bind catalog rules torch_names models browse
                PUBLIC opbench_case opbench_protocol opbench_inputs opbench_hosted PRIVATE ${CMAKE_DL_LIBS})

# The models and Python's names include very different headers from the rest, so each is its own unity file.
set_target_properties(opbench_ops PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources opbench_ops SOURCES)
foreach(source ${sources})
  string(REGEX MATCH "^(torch_names|models)" group ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ops${group})
endforeach()

add_subdirectory(cost)
add_subdirectory(hosted)
add_subdirectory(replay)
