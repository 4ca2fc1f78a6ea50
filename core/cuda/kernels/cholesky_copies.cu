// Copies between a triangle and the whole matrix, before and after a large Cholesky factorization.
#include "core/cuda/kernels/for_each.cuh"
#include "core/cuda/kernels/solver_launchers.h"
#include "core/ops/info.h"

namespace linalg::cuda {
namespace {

template <class T, class Index>
__device__ T HermitianElement(const Batch<T>& lower, Place<Index> at) {
  const T stored = lower.Load(Place<Index>{at.t, max(at.i, at.j), min(at.i, at.j)});
  return at.i == at.j ? MakeReal<T>(RealPartOf(stored)) : ConjugateIf(at.i < at.j, stored);
}

template <class T>
struct LowerElement {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    const T value = at.i < at.j ? T{} : HermitianElement(from, at);
    if (!IsFinite(value)) info[at.t](0, 0) = kInfoNotFinite;
    return value;
  }

  Batch<T> from;
  Batch<int32_t> info;
};

template <class T>
struct CompletedElement {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    return HermitianElement(from, at);
  }

  Batch<T> from;
};

// Given one of the lines that memory runs along, and a place in that line's diagonal block.
template <class T>
struct ClearElement {
  __device__ void operator()(int64_t t, int64_t line, int64_t place) const {
    const int64_t along = static_cast<uint32_t>(line) / width * width + place;
    const int64_t i = by_rows ? line : along;
    const int64_t j = by_rows ? along : line;
    if (i < j && j < a.cols) a[t](i, j) = T{};
  }

  Batch<T> a;
  uint32_t width;
  bool by_rows;
};

}  // namespace

cudaError_t LaunchCopyLowerTriangle(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to,
                                    const MatrixBatch& info) {
  return WithDeviceScalar<kFullPrecisionDTypes>(to.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return MapElements<T>(stream, count, to, {from}, LowerElement<T>{from, info});
  });
}

cudaError_t LaunchCompleteHermitian(cudaStream_t stream, int64_t count, const MatrixBatch& from,
                                    const MatrixBatch& to) {
  return WithDeviceScalar<kFullPrecisionDTypes>(to.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return MapElements<T>(stream, count, to, {from}, CompletedElement<T>{from});
  });
}

cudaError_t LaunchClearAboveDiagonal(cudaStream_t stream, int64_t count, const MatrixBatch& a, int64_t width) {
  MatrixBatch places;
  places.rows = a.rows;
  places.cols = width;
  return WithDeviceScalar<kFullPrecisionDTypes>(a.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return ForEachElement(stream, count, places, ClearElement<T>{a, static_cast<uint32_t>(width), !RunsDownColumns(a)});
  });
}

}  // namespace linalg::cuda
