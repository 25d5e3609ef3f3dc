# A wheel holds no libopbench.so. This finds or builds the one for the environment's PyTorch, and loads its package.

get_filename_component(opbench_prefix ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
find_program(OPBENCH_PYTHON python3 HINTS ${opbench_prefix}/../../../../bin NO_CMAKE_PATH REQUIRED)
execute_process(COMMAND ${OPBENCH_PYTHON} ${opbench_prefix}/share/opbench/source/python/opbench/_native.py
                OUTPUT_VARIABLE opbench_worker OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
include(${opbench_worker}/lib/cmake/opbench/opbenchConfig.cmake)
