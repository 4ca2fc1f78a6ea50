linalgd_test(conformance_test
  SOURCES
    checks.cc harness.cc lapack.cc matrices.cc measures.cc solver_checks.cc solver_harness.cc sparse_batch.cc
    sparse_harness.cc sparse_pattern.cc storage.cc tensor.cc
    astype_test.cc backend_test.cc checks_test.cc cholesky_test.cc conditioning_test.cc cpu_paths_test.cc
    defaults_test.cc elementwise_test.cc huge_test.cc inverse_test.cc least_squares_test.cc lu_edge_test.cc lu_test.cc
    precision_test.cc product_test.cc report_test.cc sparse_checks_test.cc sparse_iterative_test.cc
    sparse_paths_test.cc sparse_product_test.cc sparse_triangular_test.cc swap_rows_test.cc triangular_test.cc
  PRIVATE linalgd_engine ${REFERENCE_LAPACK_LIBRARY} ${REFERENCE_BLAS_LIBRARY})
