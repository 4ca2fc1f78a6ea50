// LU of small square matrices, one to a SIMD lane, and what follows from it.
#include "core/ops/solvers/lu.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/cpu/interleaved/elimination.h"
#include "core/cpu/interleaved/screen.h"
#include "core/cpu/interleaved/substitution.h"
#include "core/cpu/interleaved/transfer.h"
#include "core/cpu/solvers/determinant.h"
#include "core/cpu/tuning.h"
#include "core/ops/solvers/column_balance.h"

namespace linalg::cpu {
namespace {

// Applies each item's own swaps to its lane of x, or undoes them.
template <class T>
void SwapRows(const MatrixBatch& pivots, Interval group, bool undo, const InterleavedMatrix<T> x, int64_t columns) {
  std::array<const int32_t*, kLanes<T>> lists;
  for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
    lists[lane] = pivots.item<const int32_t>(std::min(group.begin + lane, group.end - 1));
  }
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t step = 0; step < pivots.rows; ++step) {
      const int64_t k = undo ? pivots.rows - 1 - step : step;
      for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
        Real<T>* const upper = x.At(k, j) + lane;
        Real<T>* const lower = x.At(lists[lane][k * pivots.row_stride] - 1, j) + lane;
        for (int64_t part = 0; part < kParts<T>; ++part) std::swap(upper[part * kLanes<T>], lower[part * kLanes<T>]);
      }
    }
  }
}

template <class T>
void StorePivots(const Real<T>* pivot_rows, const MatrixBatch& pivots, Interval group) {
  const int64_t n = pivots.rows;
  for (int64_t lane = 0; lane < group.size(); ++lane) {
    int32_t* const list = pivots.item<int32_t>(group.begin + lane);
    for (int64_t k = 0; k < n; ++k) list[k] = static_cast<int32_t>(pivot_rows[k * kLanes<T> + lane]) + 1;
  }
}

// The lanes whose inverse needs no balancing of columns.
template <class T>
VectorMask<T> HaveNearbyPivots(const InterleavedMatrix<T> lu, int64_t n) {
  Vector<T> least = Magnitude(lu.Get(0, 0));
  Vector<T> most = least;
  for (int64_t k = 1; k < n; ++k) {
    least = hn::Min(least, Magnitude(lu.Get(k, k)));
    most = hn::Max(most, Magnitude(lu.Get(k, k)));
  }
  const Real<T> widest = std::ldexp(Real<T>{1}, ExponentRange<Real<T>>::kWidest);
  return hn::Le(most, hn::Mul(least, hn::Set(VectorTag<T>(), widest)));
}

}  // namespace

template <class T>
void InterleavedLu<T>::Factor(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  const MatrixBatch& a = call.operands[0];
  const MatrixBatch& lu = call.results[0];
  const int64_t n = a.rows;
  const auto factors = InterleavedMatrix<T>::In(scratch, RowLength(n));
  Real<T>* const pivot_rows = factors.At(n, 0);
  const InterleavedElimination<T> elimination(factors, n, n, pivot_rows);
  const Prefetcher<T> fetch_a(a, n);
  const Prefetcher<T> fetch_lu(lu, n);
  ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
    Interleaving<T>::Load(a, group, factors);
    const VectorMask<T> ok = elimination.Run(fetch_a.Of(next), fetch_lu.Of(group));
    Interleaving<T>::Store(factors, lu, group);
    StorePivots<T>(pivot_rows, call.results[1], group);
    Conclude<T>(call.results.back(), group, ok, redo);
  });
}

template <class T>
void InterleavedLu<T>::Substitute(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  const Transpose transpose = LuSolveTranspose(*call.attributes);
  const bool transposed = transpose != Transpose::kNone;
  MatrixBatch lu = transposed ? call.operands[0].Transposed() : call.operands[0];
  if (transpose == Transpose::kConjugateTranspose) lu.conjugate = !lu.conjugate;
  const MatrixBatch& pivots = call.operands[1];
  const MatrixBatch& b = call.operands[2];
  const int64_t n = lu.rows;
  const int64_t width = n + b.cols;
  const auto system = InterleavedMatrix<T>::In(scratch, RowLength(width));
  const InterleavedMatrix<T> x = system.From(0, n);
  const Prefetcher<T> fetch_lu(lu, 2 * n);
  ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
    Interleaving<T>::Load(b, group, x);
    if (!transposed) SwapRows(pivots, group, /*undo=*/false, x, b.cols);
    Interleaving<T>::Load(lu, group, system);
    Prefetcher<T> prefetcher = fetch_lu.Of(next);
    SolveTriangle<Triangle::kLower>(transposed ? Diagonal::kStored : Diagonal::kUnit, system, n, width, prefetcher);
    SolveTriangle<Triangle::kUpper>(transposed ? Diagonal::kUnit : Diagonal::kStored, system, n, width, prefetcher);
    const VectorMask<T> ok = hn::And(SafeSubstitutions(Diagonal::kStored, system, n), ScreenLu(system, n, transposed));
    if (transposed) SwapRows(pivots, group, /*undo=*/true, x, b.cols);
    Interleaving<T>::Store(x, call.results[0], group);
    Conclude<T>(call.results.back(), group, ok, redo);
  });
}

template <class T>
void InterleavedLu<T>::Solve(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  const MatrixBatch& a = call.operands[0];
  const MatrixBatch& b = call.operands[1];
  const int64_t n = a.rows;
  const int64_t width = n + b.cols;
  const auto system = InterleavedMatrix<T>::In(scratch, RowLength(width));
  const Prefetcher<T> fetch_a(a, n);
  const Prefetcher<T> fetch_b(b, n);
  const Prefetcher<T> fetch_x(call.results[0], n);
  // Keeping L costs swaps, so it is done only while U alone does not clear the pivots. x is the same either way.
  bool keeps_l = false;
  ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
    VectorMask<T> ok;
    for (bool screened = false; !screened;) {
      Interleaving<T>::Load(a, group, system);
      Interleaving<T>::Load(b, group, system.From(0, n));
      ok = InterleavedElimination<T>(system, n, width, keeps_l ? system.At(n, 0) : nullptr)
               .Run(fetch_a.Of(next), fetch_b.Of(next));
      const bool cleared = hn::AllTrue(VectorTag<T>(), ScreenUpper(system, n));
      if (!cleared && keeps_l) ok = hn::And(ok, ScreenLu(system, n));
      screened = cleared || keeps_l;
      keeps_l = !cleared;
    }
    Prefetcher<T> prefetcher = fetch_x.Of(next);
    SolveTriangle<Triangle::kUpper>(Diagonal::kStored, system, n, width, prefetcher);
    Interleaving<T>::Store(system.From(0, n), call.results[0], group);
    Conclude<T>(call.results.back(), group, ok, redo);
  });
}

template <class T>
void InterleavedLu<T>::Determinant(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  const MatrixBatch& a = call.operands[0];
  const int64_t n = a.rows;
  const auto factors = InterleavedMatrix<T>::In(scratch, RowLength(n));
  Real<T>* const pivot_rows = factors.At(n, 0);
  const InterleavedElimination<T> elimination(factors, n, n, pivot_rows);
  const Prefetcher<T> fetch_a(a, n);
  ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
    Interleaving<T>::Load(a, group, factors);
    const VectorMask<T> ok = elimination.Run(fetch_a.Of(next), fetch_a.Of({}));
    for (int64_t lane = 0; lane < group.size(); ++lane) {
      StoreDeterminant<T>(call, group.begin + lane, [&](int64_t k) {
        T pivot = factors.At(k, k)[lane];
        if constexpr (kIsComplex<T>) pivot.imag(factors.At(k, k)[kLanes<T> + lane]);
        return pivot * static_cast<Real<T>>(1 - 2 * (pivot_rows[k * kLanes<T> + lane] != k));
      });
    }
    Conclude<T>(call.results.back(), group, ok, redo);
  });
}

// As DenseLu::Invert, it solves the transposed system.
template <class T>
void InterleavedLu<T>::Invert(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  const MatrixBatch& a = call.operands[0];
  const int64_t n = a.rows;
  const auto system = InterleavedMatrix<T>::In(scratch, RowLength(2 * n));
  const InterleavedMatrix<T> x = system.From(0, n);
  Real<T>* const pivot_rows = system.At(n, 0);
  const InterleavedElimination<T> elimination(system, n, n, pivot_rows);
  std::array<int32_t, kLanes<T> * kInterleavedRightHandSides> lists;
  const MatrixBatch pivots{lists.data(), DType::kInt32, n, 1, n, 1};
  const Prefetcher<T> fetch_a(a, n);
  const Prefetcher<T> fetch_x(call.results[0], n);
  ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
    Interleaving<T>::Load(a, group, system);
    VectorMask<T> ok = elimination.Run(fetch_a.Of(next), fetch_x.Of(group));
    ok = hn::And(ok, hn::And(ScreenLu(system, n), HaveNearbyPivots(system, n)));
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < i; ++j) {
        const InterleavedValue<T> lower = system.Get(i, j);
        system.Set(i, j, system.Get(j, i));
        system.Set(j, i, lower);
      }
      for (int64_t j = 0; j < n; ++j) x.Set(i, j, InterleavedValue<T>::All(i == j ? 1 : 0));
    }
    Prefetcher<T> idle = fetch_a.Of({});
    SolveTriangle<Triangle::kLower>(Diagonal::kStored, system, n, 2 * n, idle);
    SolveTriangle<Triangle::kUpper>(Diagonal::kUnit, system, n, 2 * n, idle);
    StorePivots<T>(pivot_rows, pivots, {0, group.size()});
    SwapRows(pivots, {0, group.size()}, /*undo=*/true, x, n);
    Interleaving<T>::Store(x, call.results[0].Transposed(), group);
    Conclude<T>(call.results.back(), group, ok, redo);
  });
}

LINALG_INSTANTIATE(struct InterleavedLu);

}  // namespace linalg::cpu
