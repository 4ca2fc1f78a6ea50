linalgd_sources(sources *.cc accuracy/*.cc problems/*.cc vendors/eigen_sparse.cc vendors/openblas.cc
  vendors/openblas_decompositions.cc vendors/staging.cc)
list(FILTER sources EXCLUDE REGEX "/main.cc$")
linalgd_library(linalgd_bench
  SOURCES ${sources}
  PUBLIC linalgd_engine linalgd_verify
  PRIVATE Eigen3::Eigen ${REFERENCE_LAPACK_LIBRARY} ${REFERENCE_BLAS_LIBRARY} ${CMAKE_DL_LIBS})
if(LINALGD_CUDA)
  target_sources(linalgd_bench PRIVATE vendors/cusparse.cc gpu_fill.cu vendors/nvidia.cc
    vendors/nvidia_decompositions.cc vendors/nvidia_tridiagonal.cc)
  target_compile_definitions(linalgd_bench INTERFACE LINALGD_CUDA)
  target_link_libraries(linalgd_bench PRIVATE CUDA::cublas CUDA::cudart_static CUDA::cusolver CUDA::cusparse)
endif()

add_executable(linalg-bench main.cc)
target_link_libraries(linalg-bench PRIVATE linalgd_bench CLI11::CLI11)
add_dependencies(linalg-bench backends)
# No hot loop is in these files, and they are slow to optimize.
set_source_files_properties(main.cc problems/problem.cc vendors/staging.cc vendors/nvidia_decompositions.cc
  vendors/nvidia_tridiagonal.cc PROPERTIES COMPILE_OPTIONS -O0)
