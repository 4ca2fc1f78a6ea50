// The kernels for small solves give each item a few threads, which take its right-hand sides in turn. So the many
// right-hand sides of one matrix are first regrouped into items: enough to fill the device, and few enough that it is
// seldom read again.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cuda/array/launchers.h"
#include "core/cuda/batches.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {

// Item t, alone.
inline LinearSystems SystemAt(LinearSystems all, int64_t t) {
  all.count = 1;
  for (MatrixBatch* batch : {&all.a, &all.b, &all.x, &all.info, &all.pivots}) *batch = Repeated(*batch, t);
  return all;
}

// Columns from `first` on are dealt to `count` items like cards, `each` apiece, so that neighbours read neighbours.
inline LinearSystems Dealt(LinearSystems one, int64_t first, int64_t count, int64_t each) {
  one.count = count;
  for (MatrixBatch* columns : {&one.b, &one.x}) {
    *columns = Columns(*columns, first, count * each);
    columns->item_stride = columns->col_stride;
    columns->col_stride *= count;
    columns->cols = each;
  }
  return one;
}

// Calls launch(stream, part, options...) for parts that make up `all`.
template <class Launch, class... Options>
cudaError_t LaunchRegrouped(cudaStream_t stream, Launch launch, const LinearSystems& all, Options... options) {
  // All the items that it makes store the same info, in the same place.
  const auto deal_columns = [&](const LinearSystems& one) {
    const int64_t each = std::clamp<int64_t>(one.b.cols / tuning::kAmpleSmallItems, 1, tuning::kSmallSolveColumns);
    const int64_t left = one.b.cols % each;
    const cudaError_t error = launch(stream, Dealt(one, left, one.b.cols / each, each), options...);
    return error != cudaSuccess || left == 0 ? error : launch(stream, Dealt(one, 0, left, 1), options...);
  };
  const bool share_matrix = all.a.item_stride == 0 && all.pivots.item_stride == 0;
  if (share_matrix && all.b.cols == 1 && all.count >= 2 * tuning::kAmpleSmallItems) {
    LinearSystems one = SystemAt(all, 0);
    one.b = AsColumns(all.b, all.count);
    one.x = AsColumns(all.x, all.count);
    const cudaError_t error = deal_columns(one);
    return error != cudaSuccess ? error : LaunchCopy(stream, all.count - 1, one.info, ItemsFrom(all.info, 1));
  }
  if (!tuning::DealsColumns(all.count, all.b.cols)) return launch(stream, all, options...);
  cudaError_t error = cudaSuccess;
  for (int64_t t = 0; t < all.count && error == cudaSuccess; ++t) error = deal_columns(SystemAt(all, t));
  return error;
}

}  // namespace linalg::cuda
