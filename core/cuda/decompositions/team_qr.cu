#include "core/algorithms/qr.h"
#include "core/cuda/decompositions/block_team.cuh"
#include "core/cuda/decompositions/tuning.h"
#include "core/ops/info.h"

namespace linalg::cuda {
namespace {

using algorithms::Item;

template <class T, bool kShared, bool kHasLanes>
__global__ __launch_bounds__(tuning::kMostTeamThreads) void QrKernel(QrProblems problems, TeamLayout layout, void* work,
                                                                     Walk a_walk, Walk q_walk, Walk r_walk) {
  using R = algorithms::RealOf<T>;
  const BlockTeam<kHasLanes> team(layout, problems.count);
  const int64_t item = team.item();
  const auto n = static_cast<int>(problems.a.cols);
  const auto a = team.template MatrixIn<T, kShared>(layout, work);
  auto* const reflectors = team.template VectorsIn<algorithms::Reflector<T>>(layout);
  R* const diagonal = reinterpret_cast<R*>(reflectors + n);
  const algorithms::QrFactors<T> factors{static_cast<int>(problems.a.rows), n, a, reflectors, diagonal, diagonal + n};

  team.ForEach(a_walk, [&](int i, int j) { a(i, j) = Item<T>(problems.a, item).Get(i, j); });
  team.Sync();
  const R spoiler = factors.Factor(team);
  const T spoiled = algorithms::Make<T>(spoiler, spoiler);
  const auto taus = static_cast<int>(problems.taus.rows);
  team.ForEach(r_walk, [&](int i, int j) {
    Item<T>(problems.r, item).Set(i, j, factors.Entry(i, j, /*raw=*/taus > 0, spoiler));
  });
  team.ForEach(0, taus, [&](int k) { Item<T>(problems.taus, item).Set(k, 0, reflectors[k].tau + spoiled); });
  team.ForEach(0, 1, [&](int) { At<int32_t>(problems.info, item) = spoiler == 0 ? 0 : kInfoNotFinite; });
  if (problems.q.cols == 0) return;
  team.Sync();
  factors.FormColumnsOfQ(team, static_cast<int>(problems.q.cols));
  team.ForEach(q_walk, [&](int i, int j) { Item<T>(problems.q, item).Set(i, j, a(i, j) + spoiled); });
}

}  // namespace

cudaError_t LaunchTeamQr(cudaStream_t stream, const QrProblems& problems, const TeamLayout& layout, void* work) {
  return WithLayout(problems.a.dtype, layout, [&]<class T, bool kShared, bool kHasLanes>() {
    return LaunchTeams(QrKernel<T, kShared, kHasLanes>, layout, problems.count, stream, problems, layout, work,
                       Walk(problems.a), Walk(problems.q), Walk(problems.r));
  });
}

}  // namespace linalg::cuda
