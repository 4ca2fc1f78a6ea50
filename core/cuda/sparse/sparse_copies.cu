// Kernels that move a sparse matrix's entries, a thread to each.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/sparse/launchers.h"

namespace linalg::cuda {
namespace {

__device__ int32_t RowOf(const CompressedRows& rows, int32_t entry) {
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

// A thread sums an entry, unless it has so many duplicates that the whole block is worth it.
template <class T>
__global__ __launch_bounds__(kElementThreads) void SumDuplicatesKernel(const __grid_constant__ SparseBatch a,
                                                                       Batch<T> sums) {
  __shared__ bool is_long[kElementThreads];
  __shared__ T parts[kElementThreads];
  const Pattern& pattern = a.pattern;
  const int32_t* starts = pattern.source_starts;
  const int64_t total = a.count * pattern.entries;
  const int thread = threadIdx.x;
  for (int64_t first = int64_t{blockIdx.x} * kElementThreads; first < total; first += gridDim.x * kElementThreads) {
    bool mine_is_long = false;
    if (first + thread < total) {
      const int64_t item = (first + thread) / pattern.entries;
      const int32_t entry = (first + thread) % pattern.entries;
      mine_is_long = starts[entry + 1] - starts[entry] > kElementThreads;
      if (!mine_is_long) sums[item](entry, 0) = ValueOf<T>(a, item, entry);
    }
    is_long[thread] = mine_is_long;
    if (!__syncthreads_or(mine_is_long)) continue;
    for (int owner = 0; owner < kElementThreads; ++owner) {
      if (!is_long[owner]) continue;
      const int64_t item = (first + owner) / pattern.entries;
      const int32_t entry = (first + owner) % pattern.entries;
      const T* values = static_cast<const T*>(a.values.data) + item * a.values.item_stride;
      T part{};
#pragma unroll 4
      for (int64_t s = int64_t{starts[entry]} + thread, end = starts[entry + 1]; s < end; s += kElementThreads) {
        part = part + values[pattern.source_list[s] * a.values.row_stride];
      }
      parts[thread] = part;
      for (int half = kElementThreads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (thread < half) parts[thread] = parts[thread] + parts[thread + half];
      }
      if (thread == 0) sums[item](entry, 0) = parts[0];
      __syncthreads();
    }
    __syncthreads();
  }
}

}  // namespace

cudaError_t LaunchSumDuplicates(cudaStream_t stream, const SparseBatch& a, const MatrixBatch& sums) {
  return WithDeviceScalar(sums.dtype, [&]<class T>() {
    const unsigned blocks = BlocksFor(a.count * a.pattern.entries, kElementThreads);
    return LaunchKernel(SumDuplicatesKernel<T>, blocks, kElementThreads, 0, stream, a, sums);
  });
}

cudaError_t LaunchPlaceEntries(cudaStream_t stream, const SparseBatch& a, const MatrixBatch& dense) {
  const auto place = [=] __device__<class T>(int64_t item, int32_t entry) {
    const CompressedRows& rows = a.pattern.by_row;
    At<T>(dense, item, RowOf(rows, entry), rows.indices[entry]) = ValueOf<T>(a, item, entry);
  };
  return ForEach(stream, Indices(a.count, a.pattern.entries), dense.dtype, place);
}

cudaError_t LaunchRepack(cudaStream_t stream, const SparseBatch& a, const Pattern& onto, int32_t* origins,
                         const MatrixBatch& result) {
  // The entry of `from` whose value goes to a position of `onto`, or kNoIndex.
  const CompressedRows from = a.pattern.by_row;
  const auto find_origin = [=] __device__(int64_t /*item*/, int32_t position) {
    int32_t entry = onto.EntryStoredAt(position);
    if (entry != kNoIndex) {
      const int32_t row = RowOf(onto.by_row, entry);
      entry = from.Find(onto.by_row.indices[entry], from.starts[row], from.starts[row + 1]);
    }
    origins[position] = entry;
  };
  RETURN_IF_CUDA_ERROR(ForEach(stream, Indices(1, onto.stored), find_origin));
  return ForEach(stream, Indices(a.count, onto.stored), result.dtype,
                 [=] __device__<class T>(int64_t item, int32_t position) {
                   const int32_t entry = origins[position];
                   At<T>(result, item, position) = entry == kNoIndex ? T{} : ValueOf<T>(a, item, entry);
                 });
}

}  // namespace linalg::cuda
