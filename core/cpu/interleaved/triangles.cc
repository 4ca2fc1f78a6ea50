// Cholesky and substitution with small matrices, one to a SIMD lane.
#include "core/cpu/interleaved/cholesky.h"
#include "core/cpu/interleaved/screen.h"

namespace linalg::cpu {
namespace {

// Loads `a` and b, and calls solve(system, n, width, prefetcher), which returns the OK lanes.
template <class T, class Solve>
void SolveGroups(const KernelCall& call, const MatrixBatch& a, Interval items, std::byte* scratch, Redo redo,
                 const Solve& solve) {
  const MatrixBatch& b = call.operands[1];
  const int64_t n = a.rows;
  const auto system = InterleavedMatrix<T>::In(scratch, RowLength(n + b.cols));
  const Prefetcher<T> fetch_a(a, n);
  ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
    Interleaving<T>::Load(a, group, system);
    Interleaving<T>::Load(b, group, system.From(0, n));
    const VectorMask<T> ok = solve(system, n, n + b.cols, fetch_a.Of(next));
    Interleaving<T>::Store(system.From(0, n), call.results[0], group);
    Conclude<T>(call.results.back(), group, ok, redo);
  });
}

}  // namespace

template <class T>
void InterleavedTriangles<T>::Cholesky(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  // The transpose of U is the lower factor of the transpose of A.
  const bool lower = StoredTriangle(*call.attributes) == Triangle::kLower;
  const MatrixBatch a = lower ? call.operands[0] : call.operands[0].Transposed();
  const MatrixBatch c = lower ? call.results[0] : call.results[0].Transposed();
  const int64_t n = a.rows;
  const auto factor = InterleavedMatrix<T>::In(scratch, RowLength(n));
  const Prefetcher<T> fetch_a(a, n);
  ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
    Interleaving<T>::Load(a, group, factor);
    const VectorMask<T> ok = FactorLower(factor, n, fetch_a.Of(next));
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = i + 1; j < n; ++j) factor.Set(i, j, InterleavedValue<T>::All(0));
    }
    Interleaving<T>::Store(factor, c, group);
    Conclude<T>(call.results.back(), group, ok, redo);
  });
}

template <class T>
void InterleavedTriangles<T>::CholeskySolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  SolveGroups<T>(call, LowerOperand(call), items, scratch, redo,
                 [](InterleavedMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
                   SolveWithFactor(system, n, width, prefetcher);
                   return hn::And(SafeSubstitutions(Diagonal::kStored, system, n), ScreenCholesky(system, n));
                 });
}

template <class T>
void InterleavedTriangles<T>::PositiveSolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  SolveGroups<T>(call, LowerOperand(call), items, scratch, redo,
                 [](InterleavedMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
                   const VectorMask<T> ok = FactorLower(system, n, prefetcher);
                   SolveWithFactor(system, n, width, prefetcher.Of({}));
                   return hn::And(ok, ScreenCholesky(system, n));
                 });
}

template <class T>
void InterleavedTriangles<T>::TriangularSolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  const Diagonal diagonal = HasUnitDiagonal(*call.attributes) ? Diagonal::kUnit : Diagonal::kStored;
  const auto solve = SolvedTriangle(*call.attributes) == Triangle::kLower ? SolveTriangle<Triangle::kLower, T>
                                                                          : SolveTriangle<Triangle::kUpper, T>;
  SolveGroups<T>(call, call.operands[0], items, scratch, redo,
                 [&](InterleavedMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
                   solve(diagonal, system, n, width, prefetcher);
                   return SafeSubstitutions(diagonal, system, n);
                 });
}

LINALG_INSTANTIATE(struct InterleavedTriangles);

}  // namespace linalg::cpu
