# Messages only: server and client register and call methods over raw bytes, so they need no generated stubs.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(name tensor operations solvers sparse program resident service)
  list(APPEND protos ${CMAKE_CURRENT_SOURCE_DIR}/linalg/v1/${name}.proto)
  list(APPEND sources ${generated}/linalg/v1/${name}.pb.cc ${generated}/linalg/v1/${name}.pb.h)
endforeach()
add_custom_command(
  OUTPUT ${sources}
  COMMAND protobuf::protoc --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated} ${protos}
  DEPENDS ${protos}
  COMMENT "Generating messages")

add_library(linalgd_messages STATIC ${sources})
target_include_directories(linalgd_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(linalgd_messages PUBLIC protobuf::libprotobuf)

linalgd_library(linalgd_wire
  SOURCES wire/attributes.cc wire/decode.cc wire/encode.cc wire/pem.cc wire/status.cc wire/tensors.cc
          wire/text_file.cc wire/unknown_fields.cc
  PUBLIC linalgd_messages linalgd_ops
  PRIVATE PkgConfig::grpc)
