option(OPBENCH_HDF5 "Read and write tensor dumps, if HDF5 1.12 or later is found" ON)
if(OPBENCH_HDF5)
  # CMake's FindHDF5 needs a C compiler. The C library and its header are all that is used.
  find_path(HDF5_INCLUDE_DIR H5VLnative.h PATH_SUFFIXES hdf5/serial)
  find_library(HDF5_LIBRARY NAMES hdf5 hdf5_serial)
endif()

set(needs FOLDERS errors check dumps PUBLIC opbench_sweep opbench_report PRIVATE fmt::fmt spdlog::spdlog)
if(OPBENCH_HDF5 AND HDF5_INCLUDE_DIR AND HDF5_LIBRARY)
  opbench_library(numerics EXCLUDE dumps/without_hdf5.cpp ${needs} ${HDF5_LIBRARY})
  target_include_directories(opbench_numerics SYSTEM PRIVATE ${HDF5_INCLUDE_DIR})
else()
  message(STATUS "Building without HDF5: no opbench diff, no --dump")
  opbench_library(numerics EXCLUDE dumps/dataset.cpp dumps/diff.cpp dumps/dump.cpp dumps/hdf5.cpp ${needs})
endif()

# Honours "omp simd", which lets a sum be reordered, and links no OpenMP runtime.
target_compile_options(opbench_numerics PRIVATE -fopenmp-simd -fno-trapping-math)
