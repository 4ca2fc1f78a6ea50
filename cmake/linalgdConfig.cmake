# Read by find_package(linalgd). linalgd::client is static, so its users link what it links.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(PkgConfig)
find_dependency(absl CONFIG)
find_dependency(fmt CONFIG)
find_dependency(Protobuf)
find_dependency(OpenSSL)
pkg_check_modules(grpc QUIET IMPORTED_TARGET grpc++)
if(NOT grpc_FOUND)
  set(linalgd_FOUND FALSE)
  set(linalgd_NOT_FOUND_MESSAGE "pkg-config does not find grpc++ (Debian's libgrpc++-dev)")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/linalgdTargets.cmake)
