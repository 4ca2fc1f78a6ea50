// The kernels of iterative refinement.
#include <array>

#include "core/cuda/common/for_each.cuh"
#include "core/cuda/lu/launchers.h"

namespace linalg::cuda {
namespace {

constexpr std::array<DType, 2> kWideDTypes = {DType::kFloat64, DType::kComplex128};

template <class Wide>
using NarrowOf = std::conditional_t<kIsComplex<Wide>, Complex<float>, float>;

constexpr int kSquare = 32;

// A block sums kSquare columns in kSquare parts each. No atomics, so that every run gives the same bits.
template <class T>
__global__ void __launch_bounds__(kSquare* kSquare)
    ColumnNormsKernel(int64_t strips, int64_t strips_per_item, bool down_columns, Batch<T> wide, double* norms) {
  __shared__ double parts[kSquare][kSquare + 1];
  const int column = down_columns ? threadIdx.y : threadIdx.x;
  const int part = down_columns ? threadIdx.x : threadIdx.y;
  for (int64_t strip = blockIdx.x; strip < strips; strip += gridDim.x) {
    const int64_t t = strip / strips_per_item;
    const int64_t j = strip % strips_per_item * kSquare + column;
    const int64_t rows = j < wide.cols ? wide.rows : 0;
    double sum = 0;
#pragma unroll 4
    for (int64_t i = part; i < rows; i += kSquare) sum += Modulus(wide[t](i, j));
    parts[column][part] = sum;
    __syncthreads();
    if (part == 0 && j < wide.cols) {
      for (int other = 1; other < kSquare; ++other) sum += parts[column][other];
      norms[t * wide.cols + j] = sum;
    }
    __syncthreads();
  }
}

}  // namespace

cudaError_t LaunchColumnNorms(cudaStream_t stream, int64_t count, const MatrixBatch& wide, double* norms) {
  const int64_t strips_per_item = DivideRoundingUp(wide.cols, kSquare);
  const int64_t strips = count * strips_per_item;
  if (strips == 0) return cudaSuccess;
  return WithDeviceScalar<kWideDTypes>(wide.dtype, [&]<class T>() {
    return LaunchKernel(ColumnNormsKernel<T>, BlocksFor(strips), dim3(kSquare, kSquare), 0, stream, strips,
                        strips_per_item, RunsDownColumns(wide), wide, norms);
  });
}

cudaError_t LaunchNarrow(cudaStream_t stream, int64_t count, const MatrixBatch& wide, const double* scales,
                         const MatrixBatch& narrow) {
  const auto narrow_element = [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    const double scale = scales == nullptr ? 0 : scales[t * wide.cols + j];
    // Dividing, since the inverse of a tiny scale would overflow.
    const auto scaled = [scale](double part) -> float { return scale == 0 ? part : part / scale; };
    At<NarrowOf<T>>(narrow, t, i, j) = MapParts<NarrowOf<T>>(Batch<T>(wide).Load(t, i, j), scaled);
  };
  return ForEach<kWideDTypes>(stream, Elements(count, narrow), wide.dtype, narrow_element);
}

cudaError_t LaunchAddWidened(cudaStream_t stream, int64_t count, const MatrixBatch& narrow, const double* scales,
                             const MatrixBatch& wide) {
  const auto add = [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    T& sum = At<T>(wide, t, i, j);
    sum = sum + TimesReal(Converted<T>(At<NarrowOf<T>>(narrow, t, i, j)), scales[t * wide.cols + j]);
  };
  return ForEach<kWideDTypes>(stream, Elements(count, wide), wide.dtype, add);
}

cudaError_t LaunchFillWithNoise(cudaStream_t stream, int64_t count, const MatrixBatch& wide) {
  const auto fill = [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15ULL;
    uint64_t bits = i + 1;
    for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 29)) * kGoldenRatio;
    At<T>(wide, t, i, j) = MakeScalar<T>(static_cast<double>(bits) * 0x1p-63 - 1);
  };
  return ForEach<kWideDTypes>(stream, Elements(count, wide), wide.dtype, fill);
}

}  // namespace linalg::cuda
