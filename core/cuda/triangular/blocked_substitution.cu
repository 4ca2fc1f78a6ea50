// lu_solve, cholesky_solve and triangular_solve for matrices of some hundred rows, in one launch. A block keeps a few
// right-hand sides of one item in shared memory and solves them in bands of 32 rows. Its warps share out a band's tiles
// of the factors, with a row for each lane.
#include <cuda_pipeline_primitives.h>

#include "core/cuda/common/item_status.cuh"
#include "core/cuda/common/reciprocal.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/cuda/inverse/conditioning.h"
#include "core/cuda/triangular/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

constexpr int kSharedBytes = 64 << 10;  // What every supported device gives a block.
constexpr int kMaxWarps = 8;
constexpr int kManyColumns = 8;

// Conjugated factors are used as stored, since conj(a) x = b is a conj(x) = conj(b).
template <class T>
struct Systems {
  Divisor blocks_per_item;
  Passes passes;
  bool mirrored;  // The upper triangle is the adjoint of the lower.
  bool by_rows;   // The way that the factors run in memory.
  Batch<T> factors, b, x;
  Batch<int32_t> pivots, info;
};

template <class T>
struct alignas(16) Tile {
  T at[kWarpSize][kWarpSize + 1];
};

template <class T, int kColumns>
struct alignas(kColumns > 1 ? 16 : alignof(T)) Unknowns {
  T at[kColumns];
};

template <class T>
__device__ __noinline__ T DivideRarely(T a, T b) {
  return Divide(a, b);
}

template <class T, int kColumns>
class BlockedSubstitution {
 public:
  using Row = Unknowns<T, kColumns>;

  __device__ BlockedSubstitution(const Systems<T>& systems, int64_t t, void* shared)
      : systems_(systems),
        t_(t),
        n_(systems.b.rows),
        tiles_(static_cast<Tile<T>*>(shared)),
        x_(reinterpret_cast<Row*>(tiles_ + warps_)) {}

  __device__ void Run(int64_t first_column) {
    const bool conjugate = systems_.factors.conjugate;
    screens_ = first_column == 0 && systems_.info.present && (systems_.pivots.present || systems_.mirrored);
    ForEachUnknown([&](int i, int c) {
      const int64_t j = first_column + c;
      x_[i].at[c] = j < systems_.b.cols ? ConjugateIf(conjugate, systems_.b.Load(t_, i, j)) : T{};
    });
    if (systems_.pivots.present && PassOf(/*lower=*/true) == Pass::kUnit) Swap(/*backwards=*/false);
#pragma unroll 1
    for (int turn = 0; turn < 2; ++turn) {
      if (PassOf(turn == 0) != Pass::kSkipped) SolveTriangle(/*lower=*/turn == 0);
      // That leaves only the transpose to a mirrored pass.
      if (kIsComplex<T> && systems_.mirrored) {
        ForEachUnknown([&](int i, int c) { x_[i].at[c] = ConjugateIf(true, x_[i].at[c]); });
      }
    }
    if (systems_.pivots.present && PassOf(/*lower=*/false) == Pass::kUnit) Swap(/*backwards=*/true);

    // With a diagonal in the safe range, any NaN or Inf in the factors shows in the solution.
    const int32_t info = __syncthreads_or(flagged_) ? Judge() : 0;
    const bool unscreened = __syncthreads_or(unscreened_) && info == 0;
    if (threadIdx.x == 0 && first_column == 0) systems_.info[t_](0, 0) = unscreened ? InfoUnscreened(n_) : info;
    ForEachUnknown([&](int i, int c) {
      const int64_t j = first_column + c;
      if (j < systems_.b.cols) systems_.x[t_](i, j) = info == 0 ? ConjugateIf(conjugate, x_[i].at[c]) : NotANumber<T>();
    });
  }

 private:
  template <class F>
  __device__ void ForEachUnknown(F f) const {
#pragma unroll 4
    for (int index = threadIdx.x; index < n_ * kColumns; index += blockDim.x) f(index / kColumns, index % kColumns);
    __syncthreads();
  }

  __device__ Pass PassOf(bool lower) const { return lower ? systems_.passes.lower : systems_.passes.upper; }
  __device__ int SizeOfBand(int first) const { return min(kWarpSize, n_ - first); }

  // The pivots wait in a tile, which is not in use.
  __device__ void Swap(bool backwards) {
    constexpr int kRun = sizeof(Tile<T>) / sizeof(int);
    int* const partners = reinterpret_cast<int*>(tiles_);
    for (int first = 0; first < n_; first += kRun) {
      const int steps = min(kRun, n_ - first);
      const auto row_of = [&](int step) { return backwards ? n_ - 1 - first - step : first + step; };
      for (int step = threadIdx.x; step < steps; step += blockDim.x) {
        partners[step] = systems_.pivots[t_](row_of(step), 0) - 1;
      }
      __syncthreads();
      if (threadIdx.x < kColumns) {
        for (int step = 0; step < steps; ++step) {
          Exchange(x_[row_of(step)].at[threadIdx.x], x_[partners[step]].at[threadIdx.x]);
        }
      }
      __syncthreads();
    }
  }

  __device__ void LoadTile(int top, int left, bool transposed) {
    const bool by_rows = systems_.by_rows != transposed;
    const Matrix<T> corner = (transposed ? systems_.factors[t_].Transposed() : systems_.factors[t_]).From(top, left);
    const int lines = SizeOfBand(by_rows ? top : left);
    const T* from = by_rows ? &corner(0, lane_) : &corner(lane_, 0);
    T* to = by_rows ? &tiles_[warp_].at[0][lane_] : &tiles_[warp_].at[lane_][0];
    const int64_t from_step = by_rows ? corner.row_stride : corner.col_stride;
    const int to_step = by_rows ? kWarpSize + 1 : 1;
    __syncwarp();
    if (lane_ < SizeOfBand(by_rows ? left : top)) {
#pragma unroll 8
      for (int line = 0; line < lines; ++line, from += from_step, to += to_step) {
        __pipeline_memcpy_async(to, from, sizeof(T));
      }
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
  }

  __device__ void SolveTriangle(bool lower) {
    const int bands = (n_ + kWarpSize - 1) / kWarpSize;
    const auto start_of = [&](int step) { return (lower ? step : bands - 1 - step) * kWarpSize; };
    const auto sums_of = [&](int warp) { return reinterpret_cast<Row*>(tiles_ + warp) + lane_; };
    const T* const entries = tiles_[warp_].at[lane_];
    const bool screens = screens_ && (systems_.mirrored ? lower : PassOf(lower) == Pass::kStored);
    for (int step = 0, solver = 0; step < bands; ++step, solver = solver + 1 == warps_ ? 0 : solver + 1) {
      const int top = start_of(step);
      Row sums{};
      for (int done = warp_; done <= step; done += warps_) {
        const int left = start_of(done);
        const int screened = (lower ? top : left) + lane_;
        const T pivot = screens && screened < n_ ? systems_.factors[t_](screened, screened) : T{};
        LoadTile(top, left, !lower && systems_.mirrored);
        if (screens && screened < n_) BoundSum(lower, pivot, screened, done == step ? lane_ : kWarpSize);
        if (done == step) break;  // The solver's last tile is on the diagonal.
#pragma unroll 4
        for (int k = 0; k < SizeOfBand(left); ++k) Eliminate(sums, entries[k], x_[left + k]);
      }
      __syncwarp();
      if (warp_ != solver) *sums_of(warp_) = sums;
      __syncthreads();
      if (warp_ == solver) {
        for (int other = 0; other < warps_; ++other) {
          const Row part = other == solver ? x_[min(top + lane_, n_ - 1)] : *sums_of(other);
#pragma unroll
          for (int c = 0; c < kColumns; ++c) sums.at[c] = sums.at[c] + part.at[c];
        }
        SolveBand(top, lower, entries, sums);
      }
      __syncthreads();
    }
  }

  // The bound of ScreenBand() in conditioning.cu, for the `terms` of pivot k that lie in this warp's tile. If the whole
  // sum is too large, then one tile has more than its share.
  __device__ void BoundSum(bool lower, T pivot, int k, int terms) {
    using R = RealOf<T>;
    const T* const first = lower ? &tiles_[warp_].at[lane_][0] : &tiles_[warp_].at[0][lane_];
    const int step = lower ? 1 : kWarpSize + 1;
    const auto size = [&](T entry) { return systems_.mirrored ? SquaredModulus(entry) : Magnitude(entry); };
    R sum = 0;
#pragma unroll 8
    for (int j = 0; j < terms; ++j) sum += size(first[j * step]);
    const int tiles = k / kWarpSize + 1;
    unscreened_ |= !(size(pivot) > ClearingFraction<R>(n_, kIsComplex<T>) * tiles * sum);
  }

  __device__ static void Eliminate(Row& row, T entry, Row solved) {
#pragma unroll
    for (int c = 0; c < kColumns; ++c) row.at[c] = SubtractProduct(row.at[c], entry, solved.at[c]);
  }

  __device__ void SolveBand(int top, bool lower, const T* entries, Row row) {
    const int size = SizeOfBand(top);
    const bool divides = PassOf(lower) == Pass::kStored;
    const T diagonal = divides && lane_ < size ? entries[lane_] : MakeScalar<T>(1);
    const T reciprocal = SafeRangeReciprocal(diagonal);
    const bool in_safe_range = __all_sync(kWholeWarp, IsInSafeRange<T>(SizeBits(diagonal)));
    const auto solve = [&](auto divide) {
#pragma unroll 2
      for (int step = 0; step < size; ++step) {
        const int k = lower ? step : size - 1 - step;
        Row solved;
#pragma unroll
        for (int c = 0; c < kColumns; ++c) solved.at[c] = Broadcast(divide(row.at[c]), k);
        if (lower ? lane_ > k : lane_ < k) Eliminate(row, entries[k], solved);
      }
#pragma unroll
      for (int c = 0; c < kColumns; ++c) row.at[c] = divide(row.at[c]);
    };
    if (!divides) {
      solve([](T value) { return value; });
    } else if (in_safe_range) {
      solve([&](T value) { return Quotient(value, diagonal, reciprocal); });
    } else {
      solve([&](T value) { return DivideRarely(value, diagonal); });
    }
    __syncwarp();
    if (lane_ >= size) return;
    x_[top + lane_] = row;
    flagged_ |= !in_safe_range || !IsFinite(row.at[0]);
  }

  __device__ int32_t Judge() {
    int32_t* const of_block = reinterpret_cast<int32_t*>(tiles_);
    if (threadIdx.x == 0) *of_block = kOk;
    __syncthreads();
    int32_t item_status = kOk;
    for (int line = warp_; line < n_; line += warps_) {
      for (int along = lane_; along < n_; along += kWarpSize) {
        const int i = systems_.by_rows ? line : along;
        const int j = systems_.by_rows ? along : line;
        if (systems_.passes.Reads(i, j) && (i >= j || !systems_.mirrored))
          item_status = max(item_status, JudgeFactorElement(systems_.factors[t_](i, j), i, j));
      }
    }
    atomicMax(of_block, item_status);
    __syncthreads();
    return InfoOf(*of_block);
  }

  const int lane_ = threadIdx.x % kWarpSize;
  const int warp_ = threadIdx.x / kWarpSize;
  const int warps_ = blockDim.x / kWarpSize;
  const Systems<T>& systems_;
  int64_t t_;
  int n_;
  Tile<T>* tiles_;
  Row* x_;
  bool flagged_ = false;
  bool screens_ = false;
  bool unscreened_ = false;
};

template <class T, int kColumns>
__global__ __launch_bounds__(kMaxWarps* kWarpSize)  //
    void BlockedSubstitutionKernel(const __grid_constant__ Systems<T> systems) {
  extern __shared__ uint4 shared[];
  const auto [t, block] = systems.blocks_per_item.Split(blockIdx.x);
  BlockedSubstitution<T, kColumns>(systems, t, shared).Run(int64_t{block} * kColumns);
}

template <class T, int kColumns>
cudaError_t Launch(cudaStream_t stream, int64_t count, Systems<T> systems) {
  static_assert(tuning::kLargestBlockedSubstitutionBytes + sizeof(Tile<T>) <= kSharedBytes);
  const int64_t n = systems.b.rows;
  systems.blocks_per_item = Divisor(DivideRoundingUp(systems.b.cols, kColumns));
  const int64_t blocks = count * systems.blocks_per_item.value();
  // Whole packs, since the compiler reads even the last unknowns as one.
  const int64_t x_bytes = DivideRoundingUp(n * sizeof(Unknowns<T, kColumns>), sizeof(Pack<T>)) * sizeof(Pack<T>);
  const int64_t useful_warps = std::min(DivideRoundingUp(n, 2 * kWarpSize), tuning::kSubstitutionWarps / blocks);
  const int64_t warps =
      std::clamp<int64_t>(std::min<int64_t>(useful_warps, (kSharedBytes - x_bytes) / sizeof(Tile<T>)), 1, kMaxWarps);
  const int64_t bytes = warps * sizeof(Tile<T>) + x_bytes;
  return LaunchKernel(BlockedSubstitutionKernel<T, kColumns>, blocks, warps * kWarpSize, bytes, stream, systems);
}

}  // namespace

cudaError_t LaunchBlockedSubstitution(cudaStream_t stream, const LinearSystems& given, Passes passes, bool mirrored) {
  return WithDeviceScalar(given.a.dtype, [&]<class T>() {
    const auto& [count, factors, b, x, info, pivots] = given;
    const Systems<T> systems{Divisor(1), passes, mirrored, !RunsDownColumns(factors), factors, b, x, pivots, info};
    const bool many_fit = b.rows * kManyColumns * sizeof(T) + sizeof(Tile<T>) <= kSharedBytes;
    return b.cols > 2 && many_fit ? Launch<T, kManyColumns>(stream, count, systems)
                                  : Launch<T, 1>(stream, count, systems);
  });
}

}  // namespace linalg::cuda
