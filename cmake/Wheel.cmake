# A wheel is built against the PyTorch of the environment that it is installed in. pip runs the build with that
# environment's Python, and hides its packages by PYTHONPATH, which -E undoes.
set(pythons ${Python_EXECUTABLE})

# uv builds in an environment of its own, and does not say which one it installs in. So look where uv looks: in an
# activated virtual environment, then in .venv, then on PATH.
if(DEFINED ENV{UV})
  cmake_path(CONVERT "$ENV{PATH}" TO_CMAKE_PATH_LIST folders)
  foreach(folder ${folders})
    if(EXISTS ${folder}/../pyvenv.cfg)
      list(APPEND pythons ${folder}/python)
    endif()
  endforeach()
  list(TRANSFORM folders APPEND /python3)
  list(APPEND pythons $ENV{PWD}/.venv/bin/python ${folders})
endif()

foreach(python ${pythons})
  if(NOT LIBTORCH_ROOT)
    execute_process(
      COMMAND ${python} -E -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
      OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    set(LIBTORCH_ROOT "${found}" CACHE PATH "" FORCE)
  endif()
endforeach()
if(NOT LIBTORCH_ROOT)
  message(FATAL_ERROR "opbench is built against the PyTorch in this environment, which has none. Install torch first.")
endif()
message(STATUS "Building against ${LIBTORCH_ROOT}")
