# Linked in only so that reflection knows them.
set(standard ${CMAKE_CURRENT_BINARY_DIR}/standard/error_info.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/standard/health.pb.cc)
add_custom_command(
  OUTPUT ${standard}
  COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR} standard/error_info.proto standard/health.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS standard/error_info.proto standard/health.proto)
add_library(linalgd_standard_messages OBJECT ${standard})
target_include_directories(linalgd_standard_messages SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(linalgd_standard_messages PRIVATE protobuf::libprotobuf)

add_executable(linalgd
  compute_methods.cc listen_address.cc machine.cc main.cc replies.cc requests.cc resident_methods.cc server_info.cc
  settings.cc transport.cc values.cc)
target_compile_definitions(linalgd PRIVATE LINALGD_VERSION="${PROJECT_VERSION}")
target_link_libraries(linalgd PRIVATE
  linalgd_engine linalgd_wire linalgd_standard_messages absl::synchronization CLI11::CLI11 spdlog::spdlog
  ${GRPC_REFLECTION_LIBRARY} PkgConfig::grpc)
add_dependencies(linalgd backends)
