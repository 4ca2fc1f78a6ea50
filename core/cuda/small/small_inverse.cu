// The inverse of matrices of up to 32 rows, and the report on a system of that size. Here an inverse costs no more than
// an estimate of its norm would, so one kernel does both.
#include "core/cuda/common/exponents.cuh"
#include "core/cuda/common/lane_sums.cuh"
#include "core/cuda/inverse/column_balance.cuh"
#include "core/cuda/inverse/report.cuh"
#include "core/cuda/small/gauss_jordan.cuh"
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/small_systems.cuh"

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
  Batch<double> backward_error, rcond, error_bound;
};

// Row by row, which makes the residual small on the left, as LAPACK's is. For a report, `weight` is that of this lane's
// row in the error bound, and `scale` that of the right-hand sides.
template <class T>
__device__ __noinline__ void FallbackInvert(const SmallInverses<T>& inverses, int64_t t, T* work, RealOf<T> weight,
                                            RealOf<T> scale) {
  const FallbackItem<T> item(inverses.a[t], inverses.a.rows, work);
  const int i = item.i;
  const bool has_row = i < item.n;
  for (int j = i; inverses.hermitian && j < item.n; ++j) {
    item.lu(i, j) = j == i ? MakeReal<T>(RealPartOf(item.lu(i, i))) : ConjugateIf(true, item.lu(j, i));
  }
  __syncwarp();
  const int position = PositionAfterSwaps(item.n, item.Factor());
  const int32_t info = item.Info();
  int power = 0;
  if (info == 0) BalanceColumns(item.lu, item.n, [&](int64_t /*j*/, int found) { power = found; });
  const Matrix<T> x = item.lu.From(0, item.n);
  double bound = 0;
  for (int row = 0; row < item.n; ++row) {
    __syncwarp();
    if (has_row) x(i, 0) = MakeReal<T>(i == row ? scale : 0);
    if (info == 0) FallbackSubstitute(item.lu.Transposed(), item.n, LuPasses(/*transposed=*/true), x);
    const int row_power = Broadcast(power, row);
    const T entry = info != 0 ? NotANumber<T>() : has_row ? TimesPowerOfTwo(x(position, 0), -row_power) : T{};
    if (!inverses.inverse.present) {
      bound = Worse(bound, SumOverWarp(double{Modulus(entry)} * weight));
    } else if (has_row) {
      inverses.inverse[t](row, i) = entry;
    }
  }
  if (i != 0) return;
  if (inverses.inverse.present) {
    inverses.info[t](0, 0) = item.Unscreened(info);
  } else {
    inverses.error_bound[t](0, 0) = ErrorBound(inverses.info[t](0, 0), inverses.backward_error[t](0, 0), bound);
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
    right_side_scale_ = fmin(norm / kWeight, R{1});
    double worst = 0;
    R sizes[Tile::kRows] = {};
#pragma unroll 1
    for (int j = 0; j < systems_.b.cols; LoadColumn(++j)) {
      worst = Worse(worst, BackwardErrorOfColumn(norm));
      NoteSizesOfColumn(sizes);
    }
    if (!IsComputed(info_, systems_.a.rows)) worst = NAN;
    has_error_ = !isnan(worst);
    if (share_.Leads()) systems_.backward_error[share_.t](0, 0) = worst;
    const R scale = NormalizingScale<R>(ExponentBits(norm));
    scaled_norm_ = norm * scale;
    weight_scale_ = scale * right_side_scale_;
    AddRoundingWeights(sizes);
    return scale;
  }

  // Once it holds the inverse of the scaled matrix.
  __device__ void MeasureInverse(bool ok) const {
    const double condition = double{scaled_norm_} * NormOfTile() / (kWeight * kWeight);
    const bool flagged = Largest<Class::kLanes>(!ok) != 0;
    R sums[Tile::kRows] = {};
    AddProducts(sums, weights_, weight_scale_, [](T entry) { return WeightedModulus(entry, R{1}); });
    R bound = 0;
    share_.ForEachRow([&](int r, uint32_t) { bound = fmax(bound, sums[r]); });
    bound = CombinedOverLanes(Class::kLanes, bound, Greatest());
    if (!share_.Leads()) return;
    systems_.rcond[share_.t](0, 0) = Rcond(info_, systems_.a.rows, flagged ? INFINITY : condition);
    systems_.error_bound[share_.t](0, 0) = ErrorBound(info_, has_error_ ? 0 : NAN, bound);
  }

  // Whether a bound that is flagged would be reported.
  __device__ bool HasBound() const { return info_ == 0 && has_error_; }

  // For the whole warp, of which lane i gets the weight of row i of item t.
  __device__ R WeightOfRow(int64_t t) const {
    const int row = WholeWarp::rank() + share_.padding;
    R weight = 0;
#pragma unroll
    for (int r = 0; r < Tile::kRows; ++r) {
      const R offered = Broadcast(weights_[r], FirstLaneOf(t) + row % Class::kLanes);
      if (row / Class::kLanes == r) weight = offered;
    }
    return weight;
  }

  __device__ R RightSideScale(int64_t t) const { return Broadcast(right_side_scale_, FirstLaneOf(t)); }

 private:
  static constexpr R kWeight = 0x1p-6;  // Of every term of a norm, so that no sum overflows.

  __device__ int FirstLaneOf(int64_t t) const { return (t - share_.first) * Class::kLanes; }

  // Adds to `sums` the product of size(the tile's entries) and `factor` times a vector, of which lanes have their rows.
  template <class Size>
  __device__ void AddProducts(R (&sums)[Tile::kRows], const R (&vector)[Tile::kRows], R factor, Size size) const {
    Tile& tile = *share_.tile;
    R* const shared = reinterpret_cast<R*>(tile.spare_row());
    __syncwarp();
    share_.ForEachRow([&](int r, uint32_t) { shared[Tile::Row(r)] = vector[r] * factor; });
    __syncwarp();
#pragma unroll 2
    for (int p = share_.padding / Tile::kWidth; p < Tile::kPacks; ++p) {
#pragma unroll
      for (int r = 0; r < Tile::kRows; ++r) {
        const Pack<T> entries = tile.PackAt(Tile::Row(r), p);
#pragma unroll
        for (int w = 0; w < Tile::kWidth; ++w) {
          const int j = p * Tile::kWidth + w;
          if (j >= share_.padding && j < Tile::kN) sums[r] = fma(size(entries.at[w]), shared[j], sums[r]);
        }
      }
    }
    __syncwarp();
  }

  // Once b has become the residual. `sizes` are each row's largest in x, and the weights so far the residual's.
  __device__ void NoteSizesOfColumn(R (&sizes)[Tile::kRows]) {
    R largest = 0;
    share_.ForEachRow([&](int r, uint32_t) { largest = fmax(largest, WeightedModulus(x_[r], R{1})); });
    largest = CombinedOverLanes(Class::kLanes, largest, Greatest());
    // A column of zeros gives NaN, which fmax drops.
    share_.ForEachRow([&](int r, uint32_t) {
      sizes[r] = fmax(sizes[r], Magnitude(x_[r]) / largest);
      weights_[r] = fmax(weights_[r], Magnitude(b_[r]) / largest);
    });
  }

  // A subnormal scale has no reciprocal, so its root goes with each factor.
  __device__ void AddRoundingWeights(const R (&sizes)[Tile::kRows]) {
    const R root = rsqrt(right_side_scale_);
#pragma unroll
    for (R& weight : weights_) weight = kResidualWeight * weight * root * root;
    AddProducts(weights_, sizes, static_cast<R>(RoundingWeight<R>(systems_.a.rows)) * root,
                [root](T entry) { return Magnitude(entry) * root; });
  }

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
  R weights_[Tile::kRows] = {};  // Of the error bound, divided by the scale of right-hand sides.
  R right_side_scale_ = 1;
  R weight_scale_ = 1;  // Takes the weights to those of the scaled matrix.
  R scaled_norm_ = 0;
  bool has_error_ = false;
};

// Of this lane's rows.
template <class T, class Class>
__device__ RealOf<T> LargestMagnitude(const SmallShare<T, Class>& share) {
  using Tile = SmallTile<T, Class>;
  RealOf<T> largest = 0;
  share.ForEachRow([&](int r, uint32_t) {
#pragma unroll
    for (int p = 0; p < Tile::kPacks; ++p) {
      const Pack<T> entries = share.tile->PackAt(Tile::Row(r), p);
#pragma unroll
      for (int w = 0; w < Tile::kWidth; ++w) {
        const int j = p * Tile::kWidth + w;
        if (j < Tile::kN && !Tile::IsPadding(j, share.padding)) largest = fmax(largest, Magnitude(entries.at[w]));
      }
    }
  });
  return largest;
}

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
  const RealOf<T> largest = reports ? 0 : CombinedOverLanes(Class::kLanes, LargestMagnitude(share), Greatest());
  const auto [ok, inverse_sum] =
      InvertTile(*share.tile, share.padding, reports ? report.MeasureSystem() : 1, inverses.hermitian);
  if (reports) {
    report.MeasureInverse(ok);
  } else {
    Tile::Store(share.tiles, share.first, share.items, inverses.inverse);
    // There are no factors to screen, but a matrix that is singular or misleads the pivoting has a huge condition
    // number.
    const RealOf<T> condition = largest * CombinedOverLanes(Class::kLanes, inverse_sum, Plus());
    const int32_t info = share.ScreenedInfo(condition > 1 / (4 * conditioning::kEpsilon<RealOf<T>>));
    if (share.Leads()) inverses.info[share.t](0, 0) = info;
  }
  share.ForEachFlagged(!ok && (!reports || report.HasBound()), [&](int64_t t, T* work) {
    FallbackInvert(inverses, t, work, report.WeightOfRow(t), report.RightSideScale(t));
  });
}

cudaError_t Launch(cudaStream_t stream, int64_t count, const SolvedSystems& systems, const MatrixBatch& inverse,
                   bool hermitian) {
  return WithDeviceScalar(systems.a.dtype, [&]<class T>() {
    const SmallInverses<T> inverses{count,
                                    SmallMatrices<T>(systems.a),
                                    SmallMatrices<T>(inverse),
                                    systems.info,
                                    hermitian,
                                    systems.b,
                                    systems.x,
                                    systems.backward_error,
                                    systems.rcond,
                                    systems.error_bound};
    return WithSizeClass<T>(inverses.a.rows, [&]<class Class>() {
      const int64_t blocks = DivideRoundingUp(count, Class::kItemsPerBlock);
      return LaunchKernel(SmallInverseKernel<T, Class>, blocks, Class::kThreads, 0, stream, inverses);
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
