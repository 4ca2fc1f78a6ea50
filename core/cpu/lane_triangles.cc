#include "core/cpu/lane_triangles.h"

#include <array>
#include <complex>

#include "core/cpu/lane_substitution.h"
#include "core/ops/triangles.h"

namespace linalg::cpu {
namespace {

template <class T>
HWY_INLINE LaneValue<T> Conjugate(LaneValue<T> x) {
  return {x.re, hn::Neg(x.im)};
}

// Overwrites the lower triangle with L, and calls the prefetcher n times. Returns the lanes whose pivots were all
// positive and of a safe size. A NaN or an Inf spoils the pivot of its row.
template <class T>
[[gnu::noinline, gnu::flatten]] VectorMask<T> FactorLower(const LaneMatrix<T> a, int64_t n, Prefetcher<T> prefetcher) {
  const VectorTag<T> tag;
  VectorMask<T> sound = hn::FirstN(tag, kLanes<T>);
  for (int64_t j = 0; j < n; ++j) {
    prefetcher();
    InBlocks<4>(j, n, [&]<int64_t kRows>(int64_t top) {
      std::array<LaneValue<T>, kRows> column;
      for (int64_t i = 0; i < kRows; ++i) column[i] = a.Get(top + i, j);
      for (int64_t p = 0; p < j; ++p) {
        const LaneValue<T> factor = Conjugate(a.Get(j, p));
        for (int64_t i = 0; i < kRows; ++i) column[i] = MinusProduct(column[i], a.Get(top + i, p), factor);
      }
      for (int64_t i = 0; i < kRows; ++i) a.Set(top + i, j, column[i]);
    });
    const Vector<T> pivot = a.Get(j, j).re;
    sound = hn::And(sound, hn::And(hn::Gt(pivot, hn::Zero(tag)), IsInvertible<T>({pivot, hn::Zero(tag)})));
    const Vector<T> root = hn::Sqrt(pivot);
    const Vector<T> reciprocal = hn::Div(hn::Set(tag, 1), root);
    a.Set(j, j, {root, hn::Zero(tag)});
    for (int64_t i = j + 1; i < n; ++i) {
      const LaneValue<T> entry = a.Get(i, j);
      a.Set(i, j, {hn::Mul(entry.re, reciprocal), hn::Mul(entry.im, reciprocal)});
    }
  }
  return sound;
}

// With L in the lower triangle, solves L L^H x = b.
template <class T>
void SolveWithFactor(const LaneMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
  SolveTriangle<Triangle::kLower>(Diagonal::kStored, system, n, width, prefetcher);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) system.Set(j, i, Conjugate(system.Get(i, j)));
  }
  SolveTriangle<Triangle::kUpper>(Diagonal::kStored, system, n, width, prefetcher);
}

// The first operand, seen so that its stored triangle is the lower one.
template <class T>
MatrixBatch LowerOperand(const KernelCall& call) {
  if (StoredTriangle(*call.attributes) == Triangle::kLower) return call.operands[0];
  MatrixBatch adjoint = call.operands[0].Transposed();
  adjoint.conjugate = kIsComplex<T> && !adjoint.conjugate;
  return adjoint;
}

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
    Conclude<T>(call, group, sound, redo);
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
    Conclude<T>(call, group, sound, redo);
  });
}

template <class T>
void LaneTriangles<T>::CholeskySolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  SolveGroups<T>(call, LowerOperand<T>(call), items, scratch, redo,
                 [](LaneMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
                   SolveWithFactor(system, n, width, prefetcher);
                   return SoundSubstitutions(Diagonal::kStored, system, n);
                 });
}

template <class T>
void LaneTriangles<T>::PositiveSolve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  SolveGroups<T>(call, LowerOperand<T>(call), items, scratch, redo,
                 [](LaneMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
                   const VectorMask<T> sound = FactorLower(system, n, prefetcher);
                   SolveWithFactor(system, n, width, prefetcher.Of({}));
                   return sound;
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
