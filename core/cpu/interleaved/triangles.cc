#include "core/cpu/interleaved/triangles.h"

#include <complex>

#include "core/cpu/interleaved/cholesky.h"
#include "core/cpu/interleaved/screen.h"

namespace linalg::cpu {
namespace {

// Loads `a` and b, and calls solve(system, n, width, prefetcher), which returns the sound lanes.
template <class T, class Solve>
void SolveGroups(const KernelCall& call, const MatrixBatch& a, Interval items, std::byte* scratch,
                 typename LaneLu<T>::Redo redo, const Solve& solve) {
  const MatrixBatch& b = call.operands[1];
  const int64_t n = a.rows;
  const auto system = LaneMatrix<T>::In(scratch, RowLength(n + b.cols));
  const Prefetcher<T> fetch_a(a, n);
  ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
    LaneTransfer<T>::Load(a, group, system);
    LaneTransfer<T>::Load(b, group, system.From(0, n));
    const VectorMask<T> sound = solve(system, n, n + b.cols, fetch_a.Of(next));
    LaneTransfer<T>::Store(system.From(0, n), call.results[0], group);
    Conclude<T>(call.results.back(), group, sound, redo);
  });
}

}  // namespace

template <class T>
void LaneTriangles<T>::Cholesky(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  // The transpose of U is the lower factor of the transpose of A.
  const bool lower = StoredTriangle(*call.attributes) == Triangle::kLower;
  const MatrixBatch a = lower ? call.operands[0] : call.operands[0].Transposed();
  const MatrixBatch c = lower ? call.results[0] : call.results[0].Transposed();
  const int64_t n = a.rows;
  const auto factor = LaneMatrix<T>::In(scratch, RowLength(n));
  const Prefetcher<T> fetch_a(a, n);
  ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
    LaneTransfer<T>::Load(a, group, factor);
    const VectorMask<T> sound = FactorLower(factor, n, fetch_a.Of(next));
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = i + 1; j < n; ++j) factor.Set(i, j, LaneValue<T>::All(0));
    }
    LaneTransfer<T>::Store(factor, c, group);
    Conclude<T>(call.results.back(), group, sound, redo);
  });
}

template <class T>
void LaneTriangles<T>::CholeskySolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  SolveGroups<T>(call, LowerOperand(call), items, scratch, redo,
                 [](LaneMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
                   SolveWithFactor(system, n, width, prefetcher);
                   return hn::And(SoundSubstitutions(Diagonal::kStored, system, n), ScreenCholesky(system, n));
                 });
}

template <class T>
void LaneTriangles<T>::PositiveSolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  SolveGroups<T>(call, LowerOperand(call), items, scratch, redo,
                 [](LaneMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
                   const VectorMask<T> sound = FactorLower(system, n, prefetcher);
                   SolveWithFactor(system, n, width, prefetcher.Of({}));
                   return hn::And(sound, ScreenCholesky(system, n));
                 });
}

template <class T>
void LaneTriangles<T>::TriangularSolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  const Diagonal diagonal = HasUnitDiagonal(*call.attributes) ? Diagonal::kUnit : Diagonal::kStored;
  const auto solve = SolvedTriangle(*call.attributes) == Triangle::kLower ? SolveTriangle<Triangle::kLower, T>
                                                                          : SolveTriangle<Triangle::kUpper, T>;
  SolveGroups<T>(call, call.operands[0], items, scratch, redo,
                 [&](LaneMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
                   solve(diagonal, system, n, width, prefetcher);
                   return SoundSubstitutions(diagonal, system, n);
                 });
}

template struct LaneTriangles<float>;
template struct LaneTriangles<double>;
template struct LaneTriangles<std::complex<float>>;
template struct LaneTriangles<std::complex<double>>;

}  // namespace linalg::cpu
