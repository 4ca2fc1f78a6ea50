# linalg-bench: that its checks notice wrong results, and then the program and its scripts. Nothing here judges speed.
linalgd_test(bench_accuracy_test SOURCES accuracy_test.cc sparse_accuracy_test.cc PRIVATE linalgd_bench)

linalgd_pytest(bench_test)
