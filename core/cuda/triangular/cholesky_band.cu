// A band of columns of a Cholesky factor, in tiles of 32 x 32. A block takes one row of tiles from left to right, and
// waits where it needs a row above. Rows are handed out from the top as blocks start, so whichever it waits for is
// already running. A thread holds a few neighbouring entries of a tile: a lane has a row, and a warp a group of
// columns.
#include "core/cuda/common/root.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/triangular/launchers.h"
#include "core/cuda/triangular/panel_square.cuh"
#include "core/ops/info.h"

namespace linalg::cuda {
namespace {

constexpr int kSide = kPanelWidth;
constexpr int kWarps = 4;
constexpr int kGroup = kSide / kWarps;
constexpr int kThreads = kWarps * kWarpSize;
static_assert(kSide == kWarpSize);

template <class T>
inline constexpr int kBlocksPerProcessor = sizeof(T) == 16  ? 3
                                           : sizeof(T) == 8 ? 5
                                                            : 8;

template <class T>
struct Band {
  Divisor count;
  int first, end, tiles;  // Counted in tiles.
  bool a_by_rows, l_by_rows;
  Batch<T> a, l;
  int32_t* info;
  int32_t* progress;  // For each row of tiles, how many are finished.
  uint32_t* tickets;
};

template <class T>
struct Part {
  T at[kGroup];
};

template <class R>
__device__ __noinline__ Root<R> RootRarely(R pivot) {
  return Root<R>::Of(pivot);
}

template <class T>
class RowOfTiles {
 public:
  using R = RealOf<T>;

  __device__ RowOfTiles(const Band<T>& band, int64_t t, int row, PanelSquare<T>& own, PanelSquare<T>& other)
      : band_(band),
        t_(t),
        row_(row),
        size_(min(band.l.rows - row * kSide, int64_t{kSide})),
        own_(own),
        other_(other) {}

  __device__ void Run() {
    const bool has_diagonal = row_ < band_.end;
    Part<T> diagonal;
    if (has_diagonal) diagonal = Start(row_);
#pragma unroll 1
    for (int column = band_.first; column < min(row_, band_.end); ++column) {
      FinishTile(column);
      if (!has_diagonal) continue;
      Subtract<kSide>(diagonal, own_, 0);
      Announce(column);
    }
    if (!has_diagonal) return;
    FinishDiagonal(diagonal);
    Announce(row_);
  }

 private:
  // Calls f(r, i, j) for this thread's entries of a tile, with neighbouring lanes on neighbours in memory.
  template <class F>
  __device__ void ForEachEntry(bool by_rows, F f) const {
#pragma unroll
    for (int r = 0; r < kGroup; ++r) {
      const int line = warp_ * kGroup + r;
      f(r, by_rows ? line : lane_, by_rows ? lane_ : line);
    }
  }

  __device__ static Matrix<T> TileOf(Matrix<T> matrix, int row, int column) {
    return matrix.From(row * kSide, column * kSide);
  }

  // Entries outside the lower triangle or the matrix are not read.
  __device__ Part<T> Fetch(const Batch<T>& batch, bool by_rows, int row, int column) const {
    const Matrix<T> tile = TileOf(batch[t_], row, column);
    const int rows = row == row_ ? size_ : kSide;
    Part<T> part;
    ForEachEntry(by_rows,
                 [&](int r, int i, int j) { part.at[r] = i < rows && (row > column || i >= j) ? tile(i, j) : T{}; });
    return part;
  }

  __device__ Part<T> FetchFactor(int row, int column) const { return Fetch(band_.l, band_.l_by_rows, row, column); }

  __device__ void Stage(const Part<T>& fetched, bool by_rows, PanelSquare<T>& tile) const {
    ForEachEntry(by_rows, [&](int r, int i, int j) { tile(i, j) = fetched.at[r]; });
  }

  // A tile of the matrix, less what the earlier bands owe it.
  __device__ Part<T> Start(int column) const {
    Part<T> given = Fetch(band_.a, band_.a_by_rows, row_, column);
    const Part<T> owed = band_.first > 0 ? FetchFactor(row_, column) : Part<T>{};
    bool finite = true;
    ForEachEntry(band_.a_by_rows, [&](int r, int i, int j) {
      T& entry = given.at[r];
      entry = row_ == column && i == j ? MakeReal<T>(RealPartOf(entry)) : ConjugateIf(band_.a.conjugate, entry);
      finite &= IsFinite(entry);
    });
    if (!finite) atomicExch(band_.info + t_, kInfoNotFinite);
    __syncthreads();
    Stage(given, band_.a_by_rows, own_);
    if (band_.first > 0) Stage(owed, band_.l_by_rows, other_);
    __syncthreads();
    Part<T> part;
#pragma unroll
    for (int c = 0; c < kGroup; ++c) {
      part.at[c] = own_(lane_, warp_ * kGroup + c);
      if (band_.first > 0) part.at[c] = part.at[c] + other_(lane_, warp_ * kGroup + c);
    }
    return part;
  }

  // Takes from `part` the product of some columns of this row's tile with the adjoint of the same in `factor`.
  template <int kColumns>
  __device__ void Subtract(Part<T>& part, const PanelSquare<T>& factor, int first) const {
    constexpr int kWidth = Pack<T>::kWidth;
#pragma unroll 4
    for (int k = first; k < first + kColumns; ++k) {
      const T entry = own_(lane_, k);
#pragma unroll
      for (int p = 0; p < kGroup / kWidth; ++p) {
        const Pack<T> entries = factor.columns[k][warp_ * (kGroup / kWidth) + p];
#pragma unroll
        for (int w = 0; w < kWidth; ++w) {
          T& sum = part.at[p * kWidth + w];
          sum = SubtractProduct(sum, entry, ConjugateIf(true, entries.at[w]));
        }
      }
    }
  }

  // The warps take turns: each makes its columns final by `finish`, and the later ones then subtract them.
  template <class F>
  __device__ void FinishInTurn(Part<T>& part, const PanelSquare<T>& triangle, int columns, F finish) const {
#pragma unroll 1
    for (int turn = 0; turn * kGroup < columns; ++turn) {
      if (warp_ == turn) {
        finish();
#pragma unroll
        for (int c = 0; c < kGroup; ++c) own_(lane_, warp_ * kGroup + c) = part.at[c];
      }
      __syncthreads();
      if (warp_ > turn && warp_ * kGroup < columns) Subtract<kGroup>(part, triangle, turn * kGroup);
    }
  }

  // Leaves it in own_.
  __device__ void FinishTile(int column) const {
    Part<T> part = Start(column);
    int32_t seen = 0;
#pragma unroll 1
    for (int k = band_.first; k < column; ++k) {
      const Part<T> left = FetchFactor(row_, k);
      Await(column, k + 1, seen);
      Stage(FetchFactor(column, k), band_.l_by_rows, other_);
      Stage(left, band_.l_by_rows, own_);
      __syncthreads();
      Subtract<kSide>(part, other_, 0);
    }
    Await(column, column + 1, seen);
    Stage(FetchFactor(column, column), band_.l_by_rows, other_);
    __syncthreads();
    const R reciprocal = 1 / RealPartOf(other_(lane_, lane_));
    FinishInTurn(part, other_, kSide, [&] {
      const int first = warp_ * kGroup;
#pragma unroll
      for (int k = 0; k < kGroup; ++k) {
        part.at[k] = TimesReal(part.at[k], Broadcast(reciprocal, first + k));
#pragma unroll
        for (int c = k + 1; c < kGroup; ++c) {
          part.at[c] = SubtractProduct(part.at[c], part.at[k], ConjugateIf(true, other_(first + c, first + k)));
        }
      }
    });
    Store(column);
    const Matrix<T> above = TileOf(band_.l[t_], column, row_);
    ForEachEntry(band_.l_by_rows, [&](int /*r*/, int i, int j) {
      if (j < size_) above(i, j) = T{};
    });
  }

  // Every lane finds the next pivot for itself, so that no exchange lies between one root and the next.
  __device__ void FinishDiagonal(Part<T>& part) const {
    FinishInTurn(part, own_, size_, [&] {
      const int first = warp_ * kGroup;
      int32_t failure = 0;
      R pivot = Broadcast(RealPartOf(part.at[0]), first);
#pragma unroll
      for (int k = 0; k < kGroup; ++k) {
        Part<T> below;
#pragma unroll
        for (int c = k + 1; c < kGroup; ++c) below.at[c] = Broadcast(part.at[k], first + c);
        const int next = min(k + 1, kGroup - 1);
        const R next_diagonal = Broadcast(RealPartOf(part.at[next]), first + next);
        if (first + k >= size_) pivot = 1;
        Root<R> root = Root<R>::OfEasy(pivot);
        if (!Root<R>::IsEasy(pivot)) {
          root = RootRarely(pivot);
          if (!(pivot > 0) && failure == 0) failure = row_ * kSide + first + k + 1;
        }
        part.at[k] = root.Entry(part.at[k], lane_ == first + k);
#pragma unroll
        for (int c = k + 1; c < kGroup; ++c) {
          const T entry = TimesReal(below.at[c], root.reciprocal);
          if (c == next)
            pivot = RealPartOf(SubtractProduct(MakeReal<T>(next_diagonal), entry, ConjugateIf(true, entry)));
          part.at[c] = SubtractProduct(part.at[c], part.at[k], ConjugateIf(true, entry));
        }
      }
      if (failure != 0 && lane_ == 0) atomicCAS(band_.info + t_, 0, failure);
    });
    Store(row_);
  }

  __device__ void Store(int column) const {
    const Matrix<T> tile = TileOf(band_.l[t_], row_, column);
    ForEachEntry(band_.l_by_rows, [&](int /*r*/, int i, int j) {
      if (i < size_ && (row_ > column || j < size_)) tile(i, j) = row_ > column || i >= j ? own_(i, j) : T{};
    });
  }

  // Also a barrier. The warp whose turn comes last has time to wait for the stores.
  __device__ void Announce(int column) const {
    __syncthreads();
    if (threadIdx.x == kThreads - 1 && row_ + 1 < band_.tiles) {
      __nv_atomic_store_n(ProgressOf(row_), column + 1, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_DEVICE);
    }
  }

  // Also a barrier.
  __device__ void Await(int row, int32_t tiles, int32_t& seen) const {
    while (threadIdx.x == 0 && seen < tiles) {
      seen = __nv_atomic_load_n(ProgressOf(row), __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_DEVICE);
    }
    __syncthreads();
  }

  __device__ int32_t* ProgressOf(int row) const { return band_.progress + t_ * band_.tiles + row; }

  const int lane_ = threadIdx.x % kWarpSize;
  const int warp_ = Broadcast(threadIdx.x / kWarpSize, 0);  // Which tells the compiler that all lanes agree.
  const Band<T>& band_;
  int64_t t_;
  int row_, size_;
  PanelSquare<T>& own_;
  PanelSquare<T>& other_;
};

template <class T>
__global__ __launch_bounds__(kThreads, kBlocksPerProcessor<T>)  //
    void CholeskyBandKernel(const __grid_constant__ Band<T> band) {
  __shared__ PanelSquare<T> own, other;
  __shared__ uint32_t ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(band.tickets, 1);
  __syncthreads();
  const auto [row, t] = band.count.Split(ticket);
  RowOfTiles<T>(band, t, band.first + row, own, other).Run();
}

}  // namespace

int64_t CholeskyLedgerEntries(int64_t count, int64_t n) { return count + (count + 1) * DivideRoundingUp(n, kSide); }

cudaError_t LaunchCholeskyBand(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& l,
                               int64_t first, int64_t end, int32_t* ledger) {
  const auto tiles_in = [](int64_t columns) { return static_cast<int>(DivideRoundingUp(columns, kSide)); };
  const int tiles = tiles_in(a.rows);
  int32_t* const progress = ledger + count;
  auto* const tickets = reinterpret_cast<uint32_t*>(progress + count * tiles + tiles_in(first));
  return WithDeviceScalar(a.dtype, [&]<class T>() {
    const Band<T> band{
        Divisor(count), tiles_in(first), tiles_in(end), tiles, !RunsDownColumns(a), !RunsDownColumns(l), a, l,
        ledger,         progress,        tickets};
    return LaunchKernel(CholeskyBandKernel<T>, count * (tiles - band.first), kThreads, 0, stream, band);
  });
}

}  // namespace linalg::cuda
