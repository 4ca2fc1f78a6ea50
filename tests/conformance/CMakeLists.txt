linalgd_sources(sources *.cc */*.cc)
linalgd_test(conformance_test SHARDS 5
  SOURCES ${sources}
  PRIVATE linalgd_engine linalgd_verify ${REFERENCE_LAPACK_LIBRARY} ${REFERENCE_BLAS_LIBRARY})
