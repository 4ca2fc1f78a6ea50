#include "core/algorithms/spectrum.h"
#include "core/cuda/decompositions/tiny.cuh"

namespace linalg::cuda {
namespace {

template <class T, int kOrder>
__global__ __launch_bounds__(kTinyThreads) void EighKernel(SpectrumProblems problems, Staging<T> from, Staging<T> to) {
  using R = algorithms::RealOf<T>;
  const TinyItems<T, kOrder> items(problems.count);
  T entries[kOrder * kOrder], x[kOrder], v[kOrder], p[kOrder];
  R d[kOrder], e[kOrder];
  algorithms::Reflector<T> reflectors[kOrder];
  const algorithms::View<T> a{entries, kOrder, 1};

  const auto stored = items.Load(from);
  items.ForEntries([&](int i, int j) { a(i, j) = algorithms::HermitianEntry(stored, i, j); });
  const bool vectors = problems.v.cols > 0;
  const algorithms::Tridiagonalization<T, algorithms::View<T>> work{kOrder, a, d, e, reflectors, x, v, p};
  const auto outcome = algorithms::EighAlone(Unrolled(), work, vectors);
  int places[kOrder];
  items.StoreValues(problems, algorithms::Spectrum<R, false>{kOrder, d, outcome.unscaling}, outcome.info, places);
  if (vectors) items.Store(to, a, [&](int j) { return places[j]; });
}

}  // namespace

cudaError_t LaunchTinyEigh(cudaStream_t stream, const SpectrumProblems& problems) {
  return LaunchTiny<tuning::LargestTinyEigh>(
      stream, [&]<class T, int kOrder>() { return EighKernel<T, kOrder>; }, problems, problems.a, problems.v);
}

}  // namespace linalg::cuda
