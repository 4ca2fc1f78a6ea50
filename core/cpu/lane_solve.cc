#include "core/cpu/lane_solve.h"

#include <algorithm>
#include <array>

#include "core/cpu/lane_lu.h"

namespace linalg::cpu {
namespace {

// An odd number of vectors, so that the elements of a column fall into different sets of the cache.
template <class T>
int64_t RowStride(int64_t width) {
  return (width | 1) * kLanes<T>;
}

// Fetches the next matrices a little at a time, so that memory works while the present ones are eliminated.
template <class T>
class Prefetcher {
 public:
  // Does nothing unless the items lie nearly back to back.
  Prefetcher(const MatrixBatch& a, Interval items) {
    if (items.size() <= 0 || a.item_stride <= 0 || a.item_stride > 2 * a.rows * a.cols) return;
    start_ = a.item<const T>(items.begin);
    size_ = items.size() * a.item_stride;
    portion_ = 2 * kLanes<T> * a.cols;
  }

  void operator()() {
    for (const int64_t end = std::min(done_ + portion_, size_); done_ < end; done_ += 64 / sizeof(T)) {
      __builtin_prefetch(start_ + done_, /*rw=*/0, /*locality=*/2);
    }
  }

 private:
  const T* start_ = nullptr;
  int64_t size_ = 0;
  int64_t portion_ = 0;
  int64_t done_ = 0;
};

}  // namespace

template <class T>
int64_t LaneSolver<T>::Lanes() {
  return kLanes<T>;
}

template <class T>
int64_t LaneSolver<T>::ScratchBytes(int64_t order, int64_t right_hand_sides) {
  return order * RowStride<T>(order + right_hand_sides) * sizeof(T);
}

template <class T>
void LaneSolver<T>::Solve(const MatrixBatch& a, const MatrixBatch& b, const MatrixBatch& x, Interval items,
                          std::byte* scratch, absl::FunctionRef<void(int64_t)> redo) {
  const LaneTag<T> tag;
  const int64_t n = a.rows;
  const LaneMatrix<T> system{reinterpret_cast<T*>(scratch), RowStride<T>(n + b.cols)};
  const LaneLu<T> lu(system, n, n + b.cols);
  for (int64_t first = items.begin; first < items.end; first += kLanes<T>) {
    const Interval group{first, std::min(first + kLanes<T>, items.end)};
    LoadLanes(a, group, system);
    LoadLanes(b, group, system.ColumnsFrom(n));
    const auto sound = lu.Eliminate(Prefetcher<T>(a, {group.end, std::min(group.end + kLanes<T>, items.end)}));
    lu.SubstituteBack();
    StoreLanes(system.ColumnsFrom(n), x, group);
    if (hn::AllTrue(tag, sound)) continue;
    std::array<uint8_t, 8> bits{};
    hn::StoreMaskBits(tag, sound, bits.data());
    for (int64_t lane = 0; lane < group.size(); ++lane) {
      if ((bits[lane / 8] >> (lane % 8) & 1) == 0) redo(first + lane);
    }
  }
}

template struct LaneSolver<float>;
template struct LaneSolver<double>;

const char* SimdTargetName() { return hwy::TargetName(HWY_STATIC_TARGET); }

}  // namespace linalg::cpu
