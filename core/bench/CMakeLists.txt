add_executable(linalg-bench contender.cc main.cc openblas.cc workload.cc)
target_link_libraries(linalg-bench PRIVATE linalgd_engine CLI11::CLI11 ${CMAKE_DL_LIBS})
add_dependencies(linalg-bench backends)
# No hot loop is in this file, and CLI11 is slow to optimize.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
if(LINALGD_CUDA)
  target_sources(linalg-bench PRIVATE cublas.cc)
  target_compile_definitions(linalg-bench PRIVATE LINALGD_CUDA)
  target_link_libraries(linalg-bench PRIVATE CUDA::cublas CUDA::cudart)
endif()

# The program fails on a bad residual, and never on speed.
add_test(NAME bench_smoke
  COMMAND linalg-bench --dtype float32,float64,complex64,complex128 --sizes 3,32,40 --bytes 128KiB --repeats 1)
