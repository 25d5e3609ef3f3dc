# Compiler settings, and the one way to declare a folder's library.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# CMake leaves a compiler's own library folders out of the RPATH, and a conda compiler's is the environment's.
if(NOT SKBUILD)
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib OUTPUT_VARIABLE CMAKE_BUILD_RPATH)
endif()

# Parsing the libtorch and JSON headers is most of a compile, so a folder's files are compiled together.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # The first two misfire on std::optional and std::string; the last on every unity file.
  add_compile_options(-Wno-maybe-uninitialized -Wno-restrict -Wno-subobject-linkage)
endif()
if(OPBENCH_WERROR)
  add_compile_options(-Werror)
endif()

# opbench_library(NAME [FOLDERS FOLDER...] [EXCLUDE FILE...] [PUBLIC TARGET...] [PRIVATE TARGET...])
# Makes opbench_NAME from the .cpp files of the current folder, and of the FOLDERS in it.
function(opbench_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;EXCLUDE;PUBLIC;PRIVATE")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp ${arg_FOLDERS})
  list(REMOVE_ITEM sources ${arg_EXCLUDE})
  add_library(opbench_${name} STATIC ${sources})
  target_include_directories(opbench_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include
                                                    ${PROJECT_SOURCE_DIR})
  target_link_libraries(opbench_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# compile_in_two_units(TARGET PART...): TARGET compiles the sources of these libraries itself, ops/ as one file and
# the rest as another. A folder by itself spends two thirds of its time on libtorch's headers, so this halves the work.
function(compile_in_two_units target)
  get_target_property(usual_options ${target} COMPILE_OPTIONS)
  foreach(part ${ARGN})
    set_target_properties(${part} PROPERTIES EXCLUDE_FROM_ALL ON)
    get_target_property(options ${part} COMPILE_OPTIONS)
    get_target_property(folder ${part} SOURCE_DIR)
    get_target_property(sources ${part} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    # A generated file stays apart, and so does what needs flags of its own, as HIP's headers do.
    if(part STREQUAL opbench_version OR NOT options STREQUAL usual_options
       OR (part STREQUAL opbench_device AND LIBTORCH_VENDOR STREQUAL hip))
      # Or the libraries that it links would be compiled too.
      set_target_properties(${part} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:${part}>)
      continue()
    endif()
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    # Only so that the two take equally long.
    if(folder MATCHES "^ops")
      set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ops)
    else()
      set_source_files_properties(${sources} PROPERTIES UNITY_GROUP rest)
    endif()
    target_sources(${target} PRIVATE ${sources})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include
                                               ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
  if(LIBTORCH_VENDOR STREQUAL cuda)
    target_link_libraries(${target} PRIVATE GpuRuntime::GpuRuntime)
  endif()
endfunction()
