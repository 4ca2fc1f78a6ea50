// Products of a matrix and a vector, straight from device memory. A group of threads, its lanes, sums a few rows at
// once, and shares their columns out if those lie side by side.
#include "core/cuda/common/half.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/cuda/products/launchers.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kUnitsAtOnce = 2;
// Halves need more registers, since they are widened.
template <class T>
constexpr int kBlocksPerProcessor = sizeof(T) == 2 ? 4 : 8;

template <class T, class Result>
struct VectorProducts {
  uint32_t groups;  // Of the whole batch.
  Divisor groups_per_item;
  int lane_bits;  // A group has 2^this lanes.
  Widened<T> alpha, beta;
  Batch<T> a, x;
  Batch<Result> c, result;  // `c` is not read if beta is 0.
};

// Keeps what is read once out of the first-level cache, which makes a product in float64 about 3% faster. One in
// complex128 gets slower.
template <class T, int kWidth>
__device__ Pack<T, kWidth> LoadOnce(const Pack<T, kWidth>* address) {
  if constexpr (kWidth > 1) {
    uint4 bits;
    asm volatile("ld.global.nc.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
                 : "l"(address));
    Pack<T, kWidth> unit;
    memcpy(static_cast<void*>(&unit), &bits, sizeof(unit));
    return unit;
  } else {
    return *address;
  }
}

// Calls store(r, total) for each of a group's rows, in as many of its lanes as it can. The whole block calls it.
template <class Sum, int kRows, class Store>
__device__ void AddUpLanes(Sum (&sums)[kRows], int lanes, Store store) {
  for (int distance = min(lanes, kWarpSize) / 2; distance > 0; distance /= 2) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) sums[r] = sums[r] + Broadcast(sums[r], threadIdx.x ^ distance);
  }
  const auto sum_of = [&](int row) {
    Sum sum = sums[0];
#pragma unroll
    for (int r = 1; r < kRows; ++r) sum = row == r ? sums[r] : sum;
    return sum;
  };
  __shared__ Sum of_warps[kThreads / kWarpSize][kRows];
  const int warp = threadIdx.x / kWarpSize;
  if (lanes > kWarpSize) {
    if (const int r = threadIdx.x % kWarpSize; r < kRows) of_warps[warp][r] = sum_of(r);
    __syncthreads();
  }
#pragma unroll 1
  for (int r = threadIdx.x & (lanes - 1); r < kRows; r += lanes) {
    Sum total = sum_of(r);
#pragma unroll 1
    for (int other = 1; other < lanes / kWarpSize; ++other) total = total + of_warps[warp + other][r];
    store(r, total);
  }
}

// A group's rows are spread evenly over the matrix, so that neighbouring groups read neighbours. A conjugated a is used
// as stored, since conj(a) x is conj(a conj(x)).
template <int kWidth, class T, class Result>
__global__ __launch_bounds__(kThreads, kBlocksPerProcessor<T>) void VectorProductKernel(
    const __grid_constant__ VectorProducts<T, Result> p) {
  using Sum = Widened<T>;
  constexpr int kRowsAtOnce = kIsComplex<T> ? tuning::kComplexVectorRows : tuning::kRealVectorRows;
  const int lanes = 1 << p.lane_bits;
  const int lane = threadIdx.x & (lanes - 1);
  const uint32_t group = (blockIdx.x * kThreads + threadIdx.x) >> p.lane_bits;
  const Divisor::Parts place = p.groups_per_item.Split(min(group, p.groups - 1));
  const uint32_t t = place.quotient;
  const auto row_of = [&](int r) { return place.remainder + r * p.groups_per_item.value(); };
  const uint32_t last_row = p.a.rows - 1;
  const T* lines[kRowsAtOnce];
#pragma unroll
  for (int r = 0; r < kRowsAtOnce; ++r) lines[r] = &p.a[t](min(row_of(r), last_row), 0);

  Sum sums[kRowsAtOnce] = {};
  const int depth = p.a.cols;
  const T* const x = p.x[t].data;
  // Packs lie side by side, which spares the multiplications.
  const int64_t a_stride = kWidth > 1 ? 1 : p.a.col_stride;
  const int64_t x_stride = kWidth > 1 ? 1 : p.x.row_stride;
#pragma unroll 1
  for (int first = lane * kWidth; first < depth; first += kUnitsAtOnce * lanes * kWidth) {
    Pack<T, kWidth> factors[kUnitsAtOnce] = {};
    Pack<T, kWidth> entries[kUnitsAtOnce][kRowsAtOnce] = {};
#pragma unroll
    for (int u = 0; u < kUnitsAtOnce; ++u) {
      const int k = first + u * lanes * kWidth;
      if (k >= depth) continue;
      factors[u] = *reinterpret_cast<const Pack<T, kWidth>*>(x + k * x_stride);
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r) {
        entries[u][r] = LoadOnce(reinterpret_cast<const Pack<T, kWidth>*>(lines[r] + k * a_stride));
      }
    }
#pragma unroll
    for (int e = 0; e < kUnitsAtOnce * kWidth; ++e) {
      const Sum factor = Widen(ConjugateIf(p.a.conjugate != p.x.conjugate, factors[e / kWidth].at[e % kWidth]));
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r) {
        sums[r] = AddProduct(sums[r], Widen(entries[e / kWidth][r].at[e % kWidth]), factor);
      }
    }
  }

  AddUpLanes(sums, lanes, [&](int r, Sum total) {
    const uint32_t i = row_of(r);
    if (group >= p.groups || i > last_row) return;
    const Sum product = Scaled(p.alpha, ConjugateIf(p.a.conjugate, total));
    p.result[t](i, 0) = Rounded<Result>(IsZero(p.beta) ? product : product + Scaled(p.beta, Widen(p.c.Load(t, i, 0))));
  });
}

bool ReadsPacks(const MatrixBatch& a, const MatrixBatch& x) { return RowsArePacks(a) && RowsArePacks(x.Transposed()); }

int64_t GroupsPerItem(const MatrixBatch& a) {
  return DivideRoundingUp(a.rows, IsComplex(a.dtype) ? tuning::kComplexVectorRows : tuning::kRealVectorRows);
}

int LaneBitsFor(int64_t count, const MatrixBatch& a, bool in_packs) {
  if (RunsDownColumns(a)) return 0;
  const int64_t units = in_packs ? a.cols * SizeOf(a.dtype) / 16 : a.cols;
  int bits = 0;
  for (; 1 << bits < kThreads; ++bits) {
    const bool too_few =
        1 << bits < tuning::kFewestVectorLanes || count * GroupsPerItem(a) << bits < tuning::kAmpleVectorThreads;
    if (!too_few || units >> bits <= tuning::ShortestVectorShare(SizeOf(a.dtype))) break;
  }
  return bits;
}

}  // namespace

// The answer may not depend on alignment, which is unknown when scratch memory is sized. Packs take the fewest threads.
bool SuitsVectorProduct(int64_t count, const MatrixBatch& a) {
  const int64_t groups = count * GroupsPerItem(a);
  if (std::max({groups << LaneBitsFor(count, a, /*in_packs=*/false), a.rows, a.cols}) > INT32_MAX / 2) return false;
  const int lane_bits = LaneBitsFor(count, a, /*in_packs=*/true);
  return groups << lane_bits >= tuning::kFewestVectorThreads ||
         a.cols >> lane_bits <= tuning::kLongestShareOfFewThreads;
}

cudaError_t LaunchVectorProduct(cudaStream_t stream, int64_t count, std::complex<double> alpha, const MatrixBatch& a,
                                const MatrixBatch& x, std::complex<double> beta, const MatrixBatch& c,
                                const MatrixBatch& result) {
  return WithProductScalars(a.dtype, result.dtype, [&]<class T, class Result>() {
    const Divisor groups_per_item(GroupsPerItem(a));
    const VectorProducts<T, Result> p{static_cast<uint32_t>(count * groups_per_item.value()),
                                      groups_per_item,
                                      LaneBitsFor(count, a, ReadsPacks(a, x)),
                                      MakeScalar<Widened<T>>(alpha.real(), alpha.imag()),
                                      MakeScalar<Widened<T>>(beta.real(), beta.imag()),
                                      a,
                                      x,
                                      c,
                                      result};
    const auto kernel =
        ReadsPacks(a, x) ? VectorProductKernel<Pack<T>::kWidth, T, Result> : VectorProductKernel<1, T, Result>;
    return LaunchKernel(kernel, DivideRoundingUp(int64_t{p.groups} << p.lane_bits, kThreads), kThreads, 0, stream, p);
  });
}

}  // namespace linalg::cuda
