# Debian keeps Netlib's reference builds in these subfolders; the system's liblapack may be OpenBLAS in disguise.
set(library_folders /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 /usr/lib)
list(TRANSFORM library_folders APPEND /lapack OUTPUT_VARIABLE lapack_folders)
list(TRANSFORM library_folders APPEND /blas OUTPUT_VARIABLE blas_folders)
find_library(REFERENCE_LAPACK_LIBRARY liblapack.a PATHS ${lapack_folders} NO_DEFAULT_PATH REQUIRED)
find_library(REFERENCE_BLAS_LIBRARY libblas.a PATHS ${blas_folders} NO_DEFAULT_PATH REQUIRED)

linalgd_test(conformance_test
  SOURCES
    checks.cc harness.cc lapack.cc storage.cc tensor.cc
    backend_test.cc checks_test.cc elementwise_test.cc huge_test.cc lu_edge_test.cc lu_test.cc product_test.cc
    swap_rows_test.cc
  PRIVATE linalgd_engine ${REFERENCE_LAPACK_LIBRARY} ${REFERENCE_BLAS_LIBRARY})
