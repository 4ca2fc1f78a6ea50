linalgd_sources(sources *.cc)
list(FILTER sources EXCLUDE REGEX "cuda_status_test.cc$")
linalgd_test(core_test
  SOURCES ${sources}
  PRIVATE linalgd_engine)

if(LINALGD_CUDA)
  # The back end hides its symbols, so tests compile its mapping of error codes again. They need only the libraries'
  # headers, which come with the runtime's.
  add_library(cuda_status STATIC ${PROJECT_SOURCE_DIR}/core/cuda/status.cc)
  target_link_libraries(cuda_status PUBLIC linalgd_tensor CUDA::cudart_static)
  linalgd_test(cuda_status_test SOURCES cuda_status_test.cc PRIVATE cuda_status)
endif()
