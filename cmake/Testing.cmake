find_package(GTest CONFIG REQUIRED)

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
