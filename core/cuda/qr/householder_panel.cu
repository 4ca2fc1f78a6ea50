// Householder QR of a panel in device memory. A lane takes a column, and a block a chunk of one item's rows.
//
// One pass over the rows applies a reflection and also sums the next column's products with all the others. Those to
// its right are what the next reflection needs, and those to its left make the Gram matrix. Blocks pass their sums on
// from one launch to the next; an item with a single block makes all its passes in one.
#include "core/cuda/common/warp.cuh"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/qr/launchers.h"
#include "core/cuda/qr/reflection.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

constexpr int kMostThreads = 512;
constexpr int kRowsAtOnce = 4;
constexpr int kMessagesAtOnce = 8;

int64_t MostChunks(int64_t count, int64_t rows) {
  const int64_t useful = std::min(tuning::kAmpleHouseholderBlocks / count, rows / tuning::kShortestHouseholderChunk);
  return std::clamp<int64_t>(useful, 1, tuning::kMostHouseholderChunks);
}

template <class T>
struct Panel {
  Batch<T> columns, top, gram;
  T* messages;
  int reflections;
  int lanes_per_row;
  int chunks;
  int64_t chunk_rows;
};

template <class T>
class PanelPass {
 public:
  __device__ explicit PanelPass(const Panel<T>& panel)
      : panel_(panel),
        t_(blockIdx.x / panel.chunks),
        chunk_(blockIdx.x % panel.chunks),
        j_(threadIdx.x & (panel.lanes_per_row - 1)),
        group_(threadIdx.x / panel.lanes_per_row),
        groups_(blockDim.x / panel.lanes_per_row),
        has_column_(j_ < panel.columns.cols) {}

  // Applies reflection `next` - 1 if there is one, and prepares for reflection `next`.
  __device__ void Run(int next) const {
    const int k = next - 1;
    const Matrix<T> columns = panel_.columns[t_];
    const int64_t begin = max(chunk_ * panel_.chunk_rows, int64_t{next});
    const int64_t end = min((chunk_ + 1) * panel_.chunk_rows, panel_.columns.rows);
    T values[kRowsAtOnce];
    const auto load = [&](int64_t top) {
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r) {
        const int64_t i = top + r * groups_ + group_;
        values[r] = has_column_ && i < end ? columns(i, j_) : T{};
      }
    };
    load(begin);  // They travel while the reflection is found.
    const T share = next > 0 ? FinishRow(k) : T{};
    T sum{};
    for (int64_t top = begin; top < end; load(top += kRowsAtOnce * groups_)) {
      T part{};  // Keeps the rounding of a long sum under the tolerance for rank.
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r) {
        const int64_t i = top + r * groups_ + group_;
        const T reflected = SubtractProduct(values[r], OfColumn(values[r], max(k, 0)), share);
        const bool changes = next > 0 && j_ > k && has_column_ && i < end;
        if (changes) columns(i, j_) = values[r] = reflected;
        const T leader = OfColumn(values[r], next);
        if (i > next) part = AddInnerProduct(part, leader, values[r]);
        if (i == next && i < end) MessageOf(next, panel_.chunks) = values[r];
      }
      sum = sum + part;
    }
    sum = SumOfGroups(sum);
    if (group_ == 0) MessageOf(next, chunk_) = sum;
  }

 private:
  // The sums of each chunk, and then the row that the reflection starts in. Passes take turns at two such sets.
  __device__ T& MessageOf(int reflection, int chunk) const {
    return panel_.messages[((t_ * 2 + reflection % 2) * (panel_.chunks + 1) + chunk) * kPanelWidth + j_];
  }

  __device__ T OfColumn(T value, int j) const { return Broadcast(value, threadIdx.x - j_ + j); }

  __device__ T SumOfGroups(T value) const {
    __shared__ T of_warps[kMostThreads / kWarpSize][kWarpSize];
    for (int distance = panel_.lanes_per_row; distance < kWarpSize; distance *= 2) {
      value = value + Broadcast(value, threadIdx.x ^ distance);
    }
    __syncthreads();
    of_warps[threadIdx.x / kWarpSize][threadIdx.x % kWarpSize] = value;
    __syncthreads();
    T sum{};
    for (int warp = 0; warp < blockDim.x / kWarpSize; ++warp) sum = sum + of_warps[warp][j_];
    return sum;
  }

  // Writes row k of the results, and returns how much of the reflection's vector this lane's column loses.
  __device__ T FinishRow(int k) const {
    const T entry = MessageOf(k, panel_.chunks);
    T sum{};
    if (panel_.chunks == 1) {
      sum = MessageOf(k, 0);
    } else {
      for (int first = group_; first < panel_.chunks; first += kMessagesAtOnce * groups_) {
        T parts[kMessagesAtOnce];
#pragma unroll
        for (int m = 0; m < kMessagesAtOnce; ++m) {
          parts[m] = first + m * groups_ < panel_.chunks ? MessageOf(k, first + m * groups_) : T{};
        }
#pragma unroll
        for (const T part : parts) sum = sum + part;
      }
      sum = SumOfGroups(sum);
    }
    const Reflection<T> reflection(OfColumn(entry, k), RealPartOf(OfColumn(sum, k)));
    const T product = AddInnerProduct(sum, reflection.head, entry);
    const T share = reflection.ShareOf(product);
    if (chunk_ == 0 && group_ == 0 && has_column_) {
      panel_.top[t_](k, j_) = j_ < k    ? T{}
                              : j_ == k ? reflection.diagonal
                                        : SubtractProduct(entry, reflection.head, share);
      if (j_ <= k) panel_.gram[t_](k, j_) = j_ < k ? product : MakeReal<T>(reflection.weight);
      if (j_ >= k) panel_.columns[t_](k, j_) = j_ == k ? reflection.head : T{};
    }
    return share;
  }

  const Panel<T>& panel_;
  int64_t t_;
  int chunk_, j_, group_, groups_;
  bool has_column_;
};

template <class T>
__global__ __launch_bounds__(kMostThreads) void HouseholderPanelKernel(const __grid_constant__ Panel<T> panel,
                                                                       int first, int last) {
  for (int next = first; next <= last; ++next) {
    PanelPass<T>(panel).Run(next);
    __syncthreads();
  }
}

}  // namespace

int64_t HouseholderMessageElements(int64_t count, int64_t rows) {
  return count * 2 * (MostChunks(count, rows) + 1) * kPanelWidth;
}

cudaError_t LaunchHouseholderPanel(cudaStream_t stream, int64_t count, const HouseholderPanel& given) {
  static_assert(tuning::kShortestHouseholderChunk > kPanelWidth, "the first chunk must hold the rows that it finishes");
  int lanes = 1;
  while (lanes < given.columns.cols) lanes *= 2;
  const int chunks = MostChunks(count, given.columns.rows);
  const int64_t chunk_rows = DivideRoundingUp(given.columns.rows, chunks);
  // Where the device is busy anyway, fewer warps spend less on each finding the reflection.
  const int64_t rows_each = count > 4 * tuning::kAmpleHouseholderBlocks ? 8 * kRowsAtOnce : kRowsAtOnce;
  const int most_threads = 2 * count * chunks > tuning::kAmpleHouseholderBlocks ? kMostThreads / 2 : kMostThreads;
  const int threads =
      std::min<int64_t>(DivideRoundingUp(chunk_rows * lanes, rows_each * kWarpSize) * kWarpSize, most_threads);
  return WithDeviceScalar(given.columns.dtype, [&]<class T>() {
    const Panel<T> panel{given.columns,     given.top, given.gram, static_cast<T*>(given.messages),
                         given.reflections, lanes,     chunks,     chunk_rows};
    const int at_once = chunks == 1 ? given.reflections + 1 : 1;
    for (int first = 0; first <= given.reflections; first += at_once) {
      HouseholderPanelKernel<<<count * chunks, threads, 0, stream>>>(panel, first, first + at_once - 1);
    }
    return cudaGetLastError();
  });
}

}  // namespace linalg::cuda
