# The C++ client against real daemons. Without CMake, run
#   LINALGD_BINARY=PREFIX/bin/linalgd build/tests/client_test
linalgd_test(client_test SHARDS 3
  SOURCES
    daemon_process.cc fixture.cc
    analyses_test.cc apply_test.cc arrays_test.cc chunking_test.cc connecting_test.cc decompositions_test.cc
    defaults_test.cc eigen_sparse_test.cc eigen_test.cc faults_test.cc names_test.cc operations_test.cc
    precision_test.cc resident_test.cc shared_memory_test.cc size_test.cc solvers_test.cc sparse_test.cc unpacker_test.cc
  PRIVATE linalgd::client linalgd_generator Eigen3::Eigen)
add_dependencies(client_test linalgd)

linalgd_test(link_test SOURCES handles_test.cc link_test.cc progress_test.cc PRIVATE linalgd::client linalgd_wire)

add_test(NAME generated_files_test COMMAND linalgd-generate --check ${PROJECT_SOURCE_DIR})

linalgd_pytest(programs_test)
