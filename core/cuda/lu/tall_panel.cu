// Factors a panel of any height with one thread for each row, which stays in registers. The blocks of an item run
// together, and agree on each pivot through their mailboxes.
#include "core/cuda/common/mailbox.cuh"
#include "core/cuda/common/reciprocal.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/cuda/lu/launchers.h"

namespace linalg::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kBidsAtOnce = 2;
constexpr uint32_t kFirstRank = INT32_MAX;
static_assert(kPanelWidth == kWarpSize, "a lane carries one element of a row");

constexpr int BlocksPerProcessor(int64_t element_bytes) { return element_bytes == 16 ? 2 : 4; }

// A block's best row for one column. Odd and even columns have one each: a block posts for the column after next only
// once all have bid for the next, and so have done with this one.
template <class T>
struct alignas(128) Mailbox {
  Packet bid;
  Envelope<T> row[kPanelWidth];
};

template <class T>
struct alignas(16) Candidate {
  T row[kPanelWidth];
  Bid<T> bid;
};

// The best of the lanes' bids, and the `owner` that came with it.
template <class T>
__device__ Bid<T> BestWithOwner(Bid<T> bid, int& owner) {
  const Bid<T> best = bid.BestOfLanes();
  owner = Broadcast(owner, __ffs(__ballot_sync(kWholeWarp, bid.rank == best.rank)) - 1);
  return best;
}

// One warp enters its block's `best` bid, with an `element` of that row in each lane, and gets back those of the best
// of all blocks.
template <class T>
__device__ void ElectAmongBlocks(Mailbox<T>* mailboxes, uint32_t stamp, Bid<T>& best, T& element) {
  const int lane = threadIdx.x;
  const auto of_block = [&](int block) -> Mailbox<T>& { return mailboxes[2 * block + stamp % 2]; };
  if (lane == 0) Post(&of_block(blockIdx.x).bid, {{best.high, best.low, best.rank}, stamp});
  of_block(blockIdx.x).row[lane].Send(element, stamp);
  __syncwarp();

  const int last_block = gridDim.x - 1;
  best = {};
  int winner = 0;
#pragma unroll 1
  for (int first = 0; first <= last_block; first += kBidsAtOnce * kWarpSize) {
    const auto block_of = [&](int b) { return min(first + b * kWarpSize + lane, last_block); };
    const Packet* slots[kBidsAtOnce];
    Packet packets[kBidsAtOnce];
#pragma unroll
    for (int b = 0; b < kBidsAtOnce; ++b) slots[b] = &of_block(block_of(b)).bid;
    Collect(slots, stamp, packets);
#pragma unroll
    for (int b = 0; b < kBidsAtOnce; ++b) {
      if (const Bid<T> bid{packets[b].words[0], packets[b].words[1], packets[b].words[2]}; bid.Beats(best)) {
        best = bid;
        winner = block_of(b);
      }
    }
  }
  best = BestWithOwner(best, winner);
  element = of_block(winner).row[lane].Receive(stamp);
}

// One warp finds the pivot. Of its row, it keeps the `open_columns` that are still to be eliminated, and makes the
// rest 0.
template <class T>
__device__ void ElectPivot(const Candidate<T>* candidates, Mailbox<T>* mailboxes, uint32_t stamp, int open_columns,
                           Candidate<T>& pivot) {
  const int lane = threadIdx.x;
  int warp = lane % kWarps;
  Bid<T> best = BestWithOwner(candidates[warp].bid, warp);
  T element = candidates[warp].row[lane];
  if (gridDim.x > 1) ElectAmongBlocks(mailboxes, stamp, best, element);
  pivot.row[lane] = lane < open_columns ? element : T{};
  if (lane == 0) pivot.bid = best;
}

// Each step turns a row by one place, so that the column at hand is always row[0] and the loop need not be unrolled.
// Rows only change their `position`, and move once, at the end.
template <class T>
__global__ __launch_bounds__(kThreads, BlocksPerProcessor(sizeof(T))) void FactorPanelKernel(TallPanel panel,
                                                                                             int64_t first_item,
                                                                                             int32_t* pivots,
                                                                                             Mailbox<T>* mailboxes) {
  __shared__ Candidate<T> candidates[kWarps];
  __shared__ Candidate<T> pivot;
  const int64_t t = first_item + blockIdx.y;
  const MatrixBatch& lu = panel.lu;
  T* const corner = static_cast<T*>(lu.data) + t * lu.item_stride + panel.first * (lu.row_stride + 1);
  pivots += t * min(lu.rows, lu.cols) + panel.first;
  mailboxes += t * 2 * DivideRoundingUp(lu.rows, kThreads);

  const int origin = blockIdx.x * kThreads + threadIdx.x;
  const bool exists = origin < lu.rows - panel.first;
  int position = exists ? origin : -1;
  T row[kPanelWidth];
#pragma unroll
  for (int j = 0; j < kPanelWidth; ++j) row[j] = exists && j < panel.width ? corner[origin * lu.row_stride + j] : T{};

#pragma unroll 1
  for (int k = 0; k < panel.width; ++k) {
    const Bid<T> bid = position >= k ? Bid<T>::Of(row[0], kFirstRank - position) : Bid<T>{};
    const Bid<T> of_warp = bid.BestOfLanes();
    Candidate<T>& candidate = candidates[threadIdx.x / kWarpSize];
    if (threadIdx.x % kWarpSize == 0) candidate.bid = of_warp;
    if (position >= k && bid.rank == of_warp.rank) {
#pragma unroll
      for (int j = 0; j < kPanelWidth; ++j) candidate.row[j] = row[j];
    }
    __syncthreads();
    if (threadIdx.x < kWarpSize) ElectPivot(candidates, mailboxes, panel.first + k + 1, kPanelWidth - k, pivot);
    __syncthreads();

    const int partner = kFirstRank - pivot.bid.rank;
    position = position == partner ? k : position == k ? partner : position;
    if (position == k) pivots[k] = panel.first + partner + 1;
    const T multiplier = position > k ? row[0] * SafeRangeReciprocal(pivot.row[0]) : T{};
    const T finished = position > k ? multiplier : row[0];
#pragma unroll
    for (int j = 1; j < kPanelWidth; ++j) row[j - 1] = SubtractProduct(row[j], multiplier, pivot.row[j]);
    row[kPanelWidth - 1] = finished;
  }

  if (!exists) return;
  if (position < panel.width) panel.moves[t].origins[position] = origin;
  if (origin < panel.width) panel.moves[t].destinations[origin] = position;
  const int unturned = kPanelWidth - panel.width;
#pragma unroll
  for (int j = 0; j < kPanelWidth; ++j) {
    if (j >= unturned) corner[position * lu.row_stride + (j - unturned)] = row[j];
  }
}

}  // namespace

int64_t TallestPanel(DType dtype, int processors) {
  return int64_t{processors} * BlocksPerProcessor(SizeOf(dtype)) * kThreads;
}

int64_t MailboxBytes(DType dtype, int64_t rows) {
  static_assert(sizeof(Mailbox<float>) == sizeof(Mailbox<double>));
  return 2 * DivideRoundingUp(rows, kThreads) *
         (SizeOf(dtype) == 16 ? sizeof(Mailbox<Complex<double>>) : sizeof(Mailbox<double>));
}

cudaError_t LaunchFactorPanel(cudaStream_t stream, int processors, const TallPanel& panel, int32_t* pivots,
                              std::byte* mailboxes) {
  const int64_t blocks = DivideRoundingUp(panel.lu.rows - panel.first, kThreads);
  const int64_t items_at_once = TallestPanel(panel.lu.dtype, processors) / kThreads / blocks;
  return WithDeviceScalar(panel.lu.dtype, [&]<class T>() {
    for (int64_t first = 0; first < panel.count; first += items_at_once) {
      const dim3 grid(blocks, std::min(items_at_once, panel.count - first));
      RETURN_IF_CUDA_ERROR(LaunchTogether(/*cooperative=*/true, FactorPanelKernel<T>, grid, kThreads, 0, stream, panel,
                                          first, pivots, reinterpret_cast<Mailbox<T>*>(mailboxes)));
    }
    return cudaSuccess;
  });
}

}  // namespace linalg::cuda
