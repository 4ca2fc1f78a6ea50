# The Python client, with the system's packages. CI runs these through .ci/python instead, on the installed wheel.
if(LINALGD_PYTHON_MODULE)
  linalgd_pytest(python_test SHARDS 4 ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/site)
endif()
