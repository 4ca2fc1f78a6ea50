# The Python client, with the system's packages. .ci/python also runs these with the newest.
add_test(NAME python_test COMMAND ${LINALGD_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python_test PROPERTIES ENVIRONMENT
  "LINALGD_BINARY=$<TARGET_FILE:linalgd>;PYTHONPATH=${PROJECT_SOURCE_DIR}/client/python")
