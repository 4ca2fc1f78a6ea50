// cholesky, cholesky_solve, positive_solve and triangular_solve for matrices of up to 32 rows. They are one kernel,
// since each is a choice among the same few stages, and the unrolled stages are slow to compile.
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/small_cholesky.cuh"
#include "core/cuda/small/small_systems.cuh"
#include "core/ops/info.h"

namespace linalg::cuda {
namespace {

template <class T>
struct TriangularSystems : SmallSystems<T> {
  __device__ bool Solves() const { return !factor.present; }
  __device__ bool Screens() const { return Solves() && kind != SmallMatrixKind::kTriangle; }
  __device__ bool HasUnitDiagonal() const { return passes.lower == Pass::kUnit || passes.upper == Pass::kUnit; }

  SmallMatrixKind kind;
  Passes passes;
  SmallMatrices<T> factor;  // If present, it is the result, and there is no right-hand side.
};

template <class T>
__device__ bool IsFiniteWhereRead(const TriangularSystems<T>& systems, const FallbackItem<T>& item) {
  const Passes read = systems.kind == SmallMatrixKind::kTriangle ? systems.passes : Passes{Pass::kStored};
  bool finite = true;
  for (int j = 0; j < item.n && item.i < item.n; ++j) {
    const T entry = item.lu(item.i, j);
    const bool only_real = j == item.i && systems.kind == SmallMatrixKind::kPositiveDefinite;
    if (read.Reads(item.i, j)) finite &= only_real ? IsFinite(RealPartOf(entry)) : IsFinite(entry);
  }
  return __all_sync(kWholeWarp, finite);
}

// Also factors the item, if it is of that kind.
template <class T>
__device__ int32_t FallbackInfo(const TriangularSystems<T>& systems, const FallbackItem<T>& item) {
  if (!IsFiniteWhereRead(systems, item)) return kInfoNotFinite;
  if (systems.kind == SmallMatrixKind::kPositiveDefinite) return FallbackCholesky(item);
  if (systems.HasUnitDiagonal()) return 0;
  return __ffs(__ballot_sync(kWholeWarp, item.i < item.n && IsZero(item.lu(item.i, item.i))));
}

template <class T>
__device__ void StoreFactor(const TriangularSystems<T>& systems, int64_t t, const FallbackItem<T>& item, int32_t info) {
  for (int j = 0; j < item.n && item.i < item.n; ++j) {
    systems.factor[t](item.i, j) = info != 0 ? NotANumber<T>() : j <= item.i ? item.lu(item.i, j) : T{};
  }
}

template <class T>
__device__ void FallbackSolve(const TriangularSystems<T>& systems, int64_t t, const FallbackItem<T>& item,
                              int32_t info) {
  const bool mirrored = systems.kind != SmallMatrixKind::kTriangle;
  const Matrix<T> x = item.lu.From(0, item.n);
  for (int64_t j = systems.FirstColumn(); j < systems.EndColumn(); ++j) {
    __syncwarp();
    if (item.i < item.n) x(item.i, 0) = systems.LoadB(t, item.i, j);
#pragma unroll 1
    for (int turn = 0; turn < 2 && info == 0; ++turn) {
      const bool adjoint = mirrored && turn == 1;
      FallbackPass(adjoint ? item.lu.Transposed() : item.lu, item.n, /*lower=*/turn == 0,
                   turn == 0 ? systems.passes.lower : systems.passes.upper, adjoint, x);
    }
    if (item.i < item.n) systems.StoreX(t, item.i, j, info == 0 ? x(item.i, 0) : NotANumber<T>());
  }
}

template <class T>
__device__ __noinline__ void RedoWithFallback(const TriangularSystems<T>& systems, int64_t t, T* work) {
  const FallbackItem<T> item(systems.a[t], systems.a.rows, work);
  const int32_t info = FallbackInfo(systems, item);
  if (item.i == 0) systems.StoreInfo(t, systems.Screens() ? item.Unscreened(info) : info);
  systems.Solves() ? FallbackSolve(systems, t, item, info) : StoreFactor(systems, t, item, info);
}

// Readies a tile that needs no factoring for plain passes. Returns whether this lane's rows allow them.
template <class T, class Class>
__device__ bool PrepareTriangles(const TriangularSystems<T>& systems, const SmallShare<T, Class>& share) {
  using Tile = SmallTile<T, Class>;
  Tile& tile = *share.loaded;
  const bool mirrored = systems.kind == SmallMatrixKind::kCholeskyFactor;
  if (share.part == 0 && mirrored) tile.Mirror(share.padding);
  if (share.part == 0 && systems.HasUnitDiagonal()) {
    share.ForEachRow([&](int r, uint32_t) { tile(Tile::Row(r), Tile::Row(r)) = MakeScalar<T>(1); });
  }
  __syncwarp();
  bool plain = tile.HasSafeDiagonal(share.padding);
  if constexpr (kIsComplex<T>) {
    // The two triangles share their diagonal.
    share.ForEachRow([&](int r, uint32_t) { plain &= !mirrored || tile(Tile::Row(r), Tile::Row(r)).im == 0; });
  }
  return plain;
}

template <class T, class Class>
__device__ void ClearUpperTriangle(SmallTile<T, Class>& tile, int padding) {
  using Tile = SmallTile<T, Class>;
  __syncwarp();
#pragma unroll 2
  for (int i = padding; i < Tile::kN; ++i) {
#pragma unroll
    for (int r = 0; r < Tile::kRows; ++r) {
      if (Tile::Row(r) > i) tile(i, Tile::Row(r)) = T{};
    }
  }
  __syncwarp();
}

// A triangle is not searched for NaN or Inf: with a diagonal in the safe range, any would show in the solution.
template <class T, class Class>
__global__ __launch_bounds__(Class::kThreads, Class::kBlocksPerProcessor)  //
    void SmallTrianglesKernel(const __grid_constant__ TriangularSystems<T> systems) {
  using Tile = SmallTile<T, Class>;
  const SmallShare<T, Class> share(systems.count, systems.a.rows, systems.spread);
  if (share.items <= 0) return;
  Tile::StartLoading(systems.a, share.first, share.items, share.tiles);
  SmallColumns<T, Class> columns(systems, share);
  Tile::FinishLoading();

  const bool factors = systems.kind == SmallMatrixKind::kPositiveDefinite;
  const bool plain =
      factors ? FactorPositive(*share.loaded, share.padding, *share.tile) : PrepareTriangles(systems, share);
  Tile& tile = factors ? *share.tile : *share.loaded;
  const int32_t info =
      systems.Screens() ? share.ScreenedInfo(tile.template HasSuspectPivot</*kCholesky=*/true>(share.padding)) : 0;
  if (share.Leads()) systems.StoreInfo(share.t, info);
  if (systems.Solves()) {
#pragma unroll 1
    do {  // Even without a right-hand side, to judge the triangle.
      if (systems.passes.lower != Pass::kSkipped) tile.template SolveTriangle<true, true>(columns.x, share.padding);
      if (systems.passes.upper != Pass::kSkipped) tile.template SolveTriangle<false, true>(columns.x, share.padding);
    } while (columns.Advance());
  } else {
    ClearUpperTriangle(tile, share.padding);
    Tile::Store(share.tiles, share.first, share.items, systems.factor);
  }
  share.ForEachFlagged(!plain || !columns.finite, [&](int64_t t, T* work) { RedoWithFallback(systems, t, work); });
}

cudaError_t Launch(cudaStream_t stream, const LinearSystems& systems, SmallMatrixKind kind, Passes passes,
                   const MatrixBatch& factor) {
  return WithDeviceScalar(systems.a.dtype, [&]<class T>() {
    TriangularSystems<T> typed{SmallSystems<T>(systems), kind, passes, SmallMatrices<T>(factor)};
    return WithSizeClass<T>(typed.a.rows, [&]<class Class>() {
      const dim3 grid = typed.template Arrange<Class>();
      return LaunchKernel(SmallTrianglesKernel<T, Class>, grid, Class::kThreads, 0, stream, typed);
    });
  });
}

}  // namespace

cudaError_t LaunchSmallTriangles(cudaStream_t stream, const LinearSystems& systems, SmallMatrixKind kind,
                                 Passes passes) {
  return Launch(stream, systems, kind, passes, /*factor=*/AbsentBatch());
}

cudaError_t LaunchSmallCholesky(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& l,
                                const MatrixBatch& info) {
  return Launch(stream, {count, a, /*b=*/{}, /*x=*/{}, info}, SmallMatrixKind::kPositiveDefinite, Passes(), l);
}

}  // namespace linalg::cuda
