// How a block moves a run of small items between device memory and shared memory, in the widest units that their
// layout allows.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "core/cuda/common/grid.cuh"

namespace linalg::cuda {

template <class T>
class Staging {
 public:
  static constexpr int kWidth = Pack<T>::kWidth;

  // Every run must start at a multiple of kWidth items.
  explicit Staging(const MatrixBatch& batch)
      : Staging(batch, RunsDownColumns(batch), RunsDownColumns(batch) ? batch.Transposed() : batch) {}

  // Of shared memory. A multiple of kWidth items fills whole packs.
  __host__ __device__ int BytesPerItem() const { return item_pitch_ * sizeof(T); }

  // Where element (i, j) of an item is in shared memory, in elements.
  __device__ int Offset(int item, int i, int j) const { return item * item_pitch_ + i * row_pitch + j * col_pitch; }

  // The copies are complete after __pipeline_wait_prior().
  __device__ void StartLoading(int64_t first, int items, T* shared) const {
    ForEachUnit(first, items, shared, [](auto* stored, auto* staged) {
      if constexpr (sizeof(*stored) < 4) {
        *staged = *stored;
      } else {
        __pipeline_memcpy_async(staged, stored, sizeof(*stored));
      }
    });
  }

  __device__ void Store(T* shared, int64_t first, int items) const {
    ForEachUnit(first, items, shared, [](auto* stored, auto* staged) { *stored = *staged; });
  }

  bool conjugate;
  int row_pitch, col_pitch;

 private:
  enum class Way {
    // Lines of whole packs. Odd numbers of packs put neighbouring lines and items in different banks.
    kPacks,
    // Items with no gap in or between them, as one run of packs.
    kDense,
    kElements,
  };

  static Way WayFor(const MatrixBatch& lines) {
    if (RowsArePacks(lines)) return Way::kPacks;
    return IsDense(lines, /*count=*/2) && IsAlignedForPacks(lines.data) ? Way::kDense : Way::kElements;
  }

  // The rows of `lines` run the way that memory does.
  Staging(const MatrixBatch& batch, bool by_columns, const MatrixBatch& lines)
      : conjugate(batch.conjugate),
        lines_(lines),
        way_(WayFor(lines)),
        lines_per_item_(lines.rows),
        units_per_line_(way_ == Way::kPacks ? lines.cols / kWidth : lines.cols) {
    const int unit = way_ == Way::kPacks ? kWidth : 1;
    const int odd = way_ == Way::kDense ? 0 : 1;
    const int units_apart = units_per_line_.value() | odd;
    line_pitch_ = units_apart * unit;
    item_pitch_ = (lines.rows * units_apart | odd) * unit;
    row_pitch = by_columns ? 1 : line_pitch_;
    col_pitch = by_columns ? line_pitch_ : 1;
  }

  template <class F>
  __device__ void ForEachUnit(int64_t first, int items, T* shared, F copy) const {
    T* const stored = lines_[first].data;
    if (way_ == Way::kPacks) return ForEachInLines<Pack<T>>(stored, items, shared, copy);
    if (way_ == Way::kElements) return ForEachInLines<T>(stored, items, shared, copy);
    const int elements = items * item_pitch_;
    for (int p = threadIdx.x; p < elements / kWidth; p += blockDim.x) {
      copy(reinterpret_cast<Pack<T>*>(stored) + p, reinterpret_cast<Pack<T>*>(shared) + p);
    }
    if (const int rest = elements / kWidth * kWidth + threadIdx.x; rest < elements) copy(stored + rest, shared + rest);
  }

  template <class Unit, class F>
  __device__ void ForEachInLines(T* stored, int items, T* shared, F copy) const {
    const uint32_t units = items * lines_per_item_.value() * units_per_line_.value();
#pragma unroll 2
    for (uint32_t index = threadIdx.x; index < units; index += blockDim.x) {
      const auto [all_lines, unit] = units_per_line_.Split(index);
      const auto [item, line] = lines_per_item_.Split(all_lines);
      const uint32_t along = unit * static_cast<uint32_t>(sizeof(Unit) / sizeof(T));
      const int64_t col_stride = sizeof(Unit) > sizeof(T) ? 1 : lines_.col_stride;
      copy(reinterpret_cast<Unit*>(stored + item * lines_.item_stride + line * lines_.row_stride + along * col_stride),
           reinterpret_cast<Unit*>(shared + (item * item_pitch_ + line * line_pitch_ + along)));
    }
  }

  Batch<T> lines_;
  Way way_;
  Divisor lines_per_item_, units_per_line_;
  int line_pitch_, item_pitch_;
};

}  // namespace linalg::cuda
