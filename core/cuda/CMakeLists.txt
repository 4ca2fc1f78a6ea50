# The kernels that take longest to compile come first.
linalgd_backend(cuda
  SOURCES
    kernels/small_factor.cu kernels/small_solve_complex.cu kernels/small_solve.cu kernels/small_substitution.cu
    kernels/small_inverse.cu kernels/small_triangles.cu
    kernels/arithmetic.cu kernels/blocked_lu.cu kernels/blocked_substitution.cu kernels/careful_lu.cu
    kernels/chained_substitution.cu kernels/cholesky_band.cu kernels/column_balance.cu kernels/column_substitution.cu
    kernels/conditioning.cu kernels/conversion.cu kernels/copy.cu kernels/determinant.cu kernels/follow_panel.cu
    kernels/hermitian.cu kernels/householder_panel.cu kernels/indices.cu kernels/inspect_triangles.cu
    kernels/item_sum.cu kernels/iterative_solve.cu kernels/least_squares_steps.cu kernels/refinement.cu
    kernels/report.cu kernels/small_least_squares.cu kernels/small_product.cu kernels/sparse_copies.cu
    kernels/sparse_product.cu kernels/sparse_triangular.cu kernels/swap_rows.cu kernels/tall_panel.cu
    kernels/vector_product.cu kernels/verdicts.cu backend.cc bare_substitution.cc cholesky.cc device.cc device_pool.cc
    elementwise.cc factor_stage.cc factorization.cc householder_qr.cc inverse.cc iterative_solve.cc lane.cc large_lu.cc
    least_squares.cc lu.cc pinned_pool.cc product.cc refined_solve.cc report.cc singularity_check.cc small_systems.cc
    sparse_copies.cc sparse_product.cc sparse_triangular.cc status.cc substitution.cc swap_rows.cc team_room.cc teams.cc
    triangular.cc vendor.cc
  PRIVATE CUDA::cublas CUDA::cudart_static)
