# The C++ client against real daemons. Without CMake, run
#   LINALGD_BINARY=PREFIX/bin/linalgd build/tests/client_test
linalgd_test(client_test SHARDS 3
  SOURCES
    daemon_process.cc fixture.cc
    analyses_test.cc chunking_test.cc connecting_test.cc defaults_test.cc eigen_sparse_test.cc eigen_test.cc
    faults_test.cc operations_test.cc precision_test.cc resident_test.cc size_test.cc solvers_test.cc sparse_test.cc
    unpacker_test.cc
  PRIVATE linalgd::client Eigen3::Eigen)
add_dependencies(client_test linalgd)

linalgd_pytest(programs_test)
