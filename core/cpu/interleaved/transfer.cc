#include "core/cpu/interleaved/transfer.h"

#include <array>
#include <utility>

#include "core/cpu/array/transposition.h"

namespace linalg::cpu {
namespace {

template <class D, class R>
HWY_INLINE void StoreTasks(hn::Vec<D> tasks, D d, R* const* items, int64_t offset) {
  constexpr int64_t kCount = hn::MaxLanes(D());
  if constexpr (kCount == kSquare<R>) {
    hn::StoreU(tasks, d, items[0] + offset);
  } else {
    const hn::Half<D> half;
    StoreTasks(LowerHalf(half, tasks), half, items, offset);
    StoreTasks(UpperHalf(half, tasks), half, items + kCount / 2, offset);
  }
}

enum class Direction { kIntoLanes, kOutOfLanes };

// Moves kSquare adjacent real numbers of every item. In the lanes, their elements lie `step` apart.
template <Direction kDirection, class T, class R = Real<T>>
HWY_INLINE void MoveSquare(R* const* items, int64_t offset, R* lanes, int64_t step) {
  const VectorTag<T> tag;
  const auto place = [&](int64_t i) { return lanes + i / kParts<T> * step + i % kParts<T> * kLanes<T>; };
  std::array<Vector<T>, kSquare<R>> vectors;
  if constexpr (kDirection == Direction::kIntoLanes) {
    for (int64_t i = 0; i < kSquare<R>; ++i) vectors[i] = LoadTasks(tag, items + i, offset);
    TransposeSquares(tag, vectors);
    for (int64_t i = 0; i < kSquare<R>; ++i) hn::Store(vectors[i], tag, place(i));
  } else {
    for (int64_t i = 0; i < kSquare<R>; ++i) vectors[i] = hn::Load(tag, place(i));
    TransposeSquares(tag, vectors);
    for (int64_t i = 0; i < kSquare<R>; ++i) StoreTasks(vectors[i], tag, items + i, offset);
  }
}

template <Direction kDirection, class T, class R = Real<T>>
HWY_INLINE void MoveElement(R* const* items, int64_t offset, R* lanes) {
  for (int64_t part = 0; part < kParts<T>; ++part) {
    for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
      if constexpr (kDirection == Direction::kIntoLanes) {
        lanes[part * kLanes<T> + lane] = items[lane][offset + part];
      } else {
        items[lane][offset + part] = lanes[part * kLanes<T> + lane];
      }
    }
  }
}

template <Direction kDirection, class T>
HWY_INLINE void Move(const MatrixBatch& batch, Interval group, InterleavedMatrix<T> lanes) {
  using R = Real<T>;
  if (kDirection == Direction::kIntoLanes && !kIsComplex<T> && batch.item_stride == 1 && group.size() == kLanes<T>) {
    // The items are interleaved already, as in the tile of a fused group.
    const auto first = Matrix<T>::Item(batch, group.begin);
    for (int64_t i = 0; i < first.rows; ++i) {
      for (int64_t j = 0; j < first.cols; ++j) {
        R* const to = lanes.data + i * lanes.row_stride + j * InterleavedMatrix<T>::kColumnStride;
        hn::Store(hn::LoadU(VectorTag<T>(), reinterpret_cast<const R*>(&first(i, j))), VectorTag<T>(), to);
      }
    }
    return;
  }
  std::array<R*, kLanes<T>> items;
  for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
    items[lane] = reinterpret_cast<R*>(batch.item<T>(std::min(group.begin + lane, group.end - 1)));
  }
  // Its rows are the lines along which the items lie in memory, as few and as long as can be.
  auto lines = Matrix<T>::Item(batch, group.begin);
  int64_t line_step = lanes.row_stride;
  int64_t step = InterleavedMatrix<T>::kColumnStride;
  if (lines.RunsDownColumns()) {
    lines = lines.Transposed();
    std::swap(line_step, step);
  }
  if (lines.col_stride == 1 && lines.row_stride == lines.cols && line_step == lines.cols * step) {
    lines.cols = lines.size();
    lines.rows = 1;
  }
  constexpr int64_t kElements = kSquare<T>;
  const bool by_squares = (kElements == 1 || lines.col_stride == 1) && lines.cols >= kElements;
  for (int64_t i = 0; i < lines.rows; ++i) {
    R* const line = lanes.data + i * line_step;
    const auto offset = [&](int64_t j) { return (i * lines.row_stride + j * lines.col_stride) * kParts<T>; };
    if (by_squares) {
      const int64_t last = lines.cols - kElements;  // This square may overlap the one before.
      for (int64_t j = 0; j < last; j += kElements) {
        MoveSquare<kDirection, T>(items.data(), offset(j), line + j * step, step);
      }
      MoveSquare<kDirection, T>(items.data(), offset(last), line + last * step, step);
    } else {
      for (int64_t j = 0; j < lines.cols; ++j) MoveElement<kDirection, T>(items.data(), offset(j), line + j * step);
    }
  }
}

}  // namespace

template <class T>
void Interleaving<T>::Load(const MatrixBatch& batch, Interval items, InterleavedMatrix<T> to) {
  Move<Direction::kIntoLanes>(batch, items, to);
  if (!kIsComplex<T> || !batch.conjugate) return;
  for (int64_t i = 0; i < batch.rows; ++i) {
    for (int64_t j = 0; j < batch.cols; ++j) to.Set(i, j, {to.Get(i, j).re, hn::Neg(to.Get(i, j).im)});
  }
}

template <class T>
void Interleaving<T>::Store(InterleavedMatrix<T> from, const MatrixBatch& batch, Interval items) {
  Move<Direction::kOutOfLanes>(batch, items, from);
}

LINALG_INSTANTIATE(struct Interleaving);

}  // namespace linalg::cpu
