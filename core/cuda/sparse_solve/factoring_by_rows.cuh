// ILU(0) and IC(0) of rows that are long enough to keep a warp busy. It holds a row in shared memory and, for each
// entry (i, k) of L in turn, subtracts a multiple of row k of U, or of L^H. Rows wait for one another as a dataflow's
// sums do.
#pragma once

#include <cstdint>

#include "core/cuda/sparse_solve/incomplete_factors.cuh"

namespace linalg::cuda {

template <class T>
struct RowBuffer {
  static_assert(RowBufferBytes(sizeof(T)) <= SegmentBufferBytes(kIsComplex<T> ? 16 : 8));

  T rest[kLongestFactoredRow];  // What is left of each entry.
  int32_t columns[kLongestFactoredRow];
};

// One warp's part.
template <class T, bool kNearby>
class FactoringByRows {
 public:
  __device__ FactoringByRows(const BlockGroups& block_groups, IncompleteFactors<T>& work, RowBuffer<T>& buffer)
      : patience_(block_groups),
        work_(work),
        rows_(work.pattern.by_row),
        uppers_(work.pattern.RowsOf(work.cholesky)),
        rest_(buffer.rest),
        columns_(buffer.columns) {}

  // Returns false if the caller has given up.
  __device__ bool Factor(int32_t row) {
    row_ = row;
    begin_ = rows_.starts[row];
    const int32_t split = rows_.splits[row];
    const int32_t end = rows_.starts[row + 1];
    const int32_t past_diagonal = rows_.PastDiagonal(row);
    length_ = (work_.cholesky ? past_diagonal : end) - begin_;
    for (int n = LaneIndex(); n < length_; n += kWarpSize) {
      columns_[n] = rows_.indices[begin_ + n];
      rest_[n] = work_.matrix[begin_ + n];
    }
    __syncwarp();
    for (int first = 0; first < split - begin_; first += kWarpSize) {
      if (!Eliminate(first, min(split - begin_ - first, kWarpSize))) return false;
    }
    for (int n = split - begin_ + LaneIndex(); n < end - begin_; n += kWarpSize) {
      T factor = {};
      if (n < length_) factor = rest_[n];
      if (n < past_diagonal - begin_) factor = work_.JudgePivot(row, factor);
      work_.Finish(begin_ + n, factor, kNearby);
    }
    __syncwarp();
    patience_.CountRound();
    return !patience_.IsAtAnEnd();
  }

 private:
  using Operand = typename IncompleteFactors<T>::Operand;

  __device__ void Refresh(Operand& operand) const {
    if (IsPending(operand.value)) operand.value = LoadPublished<kNearby>(work_.factors + operand.where);
  }

  // `count` of the row's entries from `first`, all in L. Each lane looks up the row of U for one of them.
  __device__ bool Eliminate(int first, int count) {
    const int32_t k = columns_[first + min(LaneIndex(), count - 1)];
    const int32_t begins = uppers_.PastDiagonal(k);
    const int32_t ends = uppers_.starts[k + 1];
    Operand pivots = work_.PivotOf(k);
    Refresh(pivots);
#pragma unroll 1
    for (int step = 0; step < count; ++step) {
      const int n = first + step;
      const int32_t end = Broadcast(ends, step);
      int32_t begin = Broadcast(begins, step);
      Operand pivot{Broadcast(pivots.value, step), Broadcast(pivots.where, step)};
      Update update = FindUpdate(n, begin, end);
      // In IC(0), waiting for the rest of the column before publishing would make a chain of all its rows.
      if (!Await(pivot, /*meanwhile=*/update.upper)) return false;
      const T multiplier = Divide(rest_[n], pivot.value);
      if (LaneIndex() == 0) work_.Finish(begin_ + n, multiplier, kNearby);
      while (true) {
        if (!Await(update.upper, /*meanwhile=*/pivot)) return false;
        if (update.target != kNoIndex) {
          const T upper = ConjugateIf(work_.cholesky, update.is_own ? multiplier : update.upper.value);
          rest_[update.target] = SubtractProduct(rest_[update.target], multiplier, upper);
        }
        if (end - begin <= kWarpSize) break;
        update = FindUpdate(n, begin += kWarpSize, end);
      }
      __syncwarp();
    }
    return true;
  }

  // Of one entry of the row, by one entry of U.
  struct Update {
    int target;  // Or kNoIndex.
    Operand upper;
    bool is_own;  // That is the multiplier itself, as for the diagonal of L L^H.
  };

  // For this lane's position from `begin`, and a target past the row's n-th entry.
  __device__ Update FindUpdate(int n, int32_t begin, int32_t end) const {
    Update update = {kNoIndex, Operand::Known({}), false};
    if (LaneIndex() >= end - begin) return update;
    const int32_t column = __ldg(uppers_.indices + begin + LaneIndex());
    update.upper = Operand::At(uppers_.EntryAt(begin + LaneIndex()));
    // A row of U lies together, so reading it on the chance is cheap.
    if (!work_.cholesky) Refresh(update.upper);
    int target = n;
#pragma unroll 1
    for (int span = length_ - n; span > 1; span -= span / 2) {
      if (columns_[target + span / 2] <= column) target += span / 2;
    }
    if (columns_[target] == column) update.target = target;
    update.is_own = work_.cholesky && column == row_;
    // Only the rows that this one has entries for are sure to come before it.
    if (update.target == kNoIndex || update.is_own) update.upper.value = {};
    return update;
  }

  // Many warps wait for the same few rows of the cache. If all read them without a pause, they can halve the speed.
  __device__ bool Await(Operand& needed, Operand& meanwhile) {
    constexpr int kEagerRounds = 2;
    constexpr int kPauseNanoseconds = 200;
    for (uint32_t round = 0; __any_sync(kWholeWarp, IsPending(needed.value)); ++round) {
      if (round >= kEagerRounds) __nanosleep(kPauseNanoseconds);
      Refresh(needed);
      if (round == 0) Refresh(meanwhile);
      if (patience_.CountRound() && patience_.IsAtAnEnd()) return false;
    }
    return true;
  }

  Patience patience_;
  IncompleteFactors<T>& work_;
  const CompressedRows& rows_;
  const CompressedRows& uppers_;  // Past their diagonals, the rows of U or the columns of L.
  T* rest_;
  int32_t* columns_;
  int32_t row_ = 0;
  int32_t begin_ = 0;
  int length_ = 0;  // Of the part that is read.
};

}  // namespace linalg::cuda
