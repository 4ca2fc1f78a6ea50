// What host code sees of this folder's kernels, on the terms of core/cuda/common/launchers.h. No operand is empty, and
// vectors that have no columns are not computed.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/batches.h"

namespace linalg::cuda {

// The arguments of standard_eigh, with no `u`, or of square_svd, where `v` is the transpose of vh.
struct SpectrumProblems {
  int n() const { return static_cast<int>(a.rows); }
  bool is_svd() const { return u.present; }
  // How many matrices of vectors an item has.
  int sets() const { return v.cols == 0 ? 0 : is_svd() ? 2 : 1; }

  int64_t count;
  MatrixBatch a, values, v, u, info;
};

// Those of householder_qr.
struct QrProblems {
  int64_t count;
  MatrixBatch a, q, r, taus, info;
};

// tiny_*.cu. A thread keeps a square item in its registers, up to the orders in tuning.h.

cudaError_t LaunchTinyEigh(cudaStream_t stream, const SpectrumProblems& problems);
cudaError_t LaunchTinySvd(cudaStream_t stream, const SpectrumProblems& problems);
cudaError_t LaunchTinyQr(cudaStream_t stream, const QrProblems& problems);

// How the teams of a block lie over their items' matrices, which are in shared memory if they fit.
struct TeamLayout {
  // For kernels that keep `vector_bytes` of shared memory for each item beside its matrix.
  static TeamLayout For(DType dtype, int rows, int cols, int lanes, int64_t vector_bytes, int64_t shared_limit);

  int lines, lanes;
  int items;  // Of a block.
  bool is_shared;
  int row_stride, col_stride, item_stride;
  int vectors_offset, vectors_stride;  // In bytes.
  int shared_bytes;
};

// The rest of eigh and svd is three launches: a team reduces each item to two diagonals and forms the factors; one
// thread iterates on those diagonals, and records its rotations; a thread for each row of the factors replays them.
// What passes between them is this, in which index 0 is for v and index 1 for u.
struct Reduced {
  Reduced(const SpectrumProblems& problems, Scratch& scratch, int64_t shared_limit);

  TeamLayout layout;
  MatrixBatch work;  // In place of shared memory, if that is too small.
  MatrixBatch factors[2];
  // Of each item: d, e, what undoes its scaling, and info.
  MatrixBatch diagonals;
  // Row `last` has the number of recorded sweeps that ended there.
  MatrixBatch sweeps;
  // Complex, with cosines and sines as their parts. Those of v and u alternate. A warp may read past the capacity.
  MatrixBatch rotations;
  int capacity;
};

// tridiagonalize.cu, which needs a shared layout, and bidiagonalize.cu.

cudaError_t LaunchTridiagonalize(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced);
cudaError_t LaunchBidiagonalize(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced);

// iterate.cu

cudaError_t LaunchIterate(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced);

// rotate.cu. It writes all the results.

cudaError_t LaunchRotate(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced);

// team_qr.cu. `work` is used unless the layout is shared.

TeamLayout QrLayout(const QrProblems& problems, int64_t shared_limit);
cudaError_t LaunchTeamQr(cudaStream_t stream, const QrProblems& problems, const TeamLayout& layout, void* work);

}  // namespace linalg::cuda
