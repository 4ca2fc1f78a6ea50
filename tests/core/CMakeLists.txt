linalgd_test(core_test
  SOURCES
    array.cc fake_gpu.cc fixture.cc
    admission_test.cc arguments_test.cc cost_model_test.cc fingerprint_test.cc placement_test.cc program_test.cc property_test.cc
    resident_test.cc tensor_test.cc
  PRIVATE linalgd_engine)

if(LINALGD_CUDA)
  # The back end hides its symbols, so tests compile its mapping of error codes again. They need only the libraries'
  # headers, which come with the runtime's.
  add_library(cuda_status STATIC ${PROJECT_SOURCE_DIR}/core/cuda/status.cc)
  target_link_libraries(cuda_status PUBLIC linalgd_tensor CUDA::cudart_static)
  linalgd_test(cuda_status_test SOURCES cuda_status_test.cc PRIVATE cuda_status)
endif()
