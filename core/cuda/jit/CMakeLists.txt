linalgd_sources(sources *.cc)
linalgd_library(linalgd_jit SOURCES ${sources} PUBLIC linalgd_backend Threads::Threads PRIVATE linalgd_graph OpenSSL::Crypto)

# The compiler lies beside the back ends, and is installed with them.
add_executable(linalgd-nvrtc nvrtc/main.cc)
# Not the target CUDA::nvrtc, which would also link the driver.
target_link_libraries(linalgd-nvrtc PRIVATE ${CUDA_nvrtc_LIBRARY})
target_include_directories(linalgd-nvrtc SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(linalgd-nvrtc PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(linalgd-nvrtc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/linalgd)
add_dependencies(linalgd_jit linalgd-nvrtc)
set_property(GLOBAL APPEND PROPERTY LINALGD_BACKENDS linalgd-nvrtc)

# The headers that generated kernels include, as string literals.
set(core ${PROJECT_SOURCE_DIR}/core)
linalgd_sources(headers device/*.cuh ${core}/algorithms/array/reducers.h ${core}/algorithms/array/scalar_math.h
  ${core}/ops/array/finishing.h ${core}/ops/solvers/triangle_check.h ${core}/tensor/host_device.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(literals)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${header})
  string(APPEND literals "add(\"${name}\", R\"header(${text})header\");\n")
endforeach()
file(CONFIGURE OUTPUT jit_headers.inc CONTENT "@literals@" @ONLY)
