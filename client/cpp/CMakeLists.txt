linalgd_sources(sources *.cc arrays/*.cc chunks/*.cc lazy/*.cc net/*.cc record/*.cc shm/*.cc)
linalgd_library(linalgd_client
  SOURCES ${sources}
  PUBLIC linalgd_ops
  PRIVATE absl::flat_hash_map linalgd_graph linalgd_wire PkgConfig::grpc Threads::Threads)
target_include_directories(linalgd_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(linalgd_client PUBLIC cxx_std_20)
add_library(linalgd::client ALIAS linalgd_client)

if(LINALGD_PROGRAMS)
  add_executable(linalg-demo examples/demo.cc)
  target_link_libraries(linalg-demo PRIVATE linalgd::client CLI11::CLI11 Eigen3::Eigen)
endif()

# linalgd/methods.h and docs/operations.md are committed, and the target `generate` brings them up to date.
if(LINALGD_TESTS)
  linalgd_library(linalgd_generator SOURCES generator/methods.cc generator/reference.cc PUBLIC linalgd_ops)
  add_executable(linalgd-generate generator/main.cc)
  target_link_libraries(linalgd-generate PRIVATE linalgd_generator)
  add_custom_target(generate COMMAND linalgd-generate ${PROJECT_SOURCE_DIR})
endif()
