linalgd_backend(cuda
  SOURCES
    kernels/small_solve_complex.cu kernels/small_solve.cu
    kernels/arithmetic.cu kernels/careful_lu.cu kernels/copy.cu kernels/indices.cu kernels/verdicts.cu
    backend.cc device.cc device_pool.cc elementwise.cc factorization.cc lane.cc lu.cc pinned_pool.cc product.cc
    status.cc substitution.cc swap_rows.cc vendor.cc
  PRIVATE CUDA::cublas CUDA::cudart_static CUDA::cusolver)
