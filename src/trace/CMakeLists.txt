find_package(LibArchive)
if(LibArchive_FOUND)
  set(unused no_archive.cpp)
else()
  message(STATUS "libarchive was not found, so opbench will read only traces that are not compressed")
  set(unused archive.cpp)
endif()
opbench_library(trace FOLDERS read tables link calls extract replay EXCLUDE read/${unused}
                PUBLIC opbench_report opbench_protocol opbench_sweep
                PRIVATE opbench_os fmt::fmt $<TARGET_NAME_IF_EXISTS:LibArchive::LibArchive>)
