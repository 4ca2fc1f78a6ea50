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

linalgd_sources(sources *.cc */*.cc)
add_executable(linalgd ${sources})
target_compile_definitions(linalgd PRIVATE LINALGD_VERSION="${PROJECT_VERSION}")
target_link_libraries(linalgd PRIVATE
  linalgd_engine linalgd_wire linalgd_standard_messages absl::synchronization CLI11::CLI11 nlohmann_json::nlohmann_json
  OpenSSL::Crypto spdlog::spdlog PkgConfig::grpc PkgConfig::prometheus)
add_dependencies(linalgd backends)
