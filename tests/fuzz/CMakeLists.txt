# libFuzzer targets. Any build compiles them, for the linters; tests/sanitize links and runs them.
add_library(codec_fuzzer_code OBJECT codec_fuzzer.cc)
target_link_libraries(codec_fuzzer_code PRIVATE linalgd_wire PkgConfig::grpc)
add_library(program_fuzzer_code OBJECT program_fuzzer.cc)
target_link_libraries(program_fuzzer_code PRIVATE linalgd_wire linalgd_engine PkgConfig::grpc)

add_executable(write_table_seeds write_table_seeds.cc)
target_link_libraries(write_table_seeds PRIVATE linalgd_messages linalgd_verify)

if(LINALGD_FUZZERS)
  set(server ${PROJECT_SOURCE_DIR}/server/methods)
  add_executable(codec_fuzzer $<TARGET_OBJECTS:codec_fuzzer_code>)
  add_executable(program_fuzzer $<TARGET_OBJECTS:program_fuzzer_code>
    ${server}/replies.cc ${server}/requests.cc ${server}/tensor_reader.cc ${server}/values.cc)
  foreach(fuzzer codec_fuzzer program_fuzzer)
    target_link_libraries(${fuzzer} PRIVATE linalgd_wire linalgd_engine PkgConfig::grpc -fsanitize=fuzzer)
  endforeach()
  add_dependencies(program_fuzzer backends)
endif()
