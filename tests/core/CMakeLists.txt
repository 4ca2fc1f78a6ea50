linalgd_test(core_test
  SOURCES
    array.cc fake_gpu.cc fixture.cc
    admission_test.cc arguments_test.cc cost_model_test.cc placement_test.cc program_test.cc property_test.cc
    resident_test.cc tensor_test.cc
  PRIVATE linalgd_engine)
