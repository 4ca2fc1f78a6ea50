// Kernels that move a sparse matrix's entries, a thread to each.
#include "core/cuda/kernels/for_each.cuh"
#include "core/cuda/kernels/sparse_launchers.h"

namespace linalg::cuda {
namespace {

__device__ int32_t RowOf(const Lines& rows, int32_t entry) {
  int32_t first = 0;
  for (int32_t last = rows.count - 1; first < last;) {
    const int32_t middle = last - (last - first) / 2;
    if (rows.starts[middle] <= entry) {
      first = middle;
    } else {
      last = middle - 1;
    }
  }
  return first;
}

template <class T>
__device__ T ValueOf(const SparseBatch& a, int64_t item, int32_t entry) {
  return a.pattern.ValueOf(entry, static_cast<const T*>(a.values.data) + item * a.values.item_stride,
                           a.values.row_stride);
}

template <class T>
struct PlaceEntry {
  __device__ void operator()(int64_t item, int32_t entry, int64_t /*column*/) const {
    const Lines& rows = a.pattern.by_row;
    dense[item](RowOf(rows, entry), rows.indices[entry]) = ValueOf<T>(a, item, entry);
  }

  SparseBatch a;
  Batch<T> dense;
};

// The entry of `from` whose value goes to a position of `onto`, or kNoIndex.
struct FindOrigin {
  __device__ void operator()(int64_t /*item*/, int32_t position, int64_t /*column*/) const {
    int32_t entry = onto.EntryStoredAt(position);
    if (entry != kNoIndex) {
      const int32_t row = RowOf(onto.by_row, entry);
      entry = from.Find(onto.by_row.indices[entry], from.starts[row], from.starts[row + 1]);
    }
    origins[position] = entry;
  }

  Lines from;
  Pattern onto;
  int32_t* origins;
};

template <class T>
struct CopyFromOrigin {
  __device__ void operator()(int64_t item, int32_t position, int64_t /*column*/) const {
    const int32_t entry = origins[position];
    result[item](position, 0) = entry == kNoIndex ? T{} : ValueOf<T>(a, item, entry);
  }

  SparseBatch a;
  const int32_t* origins;
  Batch<T> result;
};

}  // namespace

cudaError_t LaunchPlaceEntries(cudaStream_t stream, const SparseBatch& a, const MatrixBatch& dense) {
  return WithDeviceScalar<kFullPrecisionDTypes>(dense.dtype, [&](auto tag) {
    return ForEachIndex(stream, a.count, a.pattern.entries, PlaceEntry<typename decltype(tag)::Type>{a, dense});
  });
}

cudaError_t LaunchRepack(cudaStream_t stream, const SparseBatch& a, const Pattern& onto, int32_t* origins,
                         const MatrixBatch& result) {
  const cudaError_t error = ForEachIndex(stream, 1, onto.stored, FindOrigin{a.pattern.by_row, onto, origins});
  if (error != cudaSuccess) return error;
  return WithDeviceScalar<kFullPrecisionDTypes>(result.dtype, [&](auto tag) {
    return ForEachIndex(stream, a.count, onto.stored, CopyFromOrigin<typename decltype(tag)::Type>{a, origins, result});
  });
}

}  // namespace linalg::cuda
