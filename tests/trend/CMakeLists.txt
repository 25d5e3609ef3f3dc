opbench_test(trend opbench_trend)
