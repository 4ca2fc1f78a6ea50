// How a warp adds up the rows of a segment, at the same cost however long they are and always in the same order.
//
// Each matrix entry of a segment has one slot for its product. Neighbouring lanes compute the products of neighbouring
// slots and pass them through shared memory, so that each lane can then add up a run of them. A row that crosses runs
// is completed by a scan.
#pragma once

#include <cstdint>

#include "core/cuda/common/lane_sums.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/cuda/sparse/launchers.h"

namespace linalg::cuda {

inline constexpr int kLaneSlots = kSegmentLength / kWarpSize;

// Copies of a short segment lie this many slots apart. They start new runs, so that each gives the bits it would alone.
__host__ __device__ constexpr int CopyPitch(int32_t positions) { return (positions + kLaneSlots - 1) & -kLaneSlots; }

// The value of the lane that is `distance` before this one, if there is such a lane.
template <class T>
__device__ T FromEarlierLane(T value, int distance) {
  return MapParts<T>(value, [=](RealOf<T> part) { return __shfl_up_sync(kWholeWarp, part, distance); });
}

template <class Sum>
struct SegmentBuffer {
  static constexpr int kBytes = SegmentBufferBytes(sizeof(Sum));

  __device__ Sum& Slot(uint32_t slot) { return at[slot + slot / (128 / sizeof(Sum))]; }

  Sum at[kBytes / sizeof(Sum)];
};

class Segment {
 public:
  struct Slot {
    int32_t copy;
    int32_t position;
  };

  // A pattern's only segment may be taken in several copies, for different items, while positions and rows fit one
  // segment. The pattern has entries.
  __device__ Segment(const CompressedRows& compressed, int32_t index, int copies = 1)
      : compressed_(compressed), copies_(copies) {
    const int2 begin = __ldg(reinterpret_cast<const int2*>(compressed.segments.cuts) + index);
    const int2 end = __ldg(reinterpret_cast<const int2*>(compressed.segments.cuts) + index + 1);
    const auto* const tails =
        reinterpret_cast<const uint8_t*>(compressed.segments.tails + index * Segments::kTailWords);
    first_position_ = begin.x;
    positions_ = end.x - begin.x;
    first_line_ = begin.y;
    line_count_ = end.y - begin.y;
    if (copies == 1) {
      tails_ = __ldg(tails + lane());
    } else {
      const int runs = CopyPitch(positions_) / kLaneSlots;
      tails_ = lane() < copies * runs ? tails[lane() % runs] : 0;
      leaves_nothing_ = lane() % runs == runs - 1;
      per_line_count_ = kOne / line_count_ + 1;
    }
    leaves_nothing_ |= tails_ >> (kLaneSlots - 1) != 0;
    continues_ = compressed.segments.long_rows > 0 && compressed.starts[first_line_] < first_position_;

    const uint32_t earlier_lanes = (1U << lane()) - 1;
#pragma unroll
    for (int bit = 0; 1 << bit <= kLaneSlots; ++bit) {
      const uint32_t have_bit = __ballot_sync(kWholeWarp, __popc(tails_) >> bit & 1);
      first_sum_ += __popc(have_bit & earlier_lanes) << bit;
      sums_ += __popc(have_bit) << bit;
    }
    has_one_long_sum_ = sums_ == 1 && positions_ > kSegmentLength / 2;
    const uint32_t have_tails = __ballot_sync(kWholeWarp, tails_ != 0);
    const bool carries = tails_ == 0 && have_tails >> lane() != 0;
    reach_ = carries ? lane() - (kWarpSize - 1 - __clz((have_tails & earlier_lanes) | 1)) : 0;
    longest_reach_ = Largest(reach_);
  }

  // This lane's e-th. One that is not in use repeats a position, and its term is ignored.
  __device__ Slot SlotAt(int e) const {
    const int slot = e * kWarpSize + lane();
    const int copy = copies_ == 1 ? 0 : min(slot / CopyPitch(positions_), copies_ - 1);
    return {copy, max(first_position_ + min(slot - copy * CopyPitch(positions_), positions_ - 1), 0)};
  }

  // Calls f(e) for at least those in use. CompressedRows of just over half a segment leave the last few empty.
  template <class F>
  __device__ void ForSlotsInUse(F f) const {
    constexpr int kUsualSlots = kLaneSlots / 2 + 1;
#pragma unroll
    for (int e = 0; e < kUsualSlots; ++e) f(e);
    if (copies_ * CopyPitch(positions_) <= kUsualSlots * kWarpSize) return;
#pragma unroll
    for (int e = kUsualSlots; e < kLaneSlots; ++e) f(e);
  }

  // Takes term_of(e) for this lane's slots, and returns what AddUp() needs besides the buffer.
  template <class Sum, class TermOf>
  __device__ Sum Put(SegmentBuffer<Sum>& buffer, TermOf term_of) const {
    Sum kept{};
    if (has_one_long_sum_) {
      ForSlotsInUse([&](int e) {
        if (e < kLaneSlots / 2 || e * kWarpSize + lane() < positions_) kept = kept + term_of(e);
      });
    } else {
      ForSlotsInUse([&](int e) { buffer.Slot(e * kWarpSize + lane()) = term_of(e); });
    }
    return kept;
  }

  // Calls store(copy, row, sum) for the rows that lie wholly in the segment, and store_piece(sum) if it has a piece of
  // a long one.
  template <class Sum, class Store, class StorePiece>
  __device__ void AddUp(SegmentBuffer<Sum>& buffer, Sum kept, Store store, StorePiece store_piece) const {
    if (has_one_long_sum_) {
      kept = SumOverWarp(kept);
      if (lane() == 0) buffer.at[0] = kept;
    } else {
      SumLines(buffer);
    }
    __syncwarp();
    const int all_lines = copies_ * line_count_;
    const auto copy_of = [&](int n) -> int { return n * per_line_count_ / kOne; };
    const auto outer_of = [&](int n) { return first_line_ + (n - copy_of(n) * line_count_); };
    if (sums_ == all_lines && !continues_) {
#pragma unroll 1
      for (int n = lane(); n < all_lines; n += kWarpSize) store(copy_of(n), outer_of(n), buffer.at[n]);
    } else {
      if ((line_count_ == 0 || continues_) && lane() == 0) store_piece(buffer.at[0]);
      int earlier_sums = 0;
#pragma unroll 1
      for (int n = lane(); n - lane() < all_lines; n += kWarpSize) {
        // Empty rows have no sums.
        const bool filled = n < all_lines && compressed_.starts[outer_of(n) + 1] > compressed_.starts[outer_of(n)];
        const uint32_t filled_lanes = __ballot_sync(kWholeWarp, filled);
        const int rank = earlier_sums + __popc(filled_lanes & ((1U << lane()) - 1));
        earlier_sums += __popc(filled_lanes);
        if (n < all_lines && !(continues_ && n == 0)) store(copy_of(n), outer_of(n), filled ? buffer.at[rank] : Sum{});
      }
    }
    __syncwarp();
  }

 private:
  static constexpr uint32_t kOne = kSegmentLength * kSegmentLength;  // In fixed point, exact for quotients of slots.

  __device__ static int lane() { return threadIdx.x % kWarpSize; }

  // Replaces the terms with a sum for each tail.
  template <class Sum>
  __device__ void SumLines(SegmentBuffer<Sum>& buffer) const {
    __syncwarp();
    Sum terms[kLaneSlots];
    const Sum* const run = &buffer.Slot(lane() * kLaneSlots);
#pragma unroll
    for (int e = 0; e < kLaneSlots; ++e) terms[e] = run[e];
    __syncwarp();
    Sum* next = buffer.at + first_sum_;
#pragma unroll
    for (int e = 0; e < kLaneSlots; ++e) {
      if (e > 0 && (tails_ >> (e - 1) & 1) == 0) terms[e] = terms[e] + terms[e - 1];
      if (tails_ >> e & 1) *next++ = terms[e];
    }
    Sum rest = leaves_nothing_ ? Sum{} : terms[kLaneSlots - 1];
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      if (distance > longest_reach_) break;
      const Sum earlier = FromEarlierLane(rest, distance);
      if (distance <= reach_) rest = rest + earlier;
    }
    Sum carried = FromEarlierLane(rest, 1);
    if (lane() == 0) carried = {};
    if (tails_ != 0) buffer.at[first_sum_] = buffer.at[first_sum_] + carried;
  }

  const CompressedRows& compressed_;
  int copies_;
  int32_t first_position_, positions_, first_line_, line_count_;
  uint32_t per_line_count_ = 0;
  bool leaves_nothing_ = false;  // This lane's run ends with a row, or with a copy.
  bool continues_;               // Its first row began in an earlier segment.
  uint32_t tails_;               // Of this lane's run.
  int first_sum_ = 0;
  int sums_ = 0;
  bool has_one_long_sum_;  // Then its terms need not pass through shared memory.
  int reach_;              // How many earlier lanes have terms of the row that goes on past this one's run.
  int longest_reach_;
};

// A warp adds up the pieces of a long row, from the piece sums of all segments, and one lane calls store(row, sum).
template <class Sum, class Store>
__device__ void AddUpLongRow(const CompressedRows& compressed, int32_t which, const Sum* piece_sums, Store store) {
  const int lane = threadIdx.x % kWarpSize;
  const int32_t last = compressed.segments.long_ends[which];
  const int32_t outer = compressed.segments.cuts[2 * last + 1];
  const int32_t pieces = DivideRoundingUp(compressed.starts[outer + 1] - compressed.starts[outer], kSegmentLength);
  Sum sum{};
#pragma unroll 8
  for (int32_t piece = lane; piece < pieces; piece += kWarpSize) sum = sum + piece_sums[last - piece];
  sum = SumOverWarp(sum);
  if (lane == 0) store(outer, sum);
}

}  // namespace linalg::cuda
