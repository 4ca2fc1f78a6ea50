#include "core/algorithms/bidiagonalize.h"
#include "core/cuda/decompositions/block_team.cuh"
#include "core/cuda/decompositions/tuning.h"

namespace linalg::cuda {
namespace {

using algorithms::Item;

template <class T, bool kShared, bool kHasLanes>
__global__ __launch_bounds__(tuning::kMostTeamThreads) void BidiagonalizeKernel(int64_t count, MatrixBatch source,
                                                                                Walk source_walk, Reduced reduced,
                                                                                Walk walk, bool vectors) {
  using R = algorithms::RealOf<T>;
  const BlockTeam<kHasLanes> team(reduced.layout, count);
  const int64_t item = team.item();
  const auto n = static_cast<int>(source.rows);
  const auto a = team.template MatrixIn<T, kShared>(reduced.layout, reduced.work.data);
  auto* const reflectors = team.template VectorsIn<algorithms::Reflector<T>>(reduced.layout);
  R* const d = reinterpret_cast<R*>(reflectors + 2 * n);
  const algorithms::Bidiagonalization<T> work{n, d, d + n, reflectors, reflectors + n};

  team.ForEach(source_walk, [&](int i, int j) { a(i, j) = Item<T>(source, item).Get(i, j); });
  team.Sync();
  const R unscaling = algorithms::ScaleItem(team, n, a, d);
  work.Reduce(team, a);
  R* const diagonals = &At<R>(reduced.diagonals, item);
  team.ForEach(0, 2 * n + 1, [&](int i) { diagonals[i] = i < 2 * n - 1 ? d[i] : unscaling; });
  if (!vectors) return;

  // There is room for one factor at a time, so P's reflectors wait where it will lie.
  const Item<T> p(reduced.factors[0], item);
  const Item<T> q(reduced.factors[1], item);
  team.ForEach(walk, [&](int i, int j) { p.Set(i, j, work.SeedOfP(a, i, j)); });
  team.Sync();
  work.FormQ(team, a);
  team.ForEach(walk, [&](int i, int j) { q.Set(i, j, a(i, j)); });
  team.ForEach(walk, [&](int i, int j) { a(i, j) = p.Get(i, j); });
  team.Sync();
  work.FormP(team, a);
  team.ForEach(walk, [&](int i, int j) { p.Set(i, j, a(i, j)); });
}

}  // namespace

cudaError_t LaunchBidiagonalize(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  return WithLayout(problems.a.dtype, reduced.layout, [&]<class T, bool kShared, bool kHasLanes>() {
    return LaunchTeams(BidiagonalizeKernel<T, kShared, kHasLanes>, reduced.layout, problems.count, stream,
                       problems.count, problems.a, Walk(problems.a), reduced, Walk(reduced.factors[0]),
                       problems.sets() > 0);
  });
}

}  // namespace linalg::cuda
