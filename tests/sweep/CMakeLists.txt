opbench_test(sweep opbench_sweep opbench_os)
