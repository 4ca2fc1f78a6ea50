#include "core/cpu/solvers/dense_lu.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/cpu/products/dense_blas.h"
#include "core/cpu/solvers/blocked_lu.h"
#include "core/cpu/solvers/row_swaps.h"
#include "core/ops/solvers/column_balance.h"
#include "core/ops/solvers/lu.h"

namespace linalg::cpu {
namespace {

template <class T>
int ExponentOf(T x) {
  return std::ilogb(std::max({std::abs(std::real(x)), std::abs(std::imag(x)), std::numeric_limits<Real<T>>::min()}));
}

template <class T>
void DivideByPower(const Matrix<T> column, int power) {
  const Real<T> factor = std::ldexp(Real<T>{1}, -power);
  for (int64_t i = 0; i < column.rows; ++i) column(i, 0) *= factor;
}

// As core/ops/solvers/column_balance.h says. Returns whether it has divided the columns of U by `powers` of two.
template <class T>
bool BalanceColumns(const Matrix<T> lu, int* powers) {
  ExponentRange<Real<T>> pivots;
  for (int64_t k = 0; k < lu.rows; ++k) pivots.Include(ExponentOf(lu(k, k)));
  if (!pivots.IsWide()) return false;
  ExponentRange<Real<T>> columns;
  for (int64_t j = 0; j < lu.cols; ++j) {
    ExponentRange<Real<T>> column;
    for (int64_t i = 0; i <= j; ++i) column.Include(ExponentOf(lu(i, j)));
    columns.Include(powers[j] = column.highest);
  }
  if (!columns.IsWide()) return false;
  for (int64_t j = 0; j < lu.cols; ++j) {
    powers[j] = columns.PowerFor(powers[j]);
    DivideByPower(lu.Block({0, j + 1}, {j, j + 1}), powers[j]);
  }
  return true;
}

}  // namespace

template <class T>
int64_t DenseLu<T>::ScratchBytes(const Matrix<T>& lu) {
  return BlockedLu<T>::ScratchBytes(lu);
}

template <class T>
int32_t DenseLu<T>::Factor(Team& team, Matrix<const T> a, Matrix<T> lu, int32_t* pivots, std::byte* scratch) {
  if (lu.size() == 0) return 0;
  BlockedLu<T>(lu, pivots, scratch).Factor(team, a);
  // No step makes a NaN or an Inf finite without leaving another as a pivot, so the factors speak for `a` too.
  return Inspect(team, lu.Const());
}

template <class T>
int32_t DenseLu<T>::Inspect(Team& team, Matrix<const T> lu) {
  if (!Blas<T>::IsFinite(team, lu)) return kInfoNotFinite;
  for (int64_t k = 0; k < std::min(lu.rows, lu.cols); ++k) {
    if (lu(k, k) == T(0)) return static_cast<int32_t>(k + 1);
  }
  return 0;
}

template <class T>
void DenseLu<T>::Substitute(Team& team, Matrix<const T> lu, Matrix<const int32_t> pivots, Transpose transpose,
                            Matrix<const T> b, Matrix<T> x) {
  Blas<T>::Copy(team, b, x);
  if (transpose == Transpose::kNone) {
    ApplySwaps(team, ForwardSwaps({0, lu.rows}), pivots, x);
    Blas<T>::SolveTriangle(team, Triangle::kLower, Diagonal::kUnit, lu, x);
    Blas<T>::SolveTriangle(team, Triangle::kUpper, Diagonal::kStored, lu, x);
  } else {
    lu = lu.Transposed();
    if (kIsComplex<T> && transpose == Transpose::kConjugateTranspose) lu.conjugate = !lu.conjugate;
    Blas<T>::SolveTriangle(team, Triangle::kLower, Diagonal::kStored, lu, x);
    Blas<T>::SolveTriangle(team, Triangle::kUpper, Diagonal::kUnit, lu, x);
    ApplySwaps(team, BackwardSwaps({0, lu.rows}), pivots, x);
  }
}

// Solves A^T X^T = I, which makes the residual X A - I small.
template <class T>
void DenseLu<T>::Invert(Team& team, Matrix<T> factors, Matrix<const int32_t> pivots, Matrix<T> x, int* powers) {
  const int64_t n = factors.rows;
  const bool balanced = team.Proceed(kElementCost * n) && BalanceColumns(factors, powers);
  const Matrix<const T> lu = factors.Const().Transposed();
  x = x.Transposed();
  Blas<T>::Fill(team, x, T(0));
  team.Split(n, kInverseStripWidth, kTermFlops<T> / 6 * n * n, [&](Interval cols, Team& member) {
    for (int64_t k = cols.begin; k < cols.end; ++k) x(k, k) = 1;
    const Interval rest{cols.begin, n};  // The rows above stay zero.
    Blas<T>::SolveTriangle(member, Triangle::kLower, Diagonal::kStored, lu.Block(rest, rest), x.Block(rest, cols));
  });
  Blas<T>::SolveTriangle(team, Triangle::kUpper, Diagonal::kUnit, lu, x);
  ApplySwaps(team, BackwardSwaps({0, n}), pivots, x);
  for (int64_t j = 0; balanced && j < n; ++j) DivideByPower(x.Columns({j, j + 1}), powers[j]);
}

LINALG_INSTANTIATE(struct DenseLu);

}  // namespace linalg::cpu
