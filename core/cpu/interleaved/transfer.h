// Between a batch of any strides and its items in SIMD lanes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cpu/interleaved/matrix.h"
#include "core/cpu/matrix.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types. There are from 1 to kLanes items, none of them empty.
template <class T>
struct Interleaving {
  // Conjugates if the batch asks for it. Spare lanes repeat the last item, so that they meet nothing slow.
  static void Load(const MatrixBatch& batch, Interval items, InterleavedMatrix<T> to);

  // Spare lanes must still equal the last item.
  static void Store(InterleavedMatrix<T> from, const MatrixBatch& batch, Interval items);
};

// Fetches a group of items a portion at a time, so that memory works while others are computed.
template <class T>
class Prefetcher {
 public:
  // Does nothing unless the items lie nearly back to back, and are too large for the processor to foresee.
  Prefetcher(const MatrixBatch& batch, int64_t portions) : first_(batch.item<const T>(0)) {
    const int64_t size = batch.rows * batch.cols;
    if (batch.item_stride > 0 && batch.item_stride <= 2 * size && size * sizeof(T) >= kCacheLineBytes)
      item_stride_ = batch.item_stride;
    portion_ = CeilDiv(kLanes<T> * item_stride_, portions);
  }

  HWY_INLINE Prefetcher Of(Interval items) const {
    Prefetcher started = *this;
    started.due_ = started.done_ = items.begin * item_stride_;
    started.end_ = items.end * item_stride_;
    return started;
  }

  HWY_INLINE void operator()(int64_t portions = 1) {
    for (due_ = std::min(due_ + portions * portion_, end_); done_ < due_; done_ += kCacheLineBytes / sizeof(T)) {
      __builtin_prefetch(first_ + done_, /*rw=*/0, /*locality=*/2);
    }
  }

 private:
  const T* first_;
  int64_t item_stride_ = 0;
  int64_t portion_ = 0;
  int64_t due_ = 0;
  int64_t done_ = 0;
  int64_t end_ = 0;
};

// Calls body(group, next) for the groups of up to kLanes items; the last one's `next` is empty.
template <class T, class Body>
HWY_INLINE void ForEachLaneGroup(Interval items, const Body& body) {
  for (int64_t first = items.begin; first < items.end; first += kLanes<T>) {
    const int64_t end = std::min(first + kLanes<T>, items.end);
    body(Interval{first, end}, Interval{end, std::min(end + kLanes<T>, items.end)});
  }
}

}  // namespace linalg::cpu
