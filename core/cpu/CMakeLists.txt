linalgd_sources(sources *.cc */*.cc */*/*.cc)

# One architecture gives cpu.so. Several give cpu-<architecture>.so each, and LoadBackend chooses.
foreach(arch IN LISTS LINALGD_CPU_ARCH)
  if(arch STREQUAL LINALGD_CPU_ARCH)
    set(name cpu)
  elseif(arch MATCHES "^x86-64-v[34]$")
    set(name cpu-${arch})
  else()
    message(FATAL_ERROR "A list in LINALGD_CPU_ARCH may hold x86-64-v3 and x86-64-v4, but not ${arch}")
  endif()
  linalgd_backend(${name}
    SOURCES ${sources}
    PRIVATE linalgd_graph absl::fixed_array absl::function_ref Eigen3::Eigen PkgConfig::hwy Threads::Threads)
  target_compile_options(linalgd_${name} PRIVATE -march=${arch})
  # x86-64-v3 and v4 lack the cryptographic instructions, without which Highway would fall back to SSSE3.
  # Where there is not even that, the kernels need its emulated vectors, which it withholds from GCC 12.2 by default.
  target_compile_definitions(linalgd_${name} PRIVATE
    EIGEN_DONT_PARALLELIZE HWY_BROKEN_EMU128=0 HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES)
endforeach()

# These rely on the compiler to unroll, to vectorize, and to give unit strides loops of their own.
linalgd_sources(hot array/*.cc band/*.cc decompositions/*.cc decompositions/large/*.cc interleaved/*.cc
  fusion/tile_arithmetic.cc fusion/tile_product.cc fusion/tile_transfer.cc
  products/*product.cc products/dense_blas.cc solvers/conditioning.cc solvers/dense_*.cc solvers/least_squares.cc
  solvers/reflectors.cc sparse/iterative_solve.cc sparse/sparse_product.cc sparse/sparse_triangular.cc)
set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# Without errno or traps to keep, the compiler can make vector loops of functions and of selections.
linalgd_sources(arrays array/*.cc)
set_property(SOURCE ${arrays} APPEND PROPERTY COMPILE_OPTIONS -fno-math-errno -fno-trapping-math)
# With AVX-512, GCC 12 warns of the vectors that its own intrinsics leave undefined on purpose. Clang, and so
# clang-tidy, does not know the last of these warnings.
set_source_files_properties(products/eigen_gemv.cc
  PROPERTIES COMPILE_OPTIONS "-Wno-unknown-warning-option;-Wno-uninitialized;-Wno-maybe-uninitialized")
