#include "core/algorithms/spectrum.h"
#include "core/algorithms/team.h"
#include "core/cuda/common/grid.cuh"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/decompositions/launchers.h"

namespace linalg::cuda {
namespace {

using algorithms::Rotation;

// One diagonal of a thread's item, in shared memory. The two alternate, with the threads side by side.
template <class R>
struct SharedDiagonal {
  __device__ R& operator[](int i) const { return data[2 * i * stride]; }

  R* data;
  int stride;
};

// Makes room by applying an item's recorded rotations to its factors.
template <class R>
__device__ __noinline__ void Flush(const Reduced& reduced, int64_t item, int n, int sets) {
  int32_t* const sweeps = &At<int32_t>(reduced.sweeps, item);
  for (int set = 0; set < sets; ++set) {
    const MatrixBatch& factor = reduced.factors[set];
    const int parts = factor.dtype == reduced.diagonals.dtype ? 1 : 2;
    const int64_t step = factor.col_stride * parts;
    for (int row = 0; row < n * parts; ++row) {
      R* const z = static_cast<R*>(factor.data) +
                   (item * factor.item_stride + row / parts * factor.row_stride) * parts + row % parts;
      const auto* rotation = &At<Rotation<R>>(reduced.rotations[set], item);
      for (int last = n - 1; last > 0; --last) {
        for (int sweep = 0; sweep < sweeps[last]; ++sweep) {
          for (int i = 0; i < last; ++i) rotation++->Apply(z[i * step], z[(i + 1) * step]);
        }
      }
    }
  }
  for (int last = 0; last < n; ++last) sweeps[last] = 0;
}

template <class R, bool kSvd, bool kVectors>
__global__ __launch_bounds__(kWarpSize) void IterateKernel(int64_t count, int n,
                                                           const __grid_constant__ Reduced reduced) {
  const int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item >= count) return;
  R* const diagonals = &At<R>(reduced.diagonals, item);
  int32_t* const sweeps = &At<int32_t>(reduced.sweeps, item);
  const int stride = static_cast<int>(blockDim.x);
  const SharedDiagonal<R> d{reinterpret_cast<R*>(SharedMemory()) + threadIdx.x, stride};
  const SharedDiagonal<R> e{d.data + stride, stride};
#pragma unroll 4
  for (int i = 0; i < n; ++i) {
    d[i] = diagonals[i];
    e[i] = diagonals[n + i];
  }
  for (int i = 0; kVectors && i < n; ++i) sweeps[i] = 0;

  Rotation<R>* const of_v = &At<Rotation<R>>(reduced.rotations[0], item);
  Rotation<R>* const of_u = &At<Rotation<R>>(reduced.rotations[1], item);
  int recorded = 0;
  int counted_last = 0;
  int counted = 0;
  const auto record = [&](int i, int last, Rotation<R> right, Rotation<R> left = {}) {
    if constexpr (kVectors) {
      if (i == 0) {
        if (recorded + last > reduced.capacity) {
          Flush<R>(reduced, item, n, kSvd ? 2 : 1);
          recorded = counted = 0;
        }
        counted = last == counted_last ? counted + 1 : 1;
        counted_last = last;
        sweeps[last] = counted;
      }
      if (kSvd) of_u[recorded] = left;
      of_v[recorded++] = right;
    }
  };
  bool converged;
  if constexpr (kSvd) {
    converged = algorithms::DiagonalizeBidiagonal<R>(
        algorithms::Alone(), n, d, e,
        [&](int i, int last, Rotation<R> left, Rotation<R> right) { record(i, last, right, left); });
  } else {
    converged = algorithms::DiagonalizeTridiagonal<R>(algorithms::Alone(), n, d, e, record);
  }
  for (int i = 0; i < n; ++i) diagonals[i] = d[i];
  const auto outcome = algorithms::Outcome<R>::Of(diagonals[2 * n], converged);
  diagonals[2 * n] = outcome.unscaling;
  diagonals[2 * n + 1] = outcome.info;
}

template <class R, bool kSvd>
cudaError_t Launch(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  // A warp takes as long as its slowest item at every row, so a small batch is spread over more warps.
  constexpr int64_t kAmpleWarps = 512;
  constexpr int64_t kMostBytes = 48 << 10;
  const int64_t item_bytes = 2 * problems.n() * sizeof(R);
  const int64_t threads =
      std::min({DivideRoundingUp(problems.count, kAmpleWarps), kMostBytes / item_bytes, int64_t{kWarpSize}});
  return LaunchKernel(problems.sets() > 0 ? IterateKernel<R, kSvd, true> : IterateKernel<R, kSvd, false>,
                      DivideRoundingUp(problems.count, threads), threads, threads * item_bytes, stream, problems.count,
                      problems.n(), reduced);
}

}  // namespace

cudaError_t LaunchIterate(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  return WithNumber(problems.a.dtype, [&]<class T>() {
    using R = algorithms::RealOf<T>;
    return (problems.is_svd() ? Launch<R, true> : Launch<R, false>)(stream, problems, reduced);
  });
}

}  // namespace linalg::cuda
