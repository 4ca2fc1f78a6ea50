#include "core/cpu/products/dense_blas.h"

#include <atomic>
#include <limits>

#include "core/cpu/solvers/triangular.h"

namespace linalg::cpu {
namespace {

// Looks at the columns part(i) of each row i.
template <class T, class Part>
bool RowsAreFinite(Team& team, const Matrix<const T> a, const Part& part) {
  const auto not_finite = [](Real<T> x) { return !(std::abs(x) <= std::numeric_limits<Real<T>>::max()); };
  std::atomic<bool> finite = true;
  team.Split(a.rows, 1, kElementCost * a.cols, [&](Interval rows, Team& /*member*/) {
    int64_t faults = 0;  // Counted, since a loop that may leave early is not vectorized.
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      const Interval cols = part(i);
      for (int64_t j = cols.begin; j < cols.end; ++j) {
        faults += not_finite(std::real(a(i, j))) + not_finite(std::imag(a(i, j)));
      }
    }
    if (faults > 0) finite = false;
  });
  return finite;
}

}  // namespace

template <class T>
void Blas<T>::Copy(Team& team, Matrix<const T> from, Matrix<T> to) {
  CopyMatrix(team, from, to);
}

template <class T>
void Blas<T>::Fill(Team& team, Matrix<T> to, T value) {
  cpu::Fill(team, to, value);
}

template <class T>
void Blas<T>::SubtractProduct(Team& team, Matrix<const T> a, Matrix<const T> b, Matrix<T> c) {
  if (c.size() == 0) return;
  ForEachProductTile<T>(team, c.rows, c.cols, a.cols, [&](Interval rows, Interval cols, Team& member) {
    AddTileProduct(member, T(-1), a.Rows(rows), b.Columns(cols), c.Block(rows, cols));
  });
}

template <class T>
void Blas<T>::SolveTriangle(Team& team, Triangle triangle, Diagonal diagonal, Matrix<const T> t, Matrix<T> x) {
  if (x.size() == 0) return;
  // Threads take right-hand sides if there are enough, and otherwise share the products.
  const int64_t strips = RoundUp(CeilDiv(x.cols, kProductTileSide), team.size());
  const int64_t width = RoundUp(CeilDiv(x.cols, strips), kProductTileStep);
  const double column_cost = (kTermFlops<T> / 2 * t.rows + 4 * kElementCost) * t.rows;
  team.Split(x.cols, width, column_cost, [&](Interval cols, Team& member) {
    SolveTriangleRecursively(member, triangle, diagonal, t, x.Columns(cols));
  });
}

template <class T>
bool Blas<T>::IsFinite(Team& team, Matrix<const T> a) {
  if (a.size() == 0) return true;
  if (a.RunsDownColumns()) a = a.Transposed();
  return RowsAreFinite(team, a, [cols = a.cols](int64_t /*i*/) { return Interval{0, cols}; });
}

template <class T>
bool Blas<T>::IsFiniteOffDiagonal(Team& team, Triangle triangle, Matrix<const T> t) {
  const bool lower = (triangle == Triangle::kLower) != t.RunsDownColumns();
  if (t.RunsDownColumns()) t = t.Transposed();
  return RowsAreFinite(team, t, [lower, n = t.rows](int64_t i) { return lower ? Interval{0, i} : Interval{i + 1, n}; });
}

LINALG_INSTANTIATE(struct Blas);

}  // namespace linalg::cpu
