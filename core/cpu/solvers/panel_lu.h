// LU of a matrix with contiguous columns, and no more of them than rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/cpu/products/dense_blas.h"
#include "core/cpu/solvers/row_swaps.h"
#include "core/cpu/solvers/triangular.h"

namespace linalg::cpu {

// The first largest entry. A NaN wins only by coming first, so the answer is always in range.
template <class T>
int64_t FindPivot(const T* column, Interval rows) {
  int64_t best = rows.begin;
  Real<T> largest = Magnitude(column[best]);
  for (int64_t i = rows.begin + 1; i < rows.end; ++i) {
    if (const Real<T> magnitude = Magnitude(column[i]); magnitude > largest) {
      largest = magnitude;
      best = i;
    }
  }
  return best;
}

template <class T>
void DivideByPivot(T* column, Interval rows, T pivot) {
  const Real<T> magnitude = Magnitude(pivot);
  if (magnitude >= kSmallestInvertible<T> && magnitude <= kLargestInvertible<T>) {
    const T reciprocal = Quotient(T(1), pivot);
    for (int64_t i = rows.begin; i < rows.end; ++i) column[i] = Times(column[i], reciprocal);
  } else if (magnitude != 0) {
    for (int64_t i = rows.begin; i < rows.end; ++i) column[i] = Quotient(column[i], pivot);
  }
}

template <class T>
void SubtractMultiple(T* __restrict target, const T* __restrict source, Interval rows, T factor) {
  for (int64_t i = rows.begin; i < rows.end; ++i) target[i] -= Times(source[i], factor);
}

// Factors the columns `panel` of `a`, from the diagonal down, and touches no others.
template <class T>
void FactorUnblocked(Team& team, const Matrix<T> a, Interval panel, int32_t* pivots) {
  for (int64_t k = panel.begin; k < panel.end; ++k) {
    if (!team.Proceed(kElementCost * (a.rows - k) * (panel.end - k))) return;
    T* const column = &a(0, k);
    const int64_t pivot_row = FindPivot(column, {k, a.rows});
    pivots[k] = static_cast<int32_t>(pivot_row + 1);
    for (int64_t j = panel.begin; j < panel.end; ++j) std::swap(a(k, j), a(pivot_row, j));
    const Interval below{k + 1, a.rows};
    DivideByPivot(column, below, column[k]);
    for (int64_t j = k + 1; j < panel.end; ++j) SubtractMultiple(&a(0, j), column, below, a(k, j));
  }
}

// Brings the columns `right` up to date with the factored columns `left`.
template <class T>
void Eliminate(Team& team, Matrix<T> a, Interval left, Interval right, const int32_t* pivots) {
  const Interval below{left.end, a.rows};
  ApplySwaps(team, ForwardSwaps(left), Matrix<const int32_t>::ColumnMajor(pivots, left.end, 1), a.Columns(right));
  Blas<T>::SolveTriangle(team, Triangle::kLower, Diagonal::kUnit, a.Block(left, left).Const(), a.Block(left, right));
  Blas<T>::SubtractProduct(team, a.Block(below, left).Const(), a.Block(left, right).Const(), a.Block(below, right));
}

// As FactorUnblocked, but by halves, which puts nearly all the work into large products.
template <class T>
void FactorRecursively(Team& team, Matrix<T> a, Interval panel, int32_t* pivots) {
  if (panel.size() <= kLuLeafWidth || a.rows - panel.begin <= kUnblockedLuOrder) {
    return FactorUnblocked(team, a, panel, pivots);
  }
  const Interval left{panel.begin, panel.begin + Halfway(panel.size())};
  const Interval right{left.end, panel.end};
  FactorRecursively(team, a, left, pivots);
  if (!team.Proceed(0)) return;
  Eliminate(team, a, left, right, pivots);
  FactorRecursively(team, a, right, pivots);
  ApplySwaps(team, ForwardSwaps(right), Matrix<const int32_t>::ColumnMajor(pivots, right.end, 1), a.Columns(left));
}

}  // namespace linalg::cpu
