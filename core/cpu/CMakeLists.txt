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
    SOURCES
      astype.cc backend.cc cholesky.cc conditioning.cc dense_blas.cc dense_cholesky.cc dense_lu.cc eigen_gemv.cc
      elementwise.cc inspect_triangles.cc inverse.cc iterative_solve.cc lane_lu.cc lane_product.cc lane_report.cc
      lane_transfer.cc lane_triangles.cc least_squares.cc lu.cc packed_product.cc product.cc report.cc sparse_copies.cc
      sparse_product.cc sparse_triangular.cc swap_rows.cc thread_pool.cc triangular_solve.cc
    PRIVATE absl::fixed_array absl::function_ref Eigen3::Eigen PkgConfig::hwy Threads::Threads)
  target_compile_options(linalgd_${name} PRIVATE -march=${arch})
  # x86-64-v3 and v4 lack the cryptographic instructions, without which Highway would fall back to SSSE3.
  # Where there is not even that, the kernels need its emulated vectors, which it withholds from GCC 12.2 by default.
  target_compile_definitions(linalgd_${name} PRIVATE
    EIGEN_DONT_PARALLELIZE HWY_BROKEN_EMU128=0 HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES)
endforeach()

# These rely on the compiler to unroll, to vectorize, and to give unit strides loops of their own.
set_source_files_properties(
  astype.cc conditioning.cc dense_blas.cc dense_cholesky.cc dense_lu.cc elementwise.cc iterative_solve.cc lane_lu.cc
  lane_product.cc lane_report.cc lane_transfer.cc lane_triangles.cc least_squares.cc packed_product.cc product.cc
  sparse_product.cc sparse_triangular.cc swap_rows.cc
  PROPERTIES COMPILE_OPTIONS -O3)
# With AVX-512, GCC 12 warns of the vectors that its own intrinsics leave undefined on purpose. Clang, and so
# clang-tidy, does not know the last of these warnings.
set_source_files_properties(eigen_gemv.cc
  PROPERTIES COMPILE_OPTIONS "-Wno-unknown-warning-option;-Wno-uninitialized;-Wno-maybe-uninitialized")
