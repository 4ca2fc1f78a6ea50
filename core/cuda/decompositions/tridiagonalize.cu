#include "core/algorithms/tridiagonalize.h"
#include "core/cuda/decompositions/block_team.cuh"
#include "core/cuda/decompositions/tuning.h"

namespace linalg::cuda {
namespace {

using algorithms::Item;
using algorithms::Reflector;

// Each thread has one column in its registers. The item lies in the last rows and columns of a matrix of constant
// order, whose first steps are skipped, so that a smaller item costs only its own work.
class RegisterTeam : public algorithms::Alone<true> {
 public:
  __device__ RegisterTeam(int first, int column) : first_(first), column_(column) {}

  template <class F>
  __device__ __forceinline__ void ForSteps(int begin, int end, const F& f) const {
    Alone::ForSteps(begin, end, [&](int k) {
      if (k >= first_) f(k);
    });
  }
  template <class F>
  __device__ __forceinline__ void ForStepsDown(int begin, int end, const F& f) const {
    Alone::ForStepsDown(begin, end, [&](int k) {
      if (k >= first_) f(k);
    });
  }
  template <class F>
  __device__ __forceinline__ void ForColumns(int begin, int end, const F& f) const {
    if (column_ >= begin && column_ < end) f(column_);
  }
  __device__ static void Sync() { __syncthreads(); }

 private:
  int first_, column_;
};

template <class T>
struct OwnColumn {
  __device__ T& operator()(int i, int /*j*/) const { return entries[i]; }

  T* entries;
};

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
  const int first = kOrder - static_cast<int>(a.rows);
  auto& shared = *place.VectorsIn<SharedVectors<T, kOrder>>(reduced.layout);
  T column[kOrder];
  const algorithms::Tridiagonalization<T, OwnColumn<T>> work{kOrder,   {column}, shared.d, shared.e, shared.reflectors,
                                                             shared.x, shared.v, shared.p};
  Tridiagonalize(RegisterTeam(first, first + place.line()), work, first, a, reduced, vectors, place.item());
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

template <class T, int kOrder>
cudaError_t LaunchInRegisters(cudaStream_t stream, const SpectrumProblems& problems, Reduced reduced) {
  reduced.layout =
      TeamLayout::For(problems.a.dtype, /*rows=*/0, problems.n(), 1, sizeof(SharedVectors<T, kOrder>), INT32_MAX);
  return LaunchTeams(InRegistersKernel<T, kOrder>, reduced.layout, problems.count, stream, problems.count, problems.a,
                     reduced, problems.sets() > 0);
}

}  // namespace

cudaError_t LaunchTridiagonalize(cudaStream_t stream, const SpectrumProblems& problems, const Reduced& reduced) {
  return WithNumber(problems.a.dtype, [&]<class T>() {
    if (problems.n() <= 16) return LaunchInRegisters<T, 16>(stream, problems, reduced);
    if constexpr (!algorithms::kIsComplex<T>) {
      if (problems.n() <= 32) return LaunchInRegisters<T, 32>(stream, problems, reduced);
    }
    return LaunchTeams(InSharedMemoryKernel<T>, reduced.layout, problems.count, stream, problems.count, problems.a,
                       reduced, problems.sets() > 0);
  });
}

}  // namespace linalg::cuda
