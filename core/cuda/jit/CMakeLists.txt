linalgd_sources(sources *.cc)
linalgd_library(linalgd_jit
  SOURCES ${sources}
  PUBLIC linalgd_backend Threads::Threads
  PRIVATE linalgd_graph OpenSSL::Crypto ${CMAKE_DL_LIBS})
target_include_directories(linalgd_jit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(linalgd_jit SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

# The headers that generated kernels include, as string literals.
set(core ${PROJECT_SOURCE_DIR}/core)
linalgd_sources(headers device/*.cuh ${core}/algorithms/array/reducers.h ${core}/algorithms/array/scalar_math.h
  ${core}/ops/array/finishing.h ${core}/ops/solvers/triangle_check.h ${core}/tensor/host_device.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(literals)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${header})
  string(APPEND literals "{\"${name}\", R\"header(${text})header\"},\n")
endforeach()
file(CONFIGURE OUTPUT jit_headers.inc CONTENT "@literals@" @ONLY)
