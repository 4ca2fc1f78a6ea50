# gRPC's and Google's messages that the daemon speaks or that reflection describes.
foreach(name error_info health reflection)
  list(APPEND protos standard/${name}.proto)
  list(APPEND standard ${CMAKE_CURRENT_BINARY_DIR}/standard/${name}.pb.cc)
endforeach()
add_custom_command(
  OUTPUT ${standard}
  COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR} ${protos}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${protos})
add_library(linalgd_standard_messages OBJECT ${standard})
target_include_directories(linalgd_standard_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(linalgd_standard_messages PRIVATE protobuf::libprotobuf)

add_executable(linalgd
  access.cc bulk_pacer.cc call_account.cc call_identity.cc certificates.cc compute_methods.cc connection_cap.cc
  grpc_call.cc health.cc health_methods.cc heap_keeper.cc listen_address.cc listener.cc log.cc machine.cc main.cc
  message_stream.cc metrics.cc pattern_methods.cc reflection.cc replies.cc request_id.cc requests.cc
  resident_methods.cc send_timeout.cc server_info.cc settings.cc tensor_reader.cc tokens.cc transport.cc values.cc
  watchdog.cc)
target_compile_definitions(linalgd PRIVATE LINALGD_VERSION="${PROJECT_VERSION}")
target_link_libraries(linalgd PRIVATE
  linalgd_engine linalgd_wire linalgd_standard_messages absl::synchronization CLI11::CLI11 nlohmann_json::nlohmann_json
  OpenSSL::Crypto spdlog::spdlog PkgConfig::grpc PkgConfig::prometheus)
add_dependencies(linalgd backends)
