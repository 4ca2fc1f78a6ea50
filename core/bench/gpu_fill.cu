#include "core/bench/gpu_fill.h"

namespace linalg::bench {
namespace {

constexpr int kBlocks = 4096;
constexpr int kThreads = 256;

__global__ void Fill(verify::RandomFill fill) {
  for (int64_t i = blockIdx.x * kThreads + threadIdx.x; i < fill.numbers; i += kBlocks * kThreads) fill.Write(i);
}

__global__ void Point(void** pointers, int64_t count, char* first, int64_t item_bytes) {
  for (int64_t t = blockIdx.x * kThreads + threadIdx.x; t < count; t += kBlocks * kThreads) {
    pointers[t] = first + t * item_bytes;
  }
}

__global__ void Repeat(int32_t* repeated, int64_t length, const int32_t* item, int32_t period, int32_t step) {
  for (int64_t p = blockIdx.x * kThreads + threadIdx.x; p < length; p += kBlocks * kThreads) {
    repeated[p] = item[p % period] + static_cast<int32_t>(p / period) * step;
  }
}

cudaError_t Finish() {
  const cudaError_t launched = cudaGetLastError();
  return launched == cudaSuccess ? cudaDeviceSynchronize() : launched;
}

}  // namespace

cudaError_t FillOnGpu(const verify::RandomFill& fill) {
  Fill<<<kBlocks, kThreads>>>(fill);
  return Finish();
}

cudaError_t PointToItems(void** pointers, int64_t count, void* first, int64_t item_bytes) {
  Point<<<kBlocks, kThreads>>>(pointers, count, static_cast<char*>(first), item_bytes);
  return Finish();
}

cudaError_t RepeatIndices(int32_t* repeated, int64_t length, const int32_t* item, int32_t period, int32_t step) {
  Repeat<<<kBlocks, kThreads>>>(repeated, length, item, period, step);
  return Finish();
}

}  // namespace linalg::bench
