#include "core/cpu/solvers/dense_cholesky.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/cpu/products/dense_blas.h"
#include "core/cpu/tile_buffer.h"

namespace linalg::cpu {
namespace {

// Returns the number of the first pivot that is not positive and finite, or 0.
template <class T>
int64_t FactorUnblocked(const Matrix<T> a) {
  const int64_t n = a.rows;
  // Whole columns of a fixed height, zero above the diagonal, make loops without remainders.
  constexpr int64_t kHeight = kUnblockedCholeskyOrder;
  TileBuffer<T> buffer(kHeight * (n + 1));
  T* __restrict const column = buffer.data();
  T* __restrict const done = column + kHeight;
  for (int64_t j = 0; j < n; ++j) {
    std::fill_n(column, kHeight, T(0));
    for (int64_t i = j; i < n; ++i) column[i] = a(i, j);
    for (int64_t p = 0; p < j; ++p) {
      const T factor = ConjugateIf(true, done[p * kHeight + j]);
      for (int64_t i = 0; i < kHeight; ++i) column[i] -= Times(done[p * kHeight + i], factor);
    }
    const Real<T> pivot = std::real(column[j]);
    if (!(pivot > 0 && pivot <= std::numeric_limits<Real<T>>::max())) return j + 1;
    const Real<T> root = std::sqrt(pivot);
    const Real<T> reciprocal = 1 / root;
    std::fill_n(done + j * kHeight, kHeight, T(0));
    a(j, j) = root;
    for (int64_t i = j + 1; i < n; ++i) a(i, j) = done[j * kHeight + i] = column[i] * reciprocal;
  }
  return 0;
}

// c -= a a^H in the lower triangle, a strip of columns at a time. It spills over the diagonal.
template <class T>
void SubtractSquare(Team& team, Matrix<const T> a, Matrix<T> c) {
  const int64_t n = c.rows;
  const int64_t width = std::min(RoundUp(CeilDiv(n, kCholeskyStrips), kProductTileStep), kLuStripWidth);
  team.Split(CeilDiv(n, width), 1, kTermFlops<T> / 2 * n * width * a.cols, [&](Interval strips, Team& member) {
    for (int64_t strip = strips.begin; strip < strips.end; ++strip) {
      const Interval cols{strip * width, std::min((strip + 1) * width, n)};
      const Interval rows{cols.begin, n};
      Blas<T>::SubtractProduct(member, a.Rows(rows), a.Rows(cols).Adjoint(), c.Block(rows, cols));
    }
  });
}

// As FactorUnblocked, but by halves, which puts nearly all the work into large products.
template <class T>
int64_t FactorRecursively(Team& team, Matrix<T> a) {
  if (a.rows <= kUnblockedCholeskyOrder) return FactorUnblocked(a);
  if (!team.Proceed(kElementCost * a.size())) return 0;
  const Interval first{0, RoundUp(a.rows / 2, kUnblockedCholeskyOrder)};
  const Interval second{first.end, a.rows};
  if (const int64_t failed = FactorRecursively(team, a.Block(first, first)); failed != 0) return failed;
  const Matrix<T> below = a.Block(second, first);
  Blas<T>::SolveTriangle(team, Triangle::kLower, Diagonal::kStored,
                         a.Block(first, first).Const().Adjoint().Transposed(), below.Transposed());
  SubtractSquare(team, below.Const(), a.Block(second, second));
  const int64_t failed = FactorRecursively(team, a.Block(second, second));
  return failed == 0 ? 0 : first.end + failed;
}

template <class T>
void ClearAboveDiagonal(Team& team, const Matrix<T> a) {
  const bool by_columns = a.RunsDownColumns();
  team.Split(a.rows, 1, kElementCost * a.rows / 2, [&](Interval lines, Team& /*member*/) {
    for (int64_t k = lines.begin; k < lines.end; ++k) {
      if (by_columns) {
        std::fill_n(&a(0, k), k, T(0));
      } else {
        std::fill_n(&a(k, k) + 1, a.rows - 1 - k, T(0));
      }
    }
  });
}

}  // namespace

template <class T>
int32_t DenseCholesky<T>::Factor(Team& team, Matrix<const T> a, Matrix<T> l) {
  if (l.size() == 0) return 0;
  // What lies above the diagonal, and its imaginary parts, are carried along but never used.
  Blas<T>::Copy(team, a, l);
  const int64_t failed = FactorRecursively(team, l);
  if (failed == 0) {
    ClearAboveDiagonal(team, l);
    return 0;
  }
  // A NaN or an Inf spoils the pivot of its row, so only now is it worth looking for one.
  for (int64_t k = 0; k < a.rows; ++k) {
    if (!std::isfinite(std::real(a(k, k)))) return kInfoNotFinite;
  }
  return Blas<T>::IsFiniteOffDiagonal(team, Triangle::kLower, a) ? static_cast<int32_t>(failed) : kInfoNotFinite;
}

template <class T>
void DenseCholesky<T>::Substitute(Team& team, Matrix<const T> l, Matrix<const T> b, Matrix<T> x) {
  Blas<T>::Copy(team, b, x);
  Blas<T>::SolveTriangle(team, Triangle::kLower, Diagonal::kStored, l, x);
  Blas<T>::SolveTriangle(team, Triangle::kUpper, Diagonal::kStored, l.Adjoint(), x);
}

LINALG_INSTANTIATE(struct DenseCholesky);

}  // namespace linalg::cpu
