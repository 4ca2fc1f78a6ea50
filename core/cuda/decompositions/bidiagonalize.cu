#include "core/algorithms/bidiagonalize.h"
#include "core/cuda/decompositions/tuning.h"
#include "core/cuda/decompositions/unrolled_team.cuh"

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
  work.Reduce(team, a, a.Transposed());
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

// In shared memory, these are followed by the item's columns of two tiles.
template <class T, int kOrder>
struct alignas(16) SharedVectors {
  algorithms::Reflector<T> left[kOrder], right[kOrder];
  algorithms::RealOf<T> d[kOrder], e[kOrder];
};

template <class T, int kOrder>
__global__ __launch_bounds__(tuning::kMostPackedThreads) void UnrolledBidiagonalizeKernel(int64_t count,
                                                                                          MatrixBatch source,
                                                                                          Reduced reduced,
                                                                                          bool vectors) {
  using R = algorithms::RealOf<T>;
  const BlockTeam<false> place(reduced.layout, count);
  const int64_t item = place.item();
  const auto n = static_cast<int>(source.rows);
  const UnrolledTeam<kOrder> team(n, place.line());
  auto& shared = *place.VectorsIn<SharedVectors<T, kOrder>>(reduced.layout);
  const Tile<T, kOrder> a{reinterpret_cast<Tile<T, kOrder>::Column*>(&shared + 1) - team.first()};
  const Tile<T, kOrder> transpose{a.columns + n};
  const algorithms::Bidiagonalization<T> work{kOrder, shared.d, shared.e, shared.left, shared.right};

  team.Load(a, kOrder, [&](int i, int j) { return Item<T>(source, item).Get(i, j); });
  const R unscaling = algorithms::ScaleItem(team, kOrder, a, shared.d);
  work.Reduce(team, a, transpose);
  R* const diagonals = &At<R>(reduced.diagonals, item);
  team.ForEach(0, n, [&](int i) {
    diagonals[i] = shared.d[team.first() + i];
    diagonals[n + i] = i + 1 < n ? shared.e[team.first() + i] : 0;
    if (i == 0) diagonals[2 * n] = unscaling;
  });
  if (!vectors) return;
  T entries[kOrder];
  const OwnColumn<T> column{entries};
  FormOwnColumn<1>(team, transpose, shared.right, kOrder, column);
  team.template Store<T>(reduced.factors[0], item, column);
  FormOwnColumn<0>(team, a, shared.left, kOrder, column);
  team.template Store<T>(reduced.factors[1], item, column);
}

}  // namespace

cudaError_t LaunchBidiagonalize(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  const DType dtype = problems.a.dtype;
  const bool vectors = problems.sets() > 0;
  const auto of_any_order = [&]<class T, bool kShared, bool kHasLanes>() {
    return LaunchTeams(BidiagonalizeKernel<T, kShared, kHasLanes>, reduced.layout, problems.count, stream,
                       problems.count, problems.a, Walk(problems.a), reduced, Walk(reduced.factors[0]), vectors);
  };
  return WithNumber(dtype, [&]<class T>() {
    const auto unrolled = [&]<int kOrder>() {
      constexpr int64_t kColumnBytes = sizeof(typename Tile<T, kOrder>::Column);
      Reduced placed = reduced;
      placed.layout =
          UnrolledLayout(dtype, problems.n(), sizeof(SharedVectors<T, kOrder>) + 2 * problems.n() * kColumnBytes);
      return LaunchTeams(UnrolledBidiagonalizeKernel<T, kOrder>, placed.layout, problems.count, stream, problems.count,
                         problems.a, placed, vectors);
    };
    return WithUnrolledOrder<T>(problems.n(), unrolled, [&] {
      return reduced.layout.is_shared ? of_any_order.template operator()<T, true, false>()
                                      : of_any_order.template operator()<T, false, true>();
    });
  });
}

}  // namespace linalg::cuda
