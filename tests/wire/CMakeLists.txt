linalgd_test(wire_test
  SOURCES codec_test.cc errors_test.cc random_message.cc
  PRIVATE linalgd_wire PkgConfig::grpc)
