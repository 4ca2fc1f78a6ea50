add_executable(linalg-probe bulk.cc latency.cc main.cc placement.cc transfer.cc)
target_link_libraries(linalg-probe PRIVATE linalgd::client CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::grpc)
