#include "core/algorithms/tridiagonalize.h"
#include "core/cuda/decompositions/tuning.h"
#include "core/cuda/decompositions/unrolled_team.cuh"

namespace linalg::cuda {
namespace {

using algorithms::Item;
using algorithms::Reflector;

// Rows and columns from `first` on are the item's.
template <class Team, class T, class Matrix>
__device__ __forceinline__ void Tridiagonalize(const Team& team, const algorithms::Tridiagonalization<T, Matrix>& work,
                                               int first, const MatrixBatch& a, const Reduced& reduced, bool vectors,
                                               int64_t item) {
  using R = algorithms::RealOf<T>;
  const int end = work.n;
  const int n = end - first;
  const Item<T> source(a, item);
  team.ForColumns(0, end, [&](int j) {
    team.SetRows(0, end, work.a, j, [&](int i) {
      const auto stored = [&](int row, int col) { return source.Get(row - first, col - first); };
      return i < first ? algorithms::Make<T>(0) : algorithms::HermitianEntry(stored, i, j);
    });
  });
  const R unscaling = algorithms::ScaleItem(team, end, work.a, work.d);
  work.Reduce(team);
  R* const diagonals = &At<R>(reduced.diagonals, item);
  team.ForColumns(0, end, [&](int j) {
    diagonals[j - first] = work.d[j];
    diagonals[n + j - first] = j + 1 < end ? work.e[j] : 0;
    if (j == first) diagonals[2 * n] = unscaling;
  });
  if (!vectors) return;
  work.FormQ(team);
  T* const q = &At<T>(reduced.factors[0], item);
  team.ForColumns(0, end, [&](int j) {
    team.ForRows(0, end, [&](int i) {
      if (i >= first) q[(i - first) * n + j - first] = work.a(i, j);
    });
  });
}

template <class T, int kOrder>
struct alignas(16) SharedVectors {
  T x[kOrder], v[kOrder], p[kOrder];
  Reflector<T> reflectors[kOrder];
  algorithms::RealOf<T> d[kOrder], e[kOrder];
};

template <class T, int kOrder>
__global__ __launch_bounds__(tuning::kMostPackedThreads) void InRegistersKernel(int64_t count, MatrixBatch a,
                                                                                Reduced reduced, bool vectors) {
  const BlockTeam<false> place(reduced.layout, count);
  const UnrolledTeam<kOrder> team(a.rows, place.line());
  auto& shared = *place.VectorsIn<SharedVectors<T, kOrder>>(reduced.layout);
  T column[kOrder];
  const algorithms::Tridiagonalization<T, OwnColumn<T>> work{kOrder,   {column}, shared.d, shared.e, shared.reflectors,
                                                             shared.x, shared.v, shared.p};
  Tridiagonalize(team, work, team.first(), a, reduced, vectors, place.item());
}

template <class T>
__global__ __launch_bounds__(tuning::kMostTeamThreads) void InSharedMemoryKernel(int64_t count, MatrixBatch a,
                                                                                 Reduced reduced, bool vectors) {
  using R = algorithms::RealOf<T>;
  const BlockTeam<false> team(reduced.layout, count);
  const auto n = static_cast<int>(a.rows);
  auto* const reflectors = team.VectorsIn<Reflector<T>>(reduced.layout);
  T* const x = reinterpret_cast<T*>(reflectors + n);
  R* const d = reinterpret_cast<R*>(x + 3 * n);
  const algorithms::Tridiagonalization<T, algorithms::View<T>> work{
      n, team.MatrixIn<T, true>(reduced.layout, nullptr), d, d + n, reflectors, x, x + n, x + 2 * n};
  Tridiagonalize(team, work, 0, a, reduced, vectors, team.item());
}

}  // namespace

cudaError_t LaunchTridiagonalize(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  const auto launch = [&](auto kernel, const TeamLayout& layout) {
    Reduced placed = reduced;
    placed.layout = layout;
    return LaunchTeams(kernel, layout, problems.count, stream, problems.count, problems.a, placed, problems.sets() > 0);
  };
  return WithNumber(problems.a.dtype, [&]<class T>() {
    return WithUnrolledOrder<T>(
        problems.n(),
        [&]<int kOrder>() {
          return launch(InRegistersKernel<T, kOrder>,
                        UnrolledLayout(problems.a.dtype, problems.n(), sizeof(SharedVectors<T, kOrder>)));
        },
        [&] { return launch(InSharedMemoryKernel<T>, reduced.layout); });
  });
}

}  // namespace linalg::cuda
