// Finds the items that are singular to working precision. The screen is one pass over U by the whole device. A group
// of blocks then takes each suspect item, and one that was too small for its factors to be kept is factored again.
#include <cuda_pipeline_primitives.h>

#include "core/cuda/common/band_sums.cuh"
#include "core/cuda/inverse/conditioning.h"
#include "core/cuda/inverse/cooperating_blocks.cuh"
#include "core/cuda/inverse/report.cuh"
#include "core/cuda/inverse/weighted_lu.cuh"
#include "core/cuda/small/small_cholesky.cuh"
#include "core/ops/info.h"
#include "core/ops/solvers/conditioning.h"
#include "core/ops/solvers/probe.h"

namespace linalg::cuda {
namespace {

constexpr int kMostThreads = 512;
// Matrices of this order or more are few, and a block's speed is bound by the loads that it has under way.
constexpr int kWidestBlock = 1024;
constexpr int kScreeningThreads = 1 << 18;
constexpr int kCountersApart = 32;  // So that each has a line of the cache.

bool IsSmall(int64_t n) { return n <= tuning::kLargestSmallLu; }
int ConfirmingBlocks(int64_t count, int64_t n) { return std::min<int64_t>(count, IsSmall(n) ? 4096 : 512); }

// Two of the matrix's type, two of doubles and one of rows.
int64_t VectorBytes(int64_t n, DType dtype) {
  return DivideRoundingUp(n * (2 * SizeOf(dtype) + 2 * sizeof(double) + sizeof(int32_t)), 16) * 16;
}

// A counter for each CooperatingBlocks, and one for them all.
int64_t CounterBytes(int64_t groups) { return (groups + 1) * kCountersApart * sizeof(uint32_t); }

template <class T>
struct Items {
  Items(int64_t count, const FactoredMatrices& matrices, const MatrixBatch& info, std::byte* memory)
      : count(count),
        n(matrices.any().rows),
        cholesky(matrices.cholesky),
        a(matrices.a),
        factors(matrices.factors),
        pivots(matrices.pivots),
        info(info),
        b(matrices.b),
        x(matrices.x),
        solutions_per_matrix(matrices.solutions_per_matrix),
        vector_bytes(VectorBytes(n, matrices.any().dtype)),
        vectors(IsSmall(n) ? nullptr : memory),
        cancellations(IsSmall(n) ? nullptr
                                 : reinterpret_cast<float*>(memory + ConfirmingBlocks(count, n) * vector_bytes)) {}

  // A zero pivot is suspect too, where the matrix can be factored again.
  __device__ bool IsSuspect(int32_t given) const {
    return given == InfoNearlySingular(n) || (given > 0 && given <= n && a.present && !cholesky);
  }

  int64_t count, n;
  bool cholesky;
  Batch<T> a, factors;
  Batch<int32_t> pivots, info;
  Batch<T> b, x;
  int64_t solutions_per_matrix;
  int64_t vector_bytes;
  // These are null for small matrices, whose vectors lie in shared memory.
  std::byte* vectors;    // For each group.
  float* cancellations;  // For each pivot: its conditioning::Cancellation(), or 0 if that is plainly small.
};

template <class T>
__device__ double Size(T value) {
  return WeightedModulus(value, RealOf<T>{1});
}

__device__ double Square(double value) { return value * value; }

// SumBand()'s partial sums come first in shared memory.
__host__ __device__ constexpr int PartialBytes(int threads) { return threads * sizeof(Complex<double>); }

template <class T>
struct TriangularFactor {
  __device__ TriangularFactor Adjoint() const { return {stored.Transposed(), !lower, unit, !conjugate}; }
  __device__ T operator()(int64_t i, int64_t j) const { return ConjugateIf(conjugate, stored(i, j)); }
  __device__ double DiagonalSize(int64_t k) const { return unit ? 1 : Size(stored(k, k)); }

  Matrix<T> stored;
  bool lower, unit, conjugate;
};

template <class T>
struct Factors {
  __device__ Factors(Matrix<T> stored, bool cholesky)
      : l{stored, /*lower=*/true, /*unit=*/!cholesky, false},
        u(cholesky ? l.Adjoint() : TriangularFactor<T>{stored, /*lower=*/false, /*unit=*/false, false}) {}

  // For the pivots of a band's rows, as SumBand() returns: each one's conditioning::Cancellation(). `sizes` are
  // those by which the rows were weighted, if they were.
  __device__ double Cancellations(Band band, int64_t order, const double* sizes = nullptr) const {
    constexpr double kWeight = 0x1p-20;  // So that no sum overflows.
    // The parts are the sums of |l| |u| and of |u|.
    const auto sums = SumBand<Complex<double>>(band, l.stored, SharedMemory(), [&](int64_t k, int64_t j) {
      const double above = kWeight * Size(u.stored(j, k));
      const double product = above * Size(l.stored(k, j));
      const double weighted = sizes == nullptr ? above : above * (sizes[k] / sizes[j]);
      return j < k ? Complex<double>{product, l.unit ? weighted : 0} : Complex<double>{};
    });
    if (threadIdx.x >= band.height) return 0;
    const int64_t k = band.top + threadIdx.x;
    const double pivot = u.DiagonalSize(k);
    return conditioning::Cancellation<RealOf<T>>(order, sums.re / l.DiagonalSize(k) / pivot / kWeight,
                                                 sums.im / pivot / kWeight);
  }

  TriangularFactor<T> l, u;
};

// The rows from `top` on, and the columns up to the last of them.
__device__ Band BandAt(int64_t top, int64_t n) {
  const int height = min(n - top, int64_t{kWarpSize});
  return {top, height, 0, top + height};
}

// The exact sum strides through one factor, so a cheap bound on it first clears most bands. The squares of a row of a
// Cholesky factor add up to the matrix's diagonal.
template <class T>
__device__ void ScreenBand(const Items<T>& items, int64_t t, Band band) {
  using R = RealOf<T>;
  const R least = ClearingFraction<R>(items.n, kIsComplex<T>);
  const Factors<T> factors(items.factors[t], items.cholesky);
  const Matrix<T> columns = factors.u.stored.Transposed();
  const int64_t k = band.top + threadIdx.x;
  const bool has_pivot = threadIdx.x < band.height;
  const T pivot = has_pivot ? columns(k, k) : T{};
  R bound = 0;
  if (!items.cholesky || !items.a.present) {
    bound = SumBand<R>(band, columns, SharedMemory(), [&](int64_t i, int64_t j) {
      const T entry = columns(i, j);
      return j >= i ? 0 : items.cholesky ? SquaredModulus(entry) : Magnitude(entry);
    });
  } else if (has_pivot) {
    bound = RealPartOf(items.a[t](k, k));
  }
  const bool flagged = has_pivot && !((items.cholesky ? SquaredModulus(pivot) : Magnitude(pivot)) > least * bound);
  const double cancellation = __syncthreads_or(flagged) ? factors.Cancellations(band, items.n) : 0;
  if (has_pivot && items.cancellations != nullptr) items.cancellations[t * items.n + k] = cancellation;
  const bool suspect = flagged && cancellation * conditioning::SuspectFraction<R>(items.n) > 1;
  if (suspect) items.info[t](0, 0) = InfoNearlySingular(items.n);
}

// A task is a band of an item. Each lane looks at one task's `info`, and the block then takes those that have
// `wanted`, or that another band has already found suspect.
template <class T>
__global__ __launch_bounds__(kMostThreads) void ScreenKernel(const __grid_constant__ Items<T> items, int64_t bands,
                                                             int32_t wanted) {
  const int64_t tasks = items.count * bands;
  for (int64_t first = blockIdx.x; first < tasks; first += int64_t{gridDim.x} * kWarpSize) {
    const int64_t own = first + int64_t{gridDim.x} * WholeWarp::rank();
    const int32_t info = own < tasks ? items.info[own / bands](0, 0) : kInfoNotFinite;
    unsigned pending = __ballot_sync(kWholeWarp, info == wanted || info == InfoNearlySingular(items.n));
    for (; pending != 0; pending &= pending - 1) {
      const int64_t task = first + int64_t{gridDim.x} * (__ffs(pending) - 1);
      ScreenBand(items, task / bands, BandAt((bands - 1 - task % bands) * kWarpSize, items.n));
    }
  }
}

// The System of core/ops/solvers/conditioning.h, for a group. Every call ends with the group in step.
template <class T, class Group>
class FactoredSystem {
 public:
  using R = RealOf<T>;

  // `tile` is shared memory for a band's part of the diagonal. Small factors need none.
  __device__ FactoredSystem(Group& group, const Items<T>& items, int64_t t, Matrix<T> factors, Matrix<int32_t> pivots,
                            T* tile, std::byte* vectors)
      : group_(group),
        items_(items),
        t_(t),
        n_(items.n),
        factors_(factors, items.cholesky),
        pivots_(pivots),
        tile_(tile),
        vectors_(reinterpret_cast<T*>(vectors)),
        rows_(reinterpret_cast<double*>(vectors_ + 2 * n_)),
        spare_(rows_ + n_),
        origins_(reinterpret_cast<int32_t*>(spare_ + n_)) {}

  // Finds where each row of P A lies in A.
  __device__ void TraceRows() const {
    ForOwn([&](int64_t i) {
      int32_t row = i;
      for (int32_t k = i; k >= 0; --k) {
        const int32_t partner = pivots_(k, 0) - FirstRow();
        row = row == k ? partner : row == partner ? k : row;
      }
      origins_[i] = row;
    });
  }

  __device__ bool refactored() const { return refactored_; }
  __device__ int64_t order() const { return n_; }
  __device__ bool has_matrix() const { return items_.a.present; }
  __device__ bool can_refactor() const { return has_matrix() && !items_.cholesky && n_ <= kLargestWeightedLu; }

  __device__ conditioning::WeakestPivot FindWeakestPivot() const {
    PivotCandidate worst{0, 0};
    if (items_.cancellations == nullptr) {
      worst.Consider({factors_.Cancellations(BandAt(0, n_), n_, refactored_ ? rows_ : nullptr), threadIdx.x});
    } else {
      for (int64_t k = threadIdx.x; k < n_; k += blockDim.x) worst.Consider({items_.cancellations[t_ * n_ + k], k});
    }
    worst = WholeBlock::Best(worst);
    group_.Sync();
    return {worst.row, 1 / worst.magnitude};
  }

  __device__ void Start(int64_t k) {
    started_ = true;
    left_scale_ = items_.cholesky ? factors_.u.DiagonalSize(k) : sqrt(factors_.u.DiagonalSize(k));
    right_scale_ = items_.cholesky ? 1 : left_scale_;
    ForOwn([&](int64_t i) {
      At(conditioning::kLeft)[i] = MakeScalar<T>(i == k ? left_scale_ : 0);
      At(conditioning::kRight)[i] = MakeScalar<T>(i == k ? right_scale_ : 0);
    });
  }

  __device__ void SolveLower(conditioning::Vector v) const { Solve(factors_.l, v); }
  __device__ void SolveUpper(conditioning::Vector v) const { Solve(factors_.u, v); }

  // Terms are scaled to about 1 before they are squared.
  __device__ void MeasureRounding() const {
    StartMeasuring();
    SumSquares(factors_.u, rows_, 1 / right_scale_, spare_, right_scale_);
    SumSquares(factors_.l, spare_, 1 / left_scale_, rows_, left_scale_);
  }

  __device__ __noinline__ void MeasureRows() const {
    StartMeasuring();
    const Matrix<T> a = items_.a[t_];
    const bool hermitian = items_.cholesky;
    ForEachBand([&](Band band) {
      band.right = n_;
      const double sum = SumBand<double>(band, a, SharedMemory(), [&](int64_t i, int64_t j) {
        const T entry = *(hermitian && j > i ? &a(j, i) : &a(i, j));
        return (hermitian && i == j ? RealPartOf(entry) : Size(entry)) * rows_[j];
      });
      if (threadIdx.x < band.height) spare_[band.top + threadIdx.x] = sum;
    });
    ForOwn([&](int64_t i) { rows_[i] = spare_[hermitian ? i : origins_[i]]; });
  }

  __device__ double WeightedNorm(bool euclidean) const {
    double sum = 0;
    for (int64_t i = WholeWarp::rank(); i < n_; i += kWarpSize) {
      const double term = rows_[i] * Size(At(conditioning::kLeft)[i]);
      sum += euclidean ? Square(term) : term;
    }
    sum = SumOverWarp(sum);
    group_.Sync();
    return euclidean ? sqrt(sum) : sum;
  }

  __device__ void RestartFromRows() const {
    ForOwn([&](int64_t i) {
      At(conditioning::kRight)[i] = TimesReal(PhaseOf(At(conditioning::kLeft)[i]), static_cast<R>(rows_[i]));
    });
  }

  __device__ double RowSpread() const {
    return Largest([&](int64_t i) { return rows_[i]; }) * Largest([&](int64_t i) { return 1 / rows_[i]; });
  }

  __device__ void StartProbe(bool inverse_pivots) {
    left_scale_ = right_scale_ = 1;
    ForOwn([&](int64_t j) {
      vectors_[j] = vectors_[n_ + j] = MakeScalar<T>(ProbeEntry(j) / (inverse_pivots ? factors_.u.DiagonalSize(j) : 1));
    });
  }

  __device__ void AddModuli() const {
    ForOwn([&](int64_t j) { At(conditioning::kRight)[j] = MakeScalar<T>(Size(vectors_[j]) + Size(vectors_[n_ + j])); });
  }

  __device__ void KeepRows() const {
    ForOwn([&](int64_t i) { At(conditioning::kLeft)[i] = MakeScalar<T>(rows_[i]); });
  }

  __device__ double Growth() const {
    return Largest([&](int64_t i) { return Size(At(conditioning::kLeft)[i]) / rows_[i]; });
  }

  // MeasureRows() has left the sizes of A's rows, in their own order, in `spare_`. The group's first block goes on
  // alone. The others report a failure, which ends their part and frees their processors.
  __device__ __noinline__ int32_t Refactor(bool weighted) {
    if (group_.rank != 0) return kInfoNotFinite;
    group_ = {};
    const double largest = Largest([&](int64_t i) { return spare_[i]; });
    ForOwn([&](int64_t i) { rows_[i] = weighted ? fmax(spare_[i] / largest, conditioning::kLeastRowSize<R>) : 1; });
    refactored_ = true;
    const int32_t info = WeightedFactor(items_.a[t_], n_, rows_, factors_.l.stored, pivots_, FirstRow());
    TraceRows();
    if (info != 0 || items_.cancellations == nullptr) return info;
    ForEachBand([&](Band band) {
      const double cancellation = factors_.Cancellations(band, n_, rows_);
      if (threadIdx.x < band.height) items_.cancellations[t_ * n_ + band.top + threadIdx.x] = cancellation;
    });
    return 0;
  }

  // Brings x up to date with the factors, whose `info` is known. A small item's x is from factors that were not kept,
  // and whose pivoting may have been misled where that of these was not.
  __device__ void UpdateSolution(int32_t info) {
    if (!items_.x.present) return;
    const auto even = [&] {
      return (started_ && RowSpread() <= conditioning::kLargestEvenSpread) || !conditioning::RowsDifferInSize(*this);
    };
    if (!refactored_ && (items_.factors.present || even())) return;
    const int64_t first = t_ * items_.solutions_per_matrix;
    const int64_t columns = items_.solutions_per_matrix * items_.x.cols;
    for (int64_t column = threadIdx.x; column < columns; column += blockDim.x) {
      const int64_t t = first + column / items_.x.cols;
      const int64_t j = column % items_.x.cols;
      const Matrix<T> x = items_.x[t].From(0, j);
      for (int64_t i = 0; i < n_; ++i) {
        const T b = items_.b.present ? items_.b.Load(t, origins_[i], j) : MakeReal<T>(origins_[i] == j);
        x(i, 0) = IsComputed(info, n_) ? b : NotANumber<T>();
      }
      SubstituteAlone(factors_.l.stored, n_, items_.a.conjugate, x);
    }
  }

 private:
  // The number that pivots give the first row.
  __device__ int FirstRow() const { return items_.factors.present ? 1 : 0; }

  // Each warp finds it for itself. NaN counts as infinite.
  template <class F>
  __device__ double Largest(F f) const {
    double largest = 0;
    for (int64_t i = WholeWarp::rank(); i < n_; i += kWarpSize) largest = isnan(f(i)) ? INFINITY : fmax(largest, f(i));
    group_.Sync();
    return CombinedOverLanes(kWarpSize, largest, Greatest());
  }

  __device__ T* At(conditioning::Vector v) const { return vectors_ + v * n_; }

  __device__ void StartMeasuring() const {
    ForOwn([&](int64_t j) { rows_[j] = Size(At(conditioning::kRight)[j]); });
  }

  template <class F>
  __device__ void ForOwn(F f) const {
    for (int64_t i = group_.rank * blockDim.x + threadIdx.x; i < n_; i += group_.size * blockDim.x) f(i);
    group_.Sync();
  }

  template <class F>
  __device__ void ForEachBand(F f) const {
#pragma unroll 1
    for (int64_t top = group_.rank * kWarpSize; top < n_; top += group_.size * kWarpSize) f(BandAt(top, n_));
    group_.Sync();
  }

  // to = after sqrt(|factor|^2 (before from)^2).
  __device__ __noinline__ void SumSquares(TriangularFactor<T> factor, const double* from, double before, double* to,
                                          double after) const {
    ForEachBand([&](Band band) {
      if (!factor.lower) band = {band.top, band.height, band.top, n_};
      const double sum = SumBand<double>(band, factor.stored, SharedMemory(), [&](int64_t i, int64_t j) {
        const double size = Size(factor.stored(i, j));
        const double term = Square((i == j && factor.unit ? 1 : size) * from[j] * before);
        return (factor.lower ? j > i : j < i) ? 0 : term;
      });
      if (threadIdx.x < band.height) to[band.top + threadIdx.x] = sqrt(sum) * after;
    });
  }

  // A step solves a band. The blocks take the steps in turn, and each step arrives once.
  __device__ __noinline__ void Solve(TriangularFactor<T> factor, conditioning::Vector v) const {
    if (v == conditioning::kLeft) factor = factor.Adjoint();
    T* const x = At(v);
    const int steps = DivideRoundingUp(n_, kWarpSize);
    const auto top_of = [&](int step) -> int64_t { return (factor.lower ? step : steps - 1 - step) * kWarpSize; };
#pragma unroll 1
    for (int step = group_.rank; step < steps; step += group_.size) {
      const int64_t top = top_of(step);
      const Band band = BandAt(top, n_);
      TriangularFactor<T> corner = factor;
      corner.stored = factor.stored.From(top, top);
      T owed{};
      if (tile_ != nullptr) {
        const Matrix<T> staged{tile_, kWarpSize + 1, 1};
        const int j = WholeWarp::rank();
        for (int i = threadIdx.x / kWarpSize; i < band.height && j < band.height; i += blockDim.x / kWarpSize) {
          __pipeline_memcpy_async(&staged(i, j), &corner.stored(i, j), sizeof(T));
        }
        __pipeline_commit();
        corner.stored = staged;
        // Earlier steps are summed in ever shorter runs, so that little is left to do once the last has arrived.
        for (int done = 0, lag = min(step, group_.size - 1); done < step; lag = lag < 4 ? 0 : lag / 2) {
          const int end = step - lag;
          const Band run{top, band.height, top_of(factor.lower ? done : end - 1),
                         min(top_of(factor.lower ? end : done - 1), n_)};
          group_.Await(end);
          owed = owed + SumBand<T>(run, factor.stored, SharedMemory(),
                                   [&](int64_t i, int64_t j) { return factor(i, j) * x[j]; });
          done = end;
        }
        __pipeline_wait_prior(0);
        __syncthreads();
      }
      if (threadIdx.x < kWarpSize) SolveCorner(corner, band.height, owed, x + top);
      group_.Arrive();
    }
    group_.EndRound(steps);
  }

  __device__ static void SolveCorner(const TriangularFactor<T>& corner, int order, T owed, T* x) {
    const int i = min(WholeWarp::rank(), order - 1);
    const T reciprocal = corner.unit ? MakeReal<T>(1) : Divide(MakeReal<T>(1), corner(i, i));
    T value = x[i] + -owed;
#pragma unroll 8
    for (int step = 0; step < order; ++step) {
      const int k = corner.lower ? step : order - 1 - step;
      const T updated = SubtractProduct(value, corner(i, k), Broadcast(value * reciprocal, k));
      value = (corner.lower ? i > k : i < k) ? updated : value;
    }
    __syncwarp();
    if (WholeWarp::rank() < order) x[i] = value * reciprocal;
  }

  Group& group_;
  const Items<T>& items_;
  int64_t t_, n_;
  Factors<T> factors_;
  Matrix<int32_t> pivots_;
  T* tile_;
  T* vectors_;
  double* rows_;
  double* spare_;
  int32_t* origins_;
  double left_scale_ = 1;
  double right_scale_ = 1;
  bool started_ = false;
  bool refactored_ = false;
};

// One item is all latency, so it pays to bring the whole of it into the cache at once.
constexpr int kLargestPrefetchedOrder = 512;

template <class T>
__device__ void Prefetch(const Batch<T>& batch, int64_t t) {
  if (!batch.present) return;
  constexpr int kStep = 64 / sizeof(T);
  const Matrix<T> lines = abs(batch.col_stride) < abs(batch.row_stride) ? batch[t] : batch[t].Transposed();
  for (int i = threadIdx.x / kWarpSize; i < batch.rows; i += blockDim.x / kWarpSize) {
    for (int j = WholeWarp::rank() * kStep; j < batch.rows; j += kWarpSize * kStep) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(&lines(i, j))));
    }
  }
}

// After the partial sums, shared memory has a tile; or the vectors, and room to factor a small matrix.
template <class T, class Group>
__device__ __noinline__ int32_t FinalInfo(const Items<T>& items, int64_t t, Group group, int group_number) {
  std::byte* const shared = SharedMemory() + PartialBytes(blockDim.x);
  const bool small = items.vectors == nullptr;
  Matrix<T> factors = items.factors[t];
  Matrix<int32_t> pivots = items.pivots[t];
  const int32_t given = items.info[t](0, 0);
  int32_t factored = given <= items.n ? given : 0;
  if (!items.factors.present) {
    const FallbackItem<T> item(items.a[t], items.n, reinterpret_cast<T*>(shared + items.vector_bytes));
    if (!items.cholesky) item.Factor();
    // Rounded in this way, the matrix may be singular outright.
    factored = max(0, items.cholesky ? FallbackCholesky(item) : item.Info());
    factors = item.lu;
    pivots = {reinterpret_cast<int32_t*>(&item.lu(0, item.n)), 1, 0};
  }
  if (items.n <= kLargestPrefetchedOrder) {
    Prefetch(items.factors, t);
    Prefetch(items.a, t);
  }
  FactoredSystem<T, Group> system(group, items, t, factors, pivots, small ? nullptr : reinterpret_cast<T*>(shared),
                                  small ? shared : items.vectors + group_number * items.vector_bytes);
  if (items.a.present && !items.cholesky) system.TraceRows();
  const int32_t info = conditioning::Judge<RealOf<T>>(system, factored);
  if (factored != 0 && !system.refactored()) return given;
  system.UpdateSolution(info);
  return info;
}

// A lane looks at this many items at once, since most batches have no suspect and only this search to pay for.
constexpr int kItemsPerLane = 16;

// Each block takes `span` items at a time. All its warps find the same suspects, before any is cleared.
template <class T>
__global__ __launch_bounds__(kWidestBlock) void ConfirmKernel(const __grid_constant__ Items<T> items, int span) {
  const int lane = WholeWarp::rank();
  for (int64_t first = int64_t{blockIdx.x} * span; first < items.count; first += int64_t{gridDim.x} * span) {
    const int present = min(items.count - first, int64_t{span});
    int32_t infos[kItemsPerLane];
#pragma unroll
    for (int e = 0; e < kItemsPerLane; ++e) infos[e] = items.info[first + min(e * kWarpSize + lane, present - 1)](0, 0);
    unsigned suspects = 0;
#pragma unroll
    for (int e = 0; e < kItemsPerLane; ++e) {
      if (e * kWarpSize + lane >= present) continue;
      if (items.IsSuspect(infos[e])) suspects |= 1U << e;
      if (infos[e] == InfoUnscreened(items.n) && threadIdx.x == lane)
        items.info[first + e * kWarpSize + lane](0, 0) = 0;
    }
    while (const unsigned owners = __ballot_sync(kWholeWarp, suspects != 0)) {
      const int owner = __ffs(owners) - 1;
      const int64_t t = first + (__ffs(Broadcast(suspects, owner)) - 1) * kWarpSize + owner;
      if (lane == owner) suspects &= suspects - 1;
      __syncthreads();
      const int32_t info = FinalInfo(items, t, OneBlock(), blockIdx.x);
      if (threadIdx.x == 0) items.info[t](0, 0) = info;
    }
  }
}

// For no more items than the grid has blocks, or a block has threads. The blocks are dealt evenly to the suspects.
template <class T>
__global__ __launch_bounds__(kWidestBlock) void ConfirmInGroupsKernel(const __grid_constant__ Items<T> items, int bands,
                                                                      uint32_t* counters) {
  const int32_t given = threadIdx.x < items.count ? items.info[threadIdx.x](0, 0) : 0;
  if (given == InfoUnscreened(items.n) && blockIdx.x == 0) items.info[threadIdx.x](0, 0) = 0;
  const int suspects = __syncthreads_count(items.IsSuspect(given));
  if (suspects == 0) return;
  const int block = blockIdx.x;
  const int blocks = gridDim.x;
  const int size = min(blocks / suspects, bands);
  const int number = block / size;
  int64_t t = -1;
  for (int found = 0; number < suspects && found <= number;) found += items.IsSuspect(items.info[++t](0, 0));
  CooperatingBlocks{block, blocks, counters}.Sync();  // All have found the same suspects, before any is cleared.
  if (number >= suspects) return;
  const int32_t info =
      FinalInfo(items, t, CooperatingBlocks{block % size, size, counters + (number + 1) * kCountersApart}, number);
  if (block % size == 0 && threadIdx.x == 0) items.info[t](0, 0) = info;
}

int ThreadsFor(int64_t n, int64_t rows_per_warp) {
  return std::clamp<int64_t>(n / rows_per_warp * kWarpSize, kWarpSize, kMostThreads);
}

}  // namespace

int64_t ConditioningBytes(int64_t count, const FactoredMatrices& matrices) {
  const int64_t n = matrices.any().rows;
  const int64_t groups = ConfirmingBlocks(count, n);
  return IsSmall(n) ? 0
                    : groups * VectorBytes(n, matrices.any().dtype) + count * n * sizeof(float) + CounterBytes(groups);
}

cudaError_t LaunchSingularityCheck(cudaStream_t stream, int processors, int64_t count, const FactoredMatrices& matrices,
                                   Screen so_far, const MatrixBatch& info, std::byte* memory) {
  return WithDeviceScalar(matrices.any().dtype, [&]<class T>() {
    const Items<T> items(count, matrices, info, memory);
    const int64_t n = items.n;
    const int64_t bands = DivideRoundingUp(n, kWarpSize);
    if (so_far != Screen::kDone) {
      const int threads = ThreadsFor(n, /*rows_per_warp=*/32);
      const int blocks = std::min<int64_t>(count * bands, kScreeningThreads / threads);
      RETURN_IF_CUDA_ERROR(LaunchKernel(ScreenKernel<T>, blocks, threads, PartialBytes(threads), stream, items, bands,
                                        so_far == Screen::kBounded ? InfoUnscreened(n) : 0));
    }
    const int threads = IsSmall(n) ? kWarpSize : n >= kWidestBlock ? kWidestBlock : ThreadsFor(n, /*rows_per_warp=*/8);
    const int blocks = ConfirmingBlocks(count, n);
    const int64_t side = std::min<int64_t>(n, kWarpSize);
    const int bytes = PartialBytes(threads) + side * (side + 1) * sizeof(T) + (IsSmall(n) ? items.vector_bytes : 0);
    if (n > tuning::kLargestUnsharedCheck && count <= std::min({processors, blocks, threads})) {
      auto* const counters = reinterpret_cast<uint32_t*>(items.cancellations + count * n);
      RETURN_IF_CUDA_ERROR(cudaMemsetAsync(counters, 0, CounterBytes(count), stream));
      return LaunchTogether(/*cooperative=*/true, ConfirmInGroupsKernel<T>,
                            std::min<int64_t>(processors, count * bands), threads, bytes, stream, items, bands,
                            counters);
    }
    const int span = std::min<int64_t>(DivideRoundingUp(count, blocks), kItemsPerLane * kWarpSize);
    return LaunchKernel(ConfirmKernel<T>, blocks, threads, bytes, stream, items, span);
  });
}

}  // namespace linalg::cuda
