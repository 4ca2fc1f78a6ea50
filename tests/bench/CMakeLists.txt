# linalg-bench: that its checks notice wrong results, and then the program and its scripts. Nothing here judges speed.
linalgd_test(bench_accuracy_test SOURCES accuracy_test.cc sparse_accuracy_test.cc PRIVATE linalgd_bench)

add_test(NAME bench_test COMMAND ${LINALGD_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(bench_test PROPERTIES ENVIRONMENT LINALGD_BINARY=$<TARGET_FILE:linalgd>)
