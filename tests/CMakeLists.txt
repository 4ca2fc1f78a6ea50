add_subdirectory(conformance)
add_subdirectory(core)
if(LINALGD_CUDA)
  add_subdirectory(jit)
endif()
add_subdirectory(wire)
add_subdirectory(shm)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(load)
add_subdirectory(bench)
add_subdirectory(python)
add_subdirectory(fuzz)

if(LINALGD_FUZZERS)
  linalgd_guide_fuzzer(codec_fuzzer_code program_fuzzer_code program_fuzzer)
endif()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  # The conformance suite spends its time on reference arithmetic, which is not under test.
  target_compile_options(conformance_test PRIVATE -fno-sanitize=all)
  # The client's tests instantiate its templates, so they are sanitized. Optimizing them takes longer than running them.
  target_compile_options(client_test PRIVATE -O0)
endif()
