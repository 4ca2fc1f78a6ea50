add_executable(linalgd
  compute_methods.cc listen_address.cc machine.cc main.cc replies.cc requests.cc resident_methods.cc server_info.cc
  settings.cc transport.cc values.cc)
target_compile_definitions(linalgd PRIVATE LINALGD_VERSION="${PROJECT_VERSION}")
target_link_libraries(linalgd PRIVATE
  linalgd_engine linalgd_wire absl::synchronization CLI11::CLI11 spdlog::spdlog ${GRPC_REFLECTION_LIBRARY} PkgConfig::grpc)
add_dependencies(linalgd backends)
