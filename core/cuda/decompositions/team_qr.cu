#include "core/algorithms/qr.h"
#include "core/cuda/decompositions/tuning.h"
#include "core/cuda/decompositions/unrolled_team.cuh"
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

// In shared memory, these are followed by the item's columns of a tile.
template <class T, int kOrder>
struct alignas(16) SharedVectors {
  algorithms::Reflector<T> reflectors[kOrder];
  algorithms::RealOf<T> diagonal[kOrder], unscalings[kOrder];
};

// For items that are not wide.
template <class T, int kOrder>
__global__ __launch_bounds__(tuning::kMostPackedThreads) void UnrolledQrKernel(QrProblems problems, TeamLayout layout) {
  using R = algorithms::RealOf<T>;
  const BlockTeam<false> place(layout, problems.count);
  const int64_t item = place.item();
  const UnrolledTeam<kOrder> team(problems.a.rows, place.line());
  const int end = team.first() + static_cast<int>(problems.a.cols);
  auto& shared = *place.VectorsIn<SharedVectors<T, kOrder>>(layout);
  const Tile<T, kOrder> a{reinterpret_cast<Tile<T, kOrder>::Column*>(&shared + 1) - team.first()};
  const algorithms::QrFactors<T, Tile<T, kOrder>> factors{kOrder,           end, a, shared.reflectors, shared.diagonal,
                                                          shared.unscalings};

  team.Load(a, end, [&](int i, int j) { return Item<T>(problems.a, item).Get(i, j); });
  const R spoiler = factors.Factor(team);
  const T spoiled = algorithms::Make<T>(spoiler, spoiler);
  const auto taus = static_cast<int>(problems.taus.rows);
  team.template Store<T>(problems.r, item,
                         [&](int i, int j) { return factors.Entry(i, j, /*raw=*/taus > 0, spoiler); });
  team.ForEach(0, taus,
               [&](int k) { At<T>(problems.taus, item, k) = shared.reflectors[team.first() + k].tau + spoiled; });
  team.ForEach(0, 1, [&](int) { At<int32_t>(problems.info, item) = spoiler == 0 ? 0 : kInfoNotFinite; });
  if (problems.q.cols == 0) return;
  T entries[kOrder];
  FormOwnColumn<0>(team, a, shared.reflectors, end, OwnColumn<T>{entries});
  team.template Store<T>(problems.q, item, [&](int i, int) { return entries[i] + spoiled; });
}

}  // namespace

cudaError_t LaunchTeamQr(cudaStream_t stream, const QrProblems& problems, const TeamLayout& layout, void* work) {
  const MatrixBatch& a = problems.a;
  return WithNumber(a.dtype, [&]<class T>() {
    const auto of_any_shape = [&] {
      const auto kernel = !layout.is_shared  ? QrKernel<T, false, true>
                          : layout.lanes > 1 ? QrKernel<T, true, true>
                                             : QrKernel<T, true, false>;
      return LaunchTeams(kernel, layout, problems.count, stream, problems, layout, work, Walk(a), Walk(problems.q),
                         Walk(problems.r));
    };
    const auto unrolled = [&]<int kOrder>() {
      constexpr int64_t kColumnBytes = sizeof(typename Tile<T, kOrder>::Column);
      const TeamLayout placed = UnrolledLayout(a.dtype, std::max(a.cols, problems.q.cols),
                                               sizeof(SharedVectors<T, kOrder>) + a.cols * kColumnBytes);
      return LaunchTeams(UnrolledQrKernel<T, kOrder>, placed, problems.count, stream, problems, placed);
    };
    if (a.rows < a.cols) return of_any_shape();
    return WithUnrolledOrder<T>(a.rows, unrolled, of_any_shape);
  });
}

}  // namespace linalg::cuda
