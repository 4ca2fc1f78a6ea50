// The inverse of matrices of up to 32 rows, and the report on a system of that size. Here an inverse costs no more than
// an estimate of its norm would, so one kernel does both.
#include "core/cuda/kernels/exponents.cuh"
#include "core/cuda/kernels/gauss_jordan.cuh"
#include "core/cuda/kernels/lane_sums.cuh"
#include "core/cuda/kernels/report.cuh"
#include "core/cuda/kernels/small_systems.cuh"
#include "core/cuda/kernels/solver_launchers.h"

namespace linalg::cuda {
namespace {

template <class T>
struct SmallInverses {
  int64_t count;
  SmallMatrices<T> a;
  SmallMatrices<T> inverse;  // If it is absent, `info` is read and the report written.
  Batch<int32_t> info;
  bool hermitian;
  Batch<T> b, x;
  Batch<double> backward_error, rcond;
};

// Row by row, which makes the residual small on the left, as LAPACK's is.
template <class T>
__device__ __noinline__ void InvertCarefully(const SmallInverses<T>& inverses, int64_t t, T* work) {
  const CarefulItem<T> item(inverses.a[t], inverses.a.rows, work);
  const int position = PositionAfterSwaps(item.n, item.Factor());
  const int32_t info = item.Info();
  if (item.i == 0) inverses.info[t](0, 0) = info;
  const Matrix<T> x = item.lu.From(0, item.n);
  for (int row = 0; row < item.n; ++row) {
    __syncwarp();
    if (item.i < item.n) x(item.i, 0) = MakeScalar<T>(item.i == row ? 1 : 0);
    if (info == 0) SubstituteCarefully(item.lu.Transposed(), item.n, LuPasses(/*transposed=*/true), x);
    if (item.i < item.n) inverses.inverse[t](row, item.i) = info == 0 ? x(position, 0) : NotANumber<T>();
  }
}

template <class T, class Class>
class SmallReport {
 public:
  using Share = SmallShare<T, Class>;
  using Tile = SmallTile<T, Class>;
  using R = RealOf<T>;

  // Early, so that the first column travels together with the matrix.
  __device__ SmallReport(const SmallInverses<T>& systems, const Share& share) : systems_(systems), share_(share) {
    if (share.exists && !systems.inverse.present) info_ = systems.info[share.t](0, 0);
    LoadColumn(0);
  }

  // While the tile holds the matrix. Returns a scale that takes its norm to about 1.
  __device__ R MeasureSystem() {
    if (systems_.hermitian) CompleteHermitian();
    const R norm = NormOfTile();
    double worst = 0;
#pragma unroll 1
    for (int j = 0; j < systems_.b.cols; LoadColumn(++j)) worst = Worse(worst, BackwardErrorOfColumn(norm));
    if (share_.Leads()) systems_.backward_error[share_.t](0, 0) = info_ == 0 ? worst : NAN;
    const R scale = NormalizingScale<R>(ExponentBits(norm));
    scaled_norm_ = norm * scale;
    return scale;
  }

  // Once it holds the inverse of the scaled matrix.
  __device__ void MeasureInverse(bool sound) const {
    const double condition = double{scaled_norm_} * NormOfTile() / (kWeight * kWeight);
    const bool doubted = Largest<Class::kLanes>(!sound) != 0;
    if (share_.Leads()) systems_.rcond[share_.t](0, 0) = Rcond(info_, doubted ? INFINITY : condition);
  }

 private:
  static constexpr R kWeight = 0x1p-6;  // Of every term of a norm, so that no sum overflows.

  __device__ void CompleteHermitian() const {
    Tile& tile = *share_.tile;
    tile.Mirror(share_.padding);
    share_.ForEachRow([&](int r, uint32_t) {
      T& diagonal = tile(Tile::Row(r), Tile::Row(r));
      diagonal = MakeReal<T>(RealPartOf(diagonal));
    });
    __syncwarp();
  }

  __device__ R NormOfTile() const {
    R sums[Tile::kRows] = {};
#pragma unroll 4
    for (int i = share_.padding; i < Tile::kN; ++i) {
      share_.ForEachRow([&](int r, uint32_t) { sums[r] += WeightedModulus((*share_.tile)(i, Tile::Row(r)), kWeight); });
    }
    R largest = 0;
#pragma unroll
    for (int r = 0; r < Tile::kRows; ++r) largest = fmax(largest, sums[r]);
    return CombinedOverLanes(Class::kLanes, largest, Greatest());
  }

  __device__ R NormOf(const T (&vector)[Tile::kRows], R weight = kWeight) const {
    R sum = 0;
    share_.ForEachRow([&](int r, uint32_t) { sum += WeightedModulus(vector[r], weight); });
    return CombinedOverLanes(Class::kLanes, sum, Plus());
  }

  // A conjugated matrix is used as stored, with conjugated vectors.
  __device__ void LoadColumn(int j) {
    if (j >= systems_.b.cols) return;
    share_.ForEachRow([&](int r, uint32_t i) {
      b_[r] = ConjugateIf(systems_.a.conjugate, systems_.b.Load(share_.t, i, j));
      x_[r] = ConjugateIf(systems_.a.conjugate, systems_.x.Load(share_.t, i, j));
    });
  }

  __device__ double BackwardErrorOfColumn(R norm) {
    Tile& tile = *share_.tile;
    const R b_norm = NormOf(b_);
    __syncwarp();
    share_.ForEachRow([&](int r, uint32_t) { reinterpret_cast<T*>(tile.spare_row())[Tile::Row(r)] = x_[r]; });
    __syncwarp();
#pragma unroll
    for (int p = 0; p < Tile::kPacks; ++p) {
      const Pack<T> unknowns = tile.spare_row()[p];
#pragma unroll
      for (int r = 0; r < Tile::kRows; ++r) {
        const Pack<T> entries = tile.PackAt(Tile::Row(r), p);
#pragma unroll
        for (int w = 0; w < Tile::kWidth; ++w) {
          const int j = p * Tile::kWidth + w;
          if (j >= Tile::kN || Tile::IsPadding(j, share_.padding)) continue;
          b_[r] = SubtractProduct(b_[r], entries.at[w], unknowns.at[w]);
        }
      }
    }
    __syncwarp();
    return BackwardError(NormOf(b_, /*weight=*/1), norm, NormOf(x_), b_norm, kWeight);
  }

  const SmallInverses<T>& systems_;
  const Share& share_;
  int32_t info_ = 0;
  T b_[Tile::kRows] = {};
  T x_[Tile::kRows] = {};
  R scaled_norm_ = 0;
};

// An inverse needs more registers than a solve, and would spill in the classes that have the fewest to spare. On an
// H100, complex128 at n = 10 would take 1.5 times as long; most other classes lose by having fewer blocks.
template <class T, class Class>
constexpr int BlocksPerProcessor() {
  constexpr size_t kBytesOfLane = sizeof(T) * Class::kN * Class::kN / Class::kLanes;
  constexpr bool kIsTight = kBytesOfLane > 512 || Class::kN == 2;
  return kIsTight ? Class::kBlocksPerProcessor * 4 / 5 : Class::kBlocksPerProcessor;
}

template <class T, class Class>
__global__ __launch_bounds__(Class::kThreads, BlocksPerProcessor<T, Class>())  //
    void SmallInverseKernel(const __grid_constant__ SmallInverses<T> inverses) {
  using Tile = SmallTile<T, Class>;
  const SmallShare<T, Class> share(inverses.count, inverses.a.rows);
  if (share.items <= 0) return;
  Tile::StartLoading(inverses.a, share.first, share.items, share.tiles);
  SmallReport<T, Class> report(inverses, share);
  Tile::FinishLoading();

  const bool reports = !inverses.inverse.present;
  const bool sound = InvertTile(*share.tile, share.padding, reports ? report.MeasureSystem() : 1, inverses.hermitian);
  if (reports) return report.MeasureInverse(sound);
  Tile::Store(share.tiles, share.first, share.items, inverses.inverse);
  if (share.Leads()) inverses.info[share.t](0, 0) = 0;
  share.ForEachDoubted(!sound, [&](int64_t t, T* work) { InvertCarefully(inverses, t, work); });
}

cudaError_t Launch(cudaStream_t stream, int64_t count, const SolvedSystems& systems, const MatrixBatch& inverse,
                   bool hermitian) {
  return WithDeviceScalar<kFullPrecisionDTypes>(systems.a.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    const SmallInverses<T> inverses{count,
                                    SmallMatrices<T>(systems.a),
                                    SmallMatrices<T>(inverse),
                                    systems.info,
                                    hermitian,
                                    systems.b,
                                    systems.x,
                                    systems.backward_error,
                                    systems.rcond};
    return WithSizeClass<T>(systems.a.rows, [&](auto size_class) {
      using Class = decltype(size_class);
      SmallInverseKernel<T, Class>
          <<<DivideRoundingUp(count, Class::kItemsPerBlock), Class::kThreads, 0, stream>>>(inverses);
    });
  });
}

}  // namespace

cudaError_t LaunchSmallInverse(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& x,
                               const MatrixBatch& info) {
  SolvedSystems systems;
  systems.a = a;
  systems.info = info;
  return Launch(stream, count, systems, x, /*hermitian=*/false);
}

cudaError_t LaunchSmallReport(cudaStream_t stream, int64_t count, const SolvedSystems& systems, bool hermitian) {
  return Launch(stream, count, systems, AbsentBatch(), hermitian);
}

}  // namespace linalg::cuda
