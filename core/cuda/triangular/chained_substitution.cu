// Forward substitution with a few large triangles and single columns. A block takes a segment of rows, and subtracts
// the earlier unknowns as the blocks before it publish them. Segments are handed out from the top as blocks start, so
// whichever it waits for is already running.
#include "core/cuda/common/pending.cuh"
#include "core/cuda/common/reciprocal.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/cuda/triangular/launchers.h"

namespace linalg::cuda {
namespace {

constexpr int kLanesPerRow = 4;
// A block that is not next in line looks less often, which keeps the way clear for the one that is.
constexpr int kPauseNanosecondsPerSegment = 128;
constexpr int kLongestPauseNanoseconds = 1024;

template <class T>
inline constexpr int kSegmentRows = sizeof(T) == 16 ? 32 : 64;

template <class T>
struct Chains {
  Divisor systems, columns;
  bool unit_diagonal;
  Batch<T> l, x;
  T* published;
  uint32_t* tickets;  // It starts at -1, as all the bytes of `published` do.
};

template <class T>
class Segment {
 public:
  static constexpr int kRows = kSegmentRows<T>;

  struct Shared {
    T diagonal[kRows][kRows + 1];  // By columns.
    T known[2][kRows];
    T rest[kRows];
  };

  __device__ Segment(const Chains<T>& chains, uint32_t system, int number, Shared& shared)
      : chains_(chains),
        l_(chains.l[chains.columns.Split(system).quotient]),
        x_(chains.x[chains.columns.Split(system).quotient].From(0, chains.columns.Split(system).remainder)),
        published_(chains.published + system * chains.l.rows),
        number_(number),
        top_(number * kRows),
        size_(min(chains.l.rows - top_, int64_t{kRows})),
        shared_(shared) {}

  __device__ void Run() {
    LoadDiagonal();
    T sum = part_ == 0 && i_ < size_ ? x_(top_ + i_, 0) : T{};
    for (int earlier = 0; earlier < number_; ++earlier) sum = Subtracted(sum, earlier);
#pragma unroll
    for (int distance = 1; distance < kLanesPerRow; distance *= 2) sum = sum + Broadcast(sum, threadIdx.x ^ distance);
    if (part_ == 0) shared_.rest[i_] = sum;
    __syncthreads();
    if (threadIdx.x < kWarpSize) SolveDiagonal();
  }

 private:
  static constexpr int kEntries = kRows / kLanesPerRow;
  static constexpr int kBands = kRows / kWarpSize;

  __device__ int ColumnOf(int entry) const { return entry * kLanesPerRow + part_; }

  __device__ void LoadDiagonal() const {
#pragma unroll
    for (int e = 0; e < kEntries; ++e) {
      const int j = ColumnOf(e);
      const bool stored = i_ < size_ && (j < i_ || (j == i_ && !chains_.unit_diagonal));
      shared_.diagonal[j][i_] =
          stored ? ConjugateIf(chains_.l.conjugate, l_(top_ + i_, top_ + j)) : MakeReal<T>(j == i_ ? 1 : 0);
    }
  }

  __device__ T Subtracted(T sum, int earlier) const {
    const int left = earlier * kRows;
    T entries[kEntries];
#pragma unroll
    for (int e = 0; e < kEntries; ++e) entries[e] = l_(top_ + min(i_, size_ - 1), left + ColumnOf(e));
    T* const known = shared_.known[earlier % 2];
    if (threadIdx.x < kRows) {
      const int pause = min((number_ - earlier - 1) * kPauseNanosecondsPerSegment, kLongestPauseNanoseconds);
      T value;
      while (IsPending(value = LoadPublished<false>(published_ + left + threadIdx.x))) {
        if (pause > 0) __nanosleep(pause);
      }
      known[threadIdx.x] = value;
    }
    __syncthreads();
    T part{};
#pragma unroll
    for (int e = 0; e < kEntries; ++e) {
      part = SubtractProduct(part, ConjugateIf(chains_.l.conjugate, entries[e]), known[ColumnOf(e)]);
    }
    return sum + part;
  }

  // A lane has a row in each band of 32.
  __device__ void SolveDiagonal() const {
    const int lane = threadIdx.x;
    T rest[kBands];
    T pivots[kBands];
    T reciprocals[kBands];
#pragma unroll
    for (int b = 0; b < kBands; ++b) {
      const int i = b * kWarpSize + lane;
      rest[b] = shared_.rest[i];
      pivots[b] = shared_.diagonal[i][i];
      reciprocals[b] = SafeRangeReciprocal(pivots[b]);
    }
#pragma unroll
    for (int b = 0; b < kBands; ++b) {
      const auto unknown = [&] { return FiniteQuotient(rest[b], pivots[b], reciprocals[b]); };
#pragma unroll 8
      for (int k = 0; k < kWarpSize; ++k) {
        const T solved = Broadcast(unknown(), k);
#pragma unroll
        for (int later = b; later < kBands; ++later) {
          const T updated =
              SubtractProduct(rest[later], shared_.diagonal[b * kWarpSize + k][later * kWarpSize + lane], solved);
          rest[later] = later > b || lane > k ? updated : rest[later];
        }
      }
      if (const int i = b * kWarpSize + lane; i < size_) {
        Publish(published_ + top_ + i, unknown(), /*nearby=*/false);
        x_(top_ + i, 0) = unknown();
      }
    }
  }

  const int i_ = threadIdx.x / kLanesPerRow;
  const int part_ = threadIdx.x % kLanesPerRow;
  const Chains<T>& chains_;
  Matrix<T> l_, x_;
  T* published_;
  int number_, top_, size_;
  Shared& shared_;
};

template <class T>
__global__ __launch_bounds__(kSegmentRows<T>* kLanesPerRow)  //
    void ChainedSubstitutionKernel(const __grid_constant__ Chains<T> chains) {
  __shared__ typename Segment<T>::Shared shared;
  __shared__ uint32_t ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(chains.tickets, 1) + 1;
  __syncthreads();
  const auto [number, system] = chains.systems.Split(ticket);
  Segment<T>(chains, system, number, shared).Run();
}

}  // namespace

int64_t ChainBytes(int64_t count, const MatrixBatch& x) { return (count * x.cols * x.rows + 1) * SizeOf(x.dtype); }

cudaError_t LaunchChainedSubstitution(cudaStream_t stream, int64_t count, const MatrixBatch& l, bool unit_diagonal,
                                      const MatrixBatch& x, void* chains) {
  RETURN_IF_CUDA_ERROR(cudaMemsetAsync(chains, 0xff, ChainBytes(count, x), stream));
  return WithDeviceScalar(x.dtype, [&]<class T>() {
    const int64_t systems = count * x.cols;
    T* const published = static_cast<T*>(chains);
    auto* const tickets = reinterpret_cast<uint32_t*>(published + systems * x.rows);
    const int64_t blocks = systems * DivideRoundingUp(x.rows, kSegmentRows<T>);
    return LaunchKernel(ChainedSubstitutionKernel<T>, blocks, kSegmentRows<T> * kLanesPerRow, 0, stream,
                        {Divisor(systems), Divisor(x.cols), unit_diagonal, l, x, published, tickets});
  });
}

}  // namespace linalg::cuda
