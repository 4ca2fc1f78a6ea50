find_package(GTest CONFIG REQUIRED)

# Debian keeps Netlib's reference builds in these subfolders; the system's liblapack may be OpenBLAS in disguise.
set(library_folders /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 /usr/lib)
list(TRANSFORM library_folders APPEND /lapack OUTPUT_VARIABLE lapack_folders)
list(TRANSFORM library_folders APPEND /blas OUTPUT_VARIABLE blas_folders)
find_library(REFERENCE_LAPACK_LIBRARY liblapack.a PATHS ${lapack_folders} NO_DEFAULT_PATH REQUIRED)
find_library(REFERENCE_BLAS_LIBRARY libblas.a PATHS ${blas_folders} NO_DEFAULT_PATH REQUIRED)

# A GoogleTest program in the build's tests/ folder, registered with CTest as one test. Tests are built with -O1:
# they compile faster, and the code under test keeps its own flags.
function(linalgd_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PRIVATE")
  add_executable(${name} ${arg_SOURCES})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE ${arg_PRIVATE} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(${name} backends)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()
