linalgd_sources(sources *.cc chunks/*.cc net/*.cc record/*.cc)
linalgd_library(linalgd_client
  SOURCES ${sources}
  PUBLIC linalgd_ops
  PRIVATE linalgd_graph linalgd_wire PkgConfig::grpc Threads::Threads)
target_include_directories(linalgd_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(linalgd_client PUBLIC cxx_std_20)
add_library(linalgd::client ALIAS linalgd_client)

if(LINALGD_PROGRAMS)
  add_executable(linalg-demo examples/demo.cc)
  target_link_libraries(linalg-demo PRIVATE linalgd::client CLI11::CLI11 Eigen3::Eigen)
endif()
