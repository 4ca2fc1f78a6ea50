#include "core/cuda/small/small_systems.h"

#include <algorithm>

#include "core/cuda/array/launchers.h"
#include "core/cuda/batches.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

struct Systems {
  int64_t count;
  MatrixBatch a, pivots, b, x, info;
};

MatrixBatch Repeated(const MatrixBatch& batch, int64_t t) {
  MatrixBatch item = ItemsFrom(batch, t);
  item.item_stride = 0;
  return item;
}

// Item t, alone.
Systems ItemOf(const Systems& all, int64_t t) {
  return {
      1, Repeated(all.a, t), Repeated(all.pivots, t), Repeated(all.b, t), Repeated(all.x, t), Repeated(all.info, t)};
}

// Columns from `first` on are dealt to `count` items like cards, `each` apiece, so that neighbours read neighbours.
Systems Dealt(Systems one, int64_t first, int64_t count, int64_t each) {
  one.count = count;
  for (MatrixBatch* columns : {&one.b, &one.x}) {
    *columns = Columns(*columns, first, count * each);
    columns->item_stride = columns->col_stride;
    columns->col_stride *= count;
    columns->cols = each;
  }
  return one;
}

// All the items that it makes store the same info, in the same place.
template <class Launch>
cudaError_t DealColumns(const Systems& one, Launch launch) {
  const int64_t each = std::clamp<int64_t>(one.b.cols / tuning::kAmpleSmallItems, 1, tuning::kSmallSolveColumns);
  const int64_t left = one.b.cols % each;
  const cudaError_t error = launch(Dealt(one, left, one.b.cols / each, each));
  return error != cudaSuccess || left == 0 ? error : launch(Dealt(one, 0, left, 1));
}

template <class Launch>
cudaError_t DealVectors(cudaStream_t stream, const Systems& all, Launch launch) {
  Systems one = ItemOf(all, 0);
  one.b = AsColumns(all.b, all.count);
  one.x = AsColumns(all.x, all.count);
  const cudaError_t error = DealColumns(one, launch);
  return error != cudaSuccess ? error : LaunchCopy(stream, all.count - 1, one.info, ItemsFrom(all.info, 1));
}

template <class Launch>
cudaError_t Regroup(cudaStream_t stream, const Systems& all, Launch launch) {
  const bool share_matrix = all.a.item_stride == 0 && all.pivots.item_stride == 0;
  if (share_matrix && all.b.cols == 1 && all.count >= 2 * tuning::kAmpleSmallItems) {
    return DealVectors(stream, all, launch);
  }
  if (!tuning::DealsColumns(all.count, all.b.cols)) return launch(all);
  cudaError_t error = cudaSuccess;
  for (int64_t t = 0; t < all.count && error == cudaSuccess; ++t) error = DealColumns(ItemOf(all, t), launch);
  return error;
}

}  // namespace

cudaError_t SolveSmall(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                       const MatrixBatch& x, const MatrixBatch& info) {
  return Regroup(stream, {count, a, /*pivots=*/{}, b, x, info}, [&](const Systems& part) {
    return LaunchSmallSolve(stream, part.count, part.a, part.b, part.x, part.info);
  });
}

cudaError_t SubstituteSmall(cudaStream_t stream, int64_t count, const MatrixBatch& factors, bool transposed,
                            const MatrixBatch& pivots, const MatrixBatch& b, const MatrixBatch& x,
                            const MatrixBatch& info) {
  return Regroup(stream, {count, factors, pivots, b, x, info}, [&](const Systems& part) {
    return LaunchSmallSubstitution(stream, part.count, part.a, transposed, part.pivots, part.b, part.x, part.info);
  });
}

cudaError_t SolveSmallTriangles(cudaStream_t stream, int64_t count, const MatrixBatch& a, SmallMatrixKind kind,
                                Passes passes, const MatrixBatch& b, const MatrixBatch& x, const MatrixBatch& info) {
  return Regroup(stream, {count, a, /*pivots=*/{}, b, x, info}, [&](const Systems& part) {
    return LaunchSmallTriangles(stream, part.count, part.a, kind, passes, part.b, part.x, part.info);
  });
}

}  // namespace linalg::cuda
