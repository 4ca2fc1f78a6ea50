linalgd_sources(sources *.cc)
linalgd_test(jit_test SOURCES ${sources} PRIVATE linalgd_engine linalgd_jit)
target_compile_definitions(jit_test PRIVATE LINALGD_NVRTC="$<TARGET_FILE:linalgd-nvrtc>")
