if(OPBENCH_WORKER)
  opbench_test(ops opbench_ops opbench_timing opbench_spec opbench_os)
endif()
