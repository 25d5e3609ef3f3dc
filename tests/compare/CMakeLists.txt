opbench_test(compare opbench_compare)
