#include "core/algorithms/qr.h"
#include "core/cuda/decompositions/tiny.cuh"
#include "core/ops/info.h"

namespace linalg::cuda {
namespace {

template <class T, int kOrder>
__global__ __launch_bounds__(kTinyThreads) void QrKernel(QrProblems problems, Staging<T> from, Staging<T> to_q,
                                                         Staging<T> to_r) {
  using R = algorithms::RealOf<T>;
  const TinyItems<T, kOrder> items(problems.count);
  T entries[kOrder * kOrder];
  R diagonal[kOrder], unscalings[kOrder];
  algorithms::Reflector<T> reflectors[kOrder];
  const algorithms::View<T> a{entries, kOrder, 1};
  const algorithms::QrFactors<T> factors{kOrder, kOrder, a, reflectors, diagonal, unscalings};

  const auto stored = items.Load(from);
  items.ForEntries([&](int i, int j) { a(i, j) = stored(i, j); });
  const R spoiler = factors.Factor(Unrolled());
  const T spoiled = algorithms::Make<T>(spoiler, spoiler);
  const bool raw = problems.taus.rows > 0;
  const auto in_place = [](int j) { return j; };
  items.Store(
      to_r, [&](int i, int j) { return factors.Entry(i, j, raw, spoiler); }, in_place);
  if (items.has_item()) {
    At<int32_t>(problems.info, items.item()) = spoiler == 0 ? 0 : kInfoNotFinite;
    if (raw)
      Unrolled::ForSteps(0, kOrder,
                         [&](int k) { At<T>(problems.taus, items.item(), k) = reflectors[k].tau + spoiled; });
  }
  if (problems.q.cols == 0) return;
  factors.FormColumnsOfQ(Unrolled(), kOrder);
  items.Store(
      to_q, [&](int i, int j) { return a(i, j) + spoiled; }, in_place);
}

}  // namespace

cudaError_t LaunchTinyQr(cudaStream_t stream, const QrProblems& problems) {
  return LaunchTiny<tuning::LargestTinyQr>(
      stream, [&]<class T, int kOrder>() { return QrKernel<T, kOrder>; }, problems, problems.a, problems.q, problems.r);
}

}  // namespace linalg::cuda
