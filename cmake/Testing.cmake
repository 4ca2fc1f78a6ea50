find_package(GTest CONFIG REQUIRED)

# Debian keeps Netlib's reference builds in these subfolders; the system's liblapack may be OpenBLAS in disguise.
set(library_folders /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 /usr/lib)
list(TRANSFORM library_folders APPEND /lapack OUTPUT_VARIABLE lapack_folders)
list(TRANSFORM library_folders APPEND /blas OUTPUT_VARIABLE blas_folders)
find_library(REFERENCE_LAPACK_LIBRARY liblapack.a PATHS ${lapack_folders} NO_DEFAULT_PATH REQUIRED)
find_library(REFERENCE_BLAS_LIBRARY libblas.a PATHS ${blas_folders} NO_DEFAULT_PATH REQUIRED)

# The system's Python comes first, since that is the one that its packages are installed for.
find_program(LINALGD_PYTHON python3 HINTS /usr/bin REQUIRED)

# Registers a command with CTest. With SHARDS, it is that many tests, <name>_1 and so on, which can run side by side,
# and start before the short ones. tests/conftest.py reads the same variables as GoogleTest.
function(linalgd_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SHARDS" "COMMAND;ENVIRONMENT")
  list(APPEND arg_ENVIRONMENT LINALGD_BINARY=$<TARGET_FILE:linalgd>)
  if(NOT arg_SHARDS)
    add_test(NAME ${name} COMMAND ${arg_COMMAND})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${arg_ENVIRONMENT}")
    return()
  endif()
  foreach(shard RANGE 1 ${arg_SHARDS})
    math(EXPR index "${shard} - 1")
    add_test(NAME ${name}_${shard} COMMAND ${arg_COMMAND})
    set_tests_properties(${name}_${shard} PROPERTIES
      COST 1 ENVIRONMENT "${arg_ENVIRONMENT};GTEST_TOTAL_SHARDS=${arg_SHARDS};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

# The pytest suite in the current folder. The other arguments are those of linalgd_add_test.
function(linalgd_pytest name)
  linalgd_add_test(${name} ${ARGN} COMMAND ${LINALGD_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

# A GoogleTest program in the build's tests/ folder. Tests are built with -O1: they compile faster, and the code under
# test keeps its own flags. Shards take tests in turn, and devices alternate, so SHARDS should be odd.
function(linalgd_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SHARDS" "SOURCES;PRIVATE")
  add_executable(${name} ${arg_SOURCES})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE ${arg_PRIVATE} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(${name} backends)
  linalgd_add_test(${name} SHARDS "${arg_SHARDS}" COMMAND ${name} --gtest_brief=1)
endfunction()

# Gives libFuzzer the coverage of these targets and of the project's libraries that they link: the codec, the reading of
# requests, the operations and the engine. Kernels are in modules, so they are left out, and stay fast.
function(linalgd_guide_fuzzer)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      get_target_property(imported ${target} IMPORTED)
      if(NOT imported)
        target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
        get_property(libraries TARGET ${target} PROPERTY LINK_LIBRARIES)
        linalgd_guide_fuzzer(${libraries})
      endif()
    endif()
  endforeach()
endfunction()
