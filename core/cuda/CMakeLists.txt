linalgd_backend(cuda
  SOURCES
    kernels/small_factor.cu kernels/small_solve_complex.cu kernels/small_solve.cu kernels/small_substitution.cu
    kernels/arithmetic.cu kernels/blocked_lu.cu kernels/blocked_substitution.cu kernels/careful_lu.cu kernels/copy.cu
    kernels/follow_panel.cu kernels/indices.cu kernels/iterative_solve.cu kernels/refinement.cu kernels/small_product.cu
    kernels/sparse_copies.cu kernels/sparse_product.cu kernels/sparse_triangular.cu kernels/swap_rows.cu
    kernels/tall_panel.cu kernels/vector_product.cu kernels/verdicts.cu
    backend.cc device.cc device_pool.cc elementwise.cc factorization.cc iterative_solve.cc lane.cc large_lu.cc lu.cc
    pinned_pool.cc product.cc refined_solve.cc small_systems.cc sparse_copies.cc sparse_product.cc sparse_triangular.cc
    status.cc substitution.cc swap_rows.cc team_room.cc teams.cc vendor.cc
  PRIVATE CUDA::cublas CUDA::cudart_static)
