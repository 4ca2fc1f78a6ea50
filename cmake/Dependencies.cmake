# Every dependency is a system package; `./run` lists them.

# The client's. linalgdConfig.cmake finds the same for an installed one.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)

if(LINALGD_PROGRAMS)
  find_package(spdlog CONFIG REQUIRED)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(nlohmann_json CONFIG REQUIRED)
  find_package(Eigen3 3.4 CONFIG REQUIRED)
  pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core prometheus-cpp-pull)
  pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
endif()
if(LINALGD_CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()
