opbench_test(worker opbench_server)
