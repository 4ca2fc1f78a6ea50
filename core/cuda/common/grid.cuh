// How kernels address strided matrices, and what they know of the grid that they run in.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/cuda/common/scalar.cuh"
#include "core/tensor/matrix_batch.h"

#define RETURN_IF_CUDA_ERROR(...)                                                                         \
  do {                                                                                                    \
    if (const cudaError_t linalg_error = (__VA_ARGS__); linalg_error != cudaSuccess) return linalg_error; \
  } while (false)

namespace linalg::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffU;

// What launch bounds may ask for on the architecture being compiled.
#if __CUDA_ARCH__ >= 800
inline constexpr int kThreadsPerProcessor = 1536;
#else
inline constexpr int kThreadsPerProcessor = 1024;
#endif
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr int kBlockSlots = 32;
#else
inline constexpr int kBlockSlots = 16;
#endif

// Elements that move as one. The default is the widest access.
template <class T, int kCount = 16 / sizeof(T)>
struct alignas(kCount * sizeof(T)) Pack {
  static constexpr int kWidth = kCount;

  T at[kWidth];
};

// The block's dynamic shared memory.
__device__ inline std::byte* SharedMemory() {
  extern __shared__ Pack<float> shared_memory[];
  return reinterpret_cast<std::byte*>(shared_memory);
}

inline bool IsAlignedForPacks(const void* address) { return reinterpret_cast<uintptr_t>(address) % 16 == 0; }

inline bool RowsArePacks(const MatrixBatch& batch) {
  const int64_t steps = batch.cols | (batch.rows > 1 ? batch.row_stride : 0) | batch.item_stride;
  return batch.col_stride == 1 && steps * SizeOf(batch.dtype) % 16 == 0 && IsAlignedForPacks(batch.data);
}

// Whether the rows of `count` items follow each other with no gap.
inline bool IsDense(const MatrixBatch& batch, int64_t count) {
  return (batch.cols == 1 || batch.col_stride == 1) && (batch.rows == 1 || batch.row_stride == batch.cols) &&
         (count == 1 || batch.item_stride == batch.rows * batch.cols);
}

// Divides numbers below 2^31 by multiplying them.
class Divisor {
 public:
  struct Parts {
    uint32_t quotient, remainder;
  };

  explicit Divisor(int64_t divisor) : divisor_(std::max<int64_t>(divisor, 1)) {
    while (uint64_t{1} << shift_ < divisor_) ++shift_;
    multiplier_ = (((uint64_t{1} << shift_) - divisor_) << 32) / divisor_ + 1;
  }

  __host__ __device__ uint32_t value() const { return divisor_; }

  __device__ Parts Split(uint32_t number) const {
    const uint32_t quotient = (__umulhi(number, multiplier_) + number) >> shift_;
    return {quotient, number - quotient * divisor_};
  }

 private:
  uint32_t divisor_;
  uint32_t shift_ = 0;
  uint32_t multiplier_;
};

template <class T>
struct Matrix {
  __device__ T& operator()(int64_t i, int64_t j) const { return data[i * row_stride + j * col_stride]; }
  __device__ Matrix From(int64_t i, int64_t j) const { return {&(*this)(i, j), row_stride, col_stride}; }
  __device__ Matrix Transposed() const { return {data, col_stride, row_stride}; }

  T* data;
  int64_t row_stride;
  int64_t col_stride;
};

// As stored, whatever `conjugate` says.
template <class T>
__device__ Matrix<T> ItemOf(const MatrixBatch& batch, int64_t item) {
  return {static_cast<T*>(batch.data) + item * batch.item_stride, batch.row_stride, batch.col_stride};
}

// The same of one element, which for a scalar needs no row or column.
template <class T>
__device__ T& At(const MatrixBatch& batch, int64_t item, int64_t i = 0, int64_t j = 0) {
  return ItemOf<T>(batch, item)(i, j);
}

// An element of a batch. Offsets are computed in `Index`.
template <class Index>
struct Place {
  Index t, i, j;
};

// A MatrixBatch whose element type is known.
template <class T>
struct Batch : MatrixBatch {
  __host__ __device__ Batch(const MatrixBatch& batch) : MatrixBatch(batch) {}

  __device__ Matrix<T> operator[](int64_t t) const { return ItemOf<T>(*this, t); }
  __device__ T Load(int64_t t, int64_t i, int64_t j) const { return ConjugateIf(conjugate, (*this)[t](i, j)); }

  template <class Index>
  __device__ T& operator()(Place<Index> at) const {
    return static_cast<T*>(data)[at.t * static_cast<Index>(item_stride) + at.i * static_cast<Index>(row_stride) +
                                 at.j * static_cast<Index>(col_stride)];
  }
  template <class Index>
  __device__ T Load(Place<Index> at) const {
    return ConjugateIf(conjugate, (*this)(at));
  }
};

// Whether neighbours in a column lie closer together than neighbours in a row.
inline bool RunsDownColumns(const MatrixBatch& batch) {
  return batch.cols == 1 || (batch.rows > 1 && std::abs(batch.row_stride) < std::abs(batch.col_stride));
}

__host__ __device__ constexpr int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// For a kernel that strides over its tasks by the size of the grid: enough blocks to fill any device several times.
inline unsigned BlocksFor(int64_t tasks, int64_t tasks_per_block = 1) {
  return static_cast<unsigned>(std::min<int64_t>(DivideRoundingUp(tasks, tasks_per_block), 1 << 15));
}

// Lets `kernel` be launched with `bytes` of dynamic shared memory, besides at most `static_bytes`. It always asks for
// all there is, since other threads launch the same kernel with other sizes.
template <class Kernel>
cudaError_t AllowSharedMemory(Kernel kernel, int64_t bytes, int static_bytes = 0) {
  constexpr int64_t kAllowedUnasked = 48 << 10;
  if (bytes + static_bytes <= kAllowedUnasked) return cudaSuccess;
  int device = 0;
  int limit = 0;
  RETURN_IF_CUDA_ERROR(cudaGetDevice(&device));
  RETURN_IF_CUDA_ERROR(cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit - static_bytes);
}

// Takes the arguments of <<<...>>> and then those of the kernel.
template <class... Parameters>
cudaError_t LaunchKernel(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, int64_t shared_bytes,
                         cudaStream_t stream, const std::type_identity_t<Parameters>&... arguments) {
  RETURN_IF_CUDA_ERROR(AllowSharedMemory(kernel, shared_bytes));
  kernel<<<blocks, threads, shared_bytes, stream>>>(arguments...);
  return cudaGetLastError();
}

// The same where, if `cooperative`, the blocks wait for one another. The caller allows the shared memory.
template <class... Parameters>
cudaError_t LaunchTogether(bool cooperative, void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                           size_t shared_bytes, cudaStream_t stream,
                           const std::type_identity_t<Parameters>&... arguments) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeCooperative;
  attribute.val.cooperative = cooperative;
  const cudaLaunchConfig_t config{blocks, threads, shared_bytes, stream, &attribute, 1};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace linalg::cuda
