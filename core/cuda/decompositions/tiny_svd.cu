#include "core/algorithms/spectrum.h"
#include "core/cuda/decompositions/tiny.cuh"

namespace linalg::cuda {
namespace {

// One copy of a sweep's code serves every length, since a copy for each would overflow the instruction cache. The
// diagonals then lie in local memory, and only the vectors in registers.
template <int kOrder>
struct RolledSweeps : algorithms::MaskedSweeps<algorithms::Alone<>> {
  template <class F>
  __device__ __forceinline__ static void ForStepsDown(int begin, int end, const F& f) {
#pragma unroll 1
    for (int i = end - 1; i >= begin; --i) f(i);
  }
  template <class F>
  __device__ __forceinline__ static void ForRows(int /*begin*/, int end, const F& f) {
#pragma unroll
    for (int i = 0; i < kOrder - 1; ++i) {
      if (i >= end) break;
      f(i);
    }
  }
  template <class R, class Step>
  __device__ __forceinline__ static void ForSwept(R first, int last, bool active, const Step& step) {
    ForRows(0, last, [&](int i) { step(i, active && first < R(i), active && first <= R(i)); });
  }
};

template <class T, int kOrder>
__global__ __launch_bounds__(kTinyThreads) void SvdKernel(SpectrumProblems problems, Staging<T> from, Staging<T> to_u,
                                                          Staging<T> to_v) {
  using R = algorithms::RealOf<T>;
  using Sweeps = std::conditional_t<(kOrder > tuning::kLargestUnrolledSvdSweeps), RolledSweeps<kOrder>,
                                    algorithms::MaskedSweeps<Unrolled>>;
  const TinyItems<T, kOrder> items(problems.count);
  T entries[2][kOrder * kOrder];
  R d[kOrder], e[kOrder];
  algorithms::Reflector<T> left[kOrder], right[kOrder];
  const algorithms::View<T> a{entries[0], kOrder, 1};
  const algorithms::View<T> v{entries[1], kOrder, 1};

  const auto stored = items.Load(from);
  items.ForEntries([&](int i, int j) { a(i, j) = stored(i, j); });
  const bool vectors = problems.v.cols > 0;
  const auto outcome = algorithms::SvdAlone(Unrolled(), algorithms::Bidiagonalization<T>{kOrder, d, e, left, right}, a,
                                            v, vectors, Sweeps());
  int places[kOrder];
  items.StoreValues(problems, algorithms::Spectrum<R, true>{kOrder, d, outcome.unscaling}, outcome.info, places);
  if (!vectors) return;
  items.Store(to_u, a, [&](int j) { return places[j]; });
  items.Store(to_v, v, [&](int j) { return places[j]; });
}

}  // namespace

cudaError_t LaunchTinySvd(cudaStream_t stream, const SpectrumProblems& problems) {
  return LaunchTiny<tuning::LargestTinySvd>(
      stream, [&]<class T, int kOrder>() { return SvdKernel<T, kOrder>; }, problems, problems.a, problems.u,
      problems.v);
}

}  // namespace linalg::cuda
