#include "core/cpu/dense_lu.h"

#include <algorithm>
#include <atomic>
#include <complex>
#include <limits>
#include <utility>

#include "core/cpu/blocked_lu.h"
#include "core/cpu/row_swaps.h"
#include "core/cpu/triangular.h"
#include "core/ops/lu.h"

namespace linalg::cpu {
namespace {

template <class T>
bool RowsAreFinite(const Matrix<const T> a) {
  const auto not_finite = [](Real<T> x) { return !(std::abs(x) <= std::numeric_limits<Real<T>>::max()); };
  int64_t faults = 0;  // Counted, since a loop that may leave early is not vectorized.
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.cols; ++j) faults += not_finite(std::real(a(i, j))) + not_finite(std::imag(a(i, j)));
  }
  return faults == 0;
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
  if (lu.size() == 0) return 0;
  if (lu.RunsDownColumns()) lu = lu.Transposed();
  std::atomic<bool> finite = true;
  team.Split(lu.rows, 1, kElementCost * lu.cols, [&](Interval rows, Team& /*member*/) {
    if (!RowsAreFinite(lu.Rows(rows))) finite = false;
  });
  if (!finite) return kInfoNotFinite;
  for (int64_t k = 0; k < std::min(lu.rows, lu.cols); ++k) {
    if (lu(k, k) == T(0)) return static_cast<int32_t>(k + 1);
  }
  return 0;
}

template <class T>
void DenseLu<T>::Substitute(Team& team, Matrix<const T> lu, Matrix<const int32_t> pivots, int32_t info,
                            Transpose transpose, Matrix<const T> b, Matrix<T> x) {
  if (info != 0) return Fill(team, x, NotANumber<T>());
  CopyMatrix(team, b, x);
  if (transpose == Transpose::kNone) {
    ApplySwaps(team, ForwardSwaps({0, lu.rows}), pivots, x);
    SolveTriangle(team, Triangle::kLower, Diagonal::kUnit, lu, x);
    SolveTriangle(team, Triangle::kUpper, Diagonal::kStored, lu, x);
  } else {
    lu = lu.Transposed();
    if (kIsComplex<T> && transpose == Transpose::kConjugateTranspose) lu.conjugate = !lu.conjugate;
    SolveTriangle(team, Triangle::kLower, Diagonal::kStored, lu, x);
    SolveTriangle(team, Triangle::kUpper, Diagonal::kUnit, lu, x);
    ApplySwaps(team, BackwardSwaps({0, lu.rows}), pivots, x);
  }
}

template struct DenseLu<float>;
template struct DenseLu<double>;
template struct DenseLu<std::complex<float>>;
template struct DenseLu<std::complex<double>>;

}  // namespace linalg::cpu
