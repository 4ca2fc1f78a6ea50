// Products of small matrices: a block stages several items in shared memory, and each thread sums a patch of a result.
#include "core/cuda/common/half.cuh"
#include "core/cuda/common/staging.cuh"
#include "core/cuda/products/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

constexpr int kFewestThreads = 64;
constexpr int kMostThreads = 256;

template <class T, class Result>
struct SmallProducts {
  int64_t count;
  int items_per_block;
  int rows, cols, depth;
  Divisor patches_down, patches_across;
  Widened<T> alpha, beta;
  Staging<T> a, b;
  Staging<Result> c, result;  // `c` is not read if beta is 0.
};

// A patch's rows and columns are spread evenly over the result, so that neighbouring threads read neighbours.
template <int kPatch, class T, class Result>
__device__ void MultiplyPatch(const SmallProducts<T, Result>& p, int patch, const T* a, const T* b, const Result* c,
                              Result* result) {
  using Sum = Widened<T>;
  const auto [all_down, left] = p.patches_across.Split(patch);
  const Divisor::Parts down = p.patches_down.Split(all_down);
  const int item = down.quotient;
  int rows[kPatch];
  int cols[kPatch];
  const T* a_rows[kPatch];
  const T* b_cols[kPatch];
#pragma unroll
  for (int e = 0; e < kPatch; ++e) {
    rows[e] = down.remainder + e * p.patches_down.value();
    cols[e] = left + e * p.patches_across.value();
    a_rows[e] = a + p.a.Offset(item, min(rows[e], p.rows - 1), 0);
    b_cols[e] = b + p.b.Offset(item, 0, min(cols[e], p.cols - 1));
  }

  Sum sums[kPatch][kPatch] = {};
#pragma unroll(kPatch == 1 ? 4 : 1)
  for (int k = 0; k < p.depth; ++k) {
    Sum from_a[kPatch];
    Sum from_b[kPatch];
#pragma unroll
    for (int e = 0; e < kPatch; ++e) {
      from_a[e] = Widen(ConjugateIf(p.a.conjugate, a_rows[e][k * p.a.col_pitch]));
      from_b[e] = Widen(ConjugateIf(p.b.conjugate, b_cols[e][k * p.b.row_pitch]));
    }
#pragma unroll
    for (int e = 0; e < kPatch * kPatch; ++e) {
      Sum& sum = sums[e / kPatch][e % kPatch];
      sum = AddProduct(sum, from_a[e / kPatch], from_b[e % kPatch]);
    }
  }

  const auto store = [&](auto finish) {
#pragma unroll
    for (int e = 0; e < kPatch * kPatch; ++e) {
      const int i = rows[e / kPatch];
      const int j = cols[e % kPatch];
      if (i >= p.rows || j >= p.cols) continue;
      result[p.result.Offset(item, i, j)] = Rounded<Result>(finish(sums[e / kPatch][e % kPatch], i, j));
    }
  };
  if (IsZero(p.beta)) return store([&](Sum sum, int, int) { return Scaled(p.alpha, sum); });
  store([&](Sum sum, int i, int j) {
    return Scaled(p.alpha, sum) + Scaled(p.beta, Widen(ConjugateIf(p.c.conjugate, c[p.c.Offset(item, i, j)])));
  });
}

template <int kPatch, class T, class Result>
__global__ __launch_bounds__(kMostThreads) void SmallProductKernel(const __grid_constant__ SmallProducts<T, Result> p) {
  extern __shared__ uint4 shared[];
  const auto after = [&](auto* start, const auto& staging) {
    return reinterpret_cast<char*>(start) + p.items_per_block * staging.BytesPerItem();
  };
  auto* a = reinterpret_cast<T*>(shared);
  auto* b = reinterpret_cast<T*>(after(a, p.a));
  auto* result = reinterpret_cast<Result*>(after(b, p.b));
  auto* c = reinterpret_cast<Result*>(after(result, p.result));
  const int64_t first = int64_t{blockIdx.x} * p.items_per_block;
  const int items = min(p.count - first, int64_t{p.items_per_block});

  p.a.StartLoading(first, items, a);
  p.b.StartLoading(first, items, b);
  if (!IsZero(p.beta)) p.c.StartLoading(first, items, c);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  const int patches = items * p.patches_down.value() * p.patches_across.value();
#pragma unroll 1
  for (int patch = threadIdx.x; patch < patches; patch += blockDim.x) MultiplyPatch<kPatch>(p, patch, a, b, c, result);
  __syncthreads();
  p.result.Store(result, first, items);
}

template <int kPatch, class T, class Result>
cudaError_t Launch(cudaStream_t stream, SmallProducts<T, Result> p) {
  constexpr int kWidth = Pack<T>::kWidth;
  const int item_bytes =
      p.a.BytesPerItem() + p.b.BytesPerItem() + p.result.BytesPerItem() + (IsZero(p.beta) ? 0 : p.c.BytesPerItem());
  p.items_per_block = std::max(1, tuning::kSmallProductBlockBytes / item_bytes / kWidth) * kWidth;
  p.patches_down = Divisor(DivideRoundingUp(p.rows, kPatch));
  p.patches_across = Divisor(DivideRoundingUp(p.cols, kPatch));
  const int patches = p.items_per_block * p.patches_down.value() * p.patches_across.value();
  const int threads = std::clamp<int>(DivideRoundingUp(patches, kWarpSize) * kWarpSize, kFewestThreads, kMostThreads);
  const int bytes = p.items_per_block * item_bytes;
  return LaunchKernel(SmallProductKernel<kPatch, T, Result>, DivideRoundingUp(p.count, p.items_per_block), threads,
                      bytes, stream, p);
}

}  // namespace

cudaError_t LaunchSmallProduct(cudaStream_t stream, int64_t count, std::complex<double> alpha, const MatrixBatch& a,
                               const MatrixBatch& b, std::complex<double> beta, const MatrixBatch& c,
                               const MatrixBatch& result) {
  return WithProductScalars(a.dtype, result.dtype, [&]<class T, class Result>() {
    const auto scalar = [](std::complex<double> value) { return MakeScalar<Widened<T>>(value.real(), value.imag()); };
    const SmallProducts<T, Result> products{count,
                                            0,
                                            static_cast<int>(a.rows),
                                            static_cast<int>(b.cols),
                                            static_cast<int>(a.cols),
                                            Divisor(1),
                                            Divisor(1),
                                            scalar(alpha),
                                            scalar(beta),
                                            Staging<T>(a),
                                            Staging<T>(b),
                                            Staging<Result>(c),
                                            Staging<Result>(result)};
    const int64_t side = std::min(a.rows, b.cols);
    if (side == 1) return Launch<1>(stream, products);
    return side <= tuning::LargestSideForSmallPatches(sizeof(T)) ? Launch<2>(stream, products)
                                                                 : Launch<4>(stream, products);
  });
}

}  // namespace linalg::cuda
