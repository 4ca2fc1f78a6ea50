// Finds the items that are singular to working precision, for every back end. Also included by .cu files.
//
// Scaling rows and columns cannot bring the condition number of A below the spectral radius of |inverse of A| |A|
// (Bauer's theorem). An item is singular to working precision if that is above 1 / epsilon. It is found in stages:
//   1. A screen. A pivot is suspect if it is what cancellation left of a far larger sum of products |l| |u|.
//   2. For the few items with such a pivot, an estimate of the spectral radius by a step of inverse iteration.
//   3. Partial pivoting may prefer a rounding error in a large row to a true entry of a small one. A suspect item whose
//      factors show that is factored again with weighted rows (Skeel's scaling), and then judged by the new factors.
// For Cholesky, U is the adjoint of L, and a pivot is the square of their diagonal entry.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/ops/info.h"
#include "core/tensor/host_device.h"

namespace linalg::conditioning {

template <class Real>
inline constexpr double kEpsilon = std::is_same_v<Real, float> ? 0x1p-23 : 0x1p-52;

// A pivot below this fraction of its sum is suspect. In double precision it is the root of epsilon. In single precision
// that would send too many sound matrices to the estimate, so it follows the rounding errors, as the root of the order.
template <class Real>
LINALG_HOST_DEVICE constexpr Real SuspectFraction(int64_t order) {
  if (!std::is_same_v<Real, float>) return 0x1p-26;
  return order <= 4 ? 0x1p-14 : order <= 16 ? 0x1p-13 : order <= 64 ? 0x1.8p-13 : order <= 128 ? 0x1.8p-12 : 0x1p-11;
}

// A multiplier that should be zero may be a rounding error, and so may the pivot that it alone forms. So the screen
// adds this to each |l| of an LU.
template <class Real>
inline constexpr Real kMultiplierPadding = std::is_same_v<Real, float> ? 0x1p-4 : 0x1p-16;

// The reciprocal of a pivot's fraction, from its `sum` and the sum of its `column` of U, both divided by the pivot.
// Rows of different sizes make sound pivots suspect through the padding, so those rank below all other suspects.
template <class Real>
LINALG_HOST_DEVICE constexpr double Cancellation(int64_t order, double sum, double column) {
  const double limit = 1.0 / SuspectFraction<Real>(order);
  if (sum > limit) return sum + limit;
  const double padded = sum + kMultiplierPadding<Real> * column;
  return padded > limit ? limit * (2 - limit / padded) : sum;
}

// Rows whose sizes are within this factor of one another cannot mislead the pivoting.
inline constexpr double kLargestEvenSpread = 0x1p7;

// A row that is this much larger than another has rounding errors that rival the other's entries.
template <class Real>
inline constexpr double kAbsorbingSpread = 0x1p-4 / kEpsilon<Real>;

// The smallest size, relative to the largest, by which a row is weighted. It keeps the multipliers finite.
template <class Real>
inline constexpr double kLeastRowSize = std::is_same_v<Real, float> ? 0x1p-100 : 0x1p-900;

// The pivot that is the smallest fraction of its sum.
struct WeakestPivot {
  int64_t position = 0;
  double fraction = 1;
};

// A System's vectors: estimates of the left and the right null vector of P A = L U.
enum Vector : uint8_t { kLeft, kRight };

// A System has the finite factors of one item, and perhaps the matrix. All the threads that
// share it make every call together. It offers:
//
//   order(), has_matrix()
//   FindWeakestPivot()
//   Start(k)                    sets both vectors to multiples of the k-th unit vector. kLeft gets the root of the
//                               pivot, and kRight that of |u(k,k) / l(k,k)|, which keeps all that follows in range
//   SolveLower(v), SolveUpper(v)    in place, with L or U for kRight, and with their adjoints for kLeft
//   MeasureRows()               sets the real vector r to |P A| |kRight|
//   MeasureRounding()           sets r to the root of |L|^2 |U|^2 |kRight|^2, the size of the factors' rounding errors
//   WeightedNorm(euclidean)     the 1-norm or the 2-norm of r times kLeft, element by element
//   RestartFromRows()           sets kRight to r, with the phases of kLeft
//
// And, for an LU whose matrix is known, if can_refactor():
//
//   RowSpread()                 the largest element of r over the smallest
//   StartProbe(inverse_pivots)  sets both vectors to ProbeEntry(), over the pivots' moduli if asked
//   AddModuli()                 sets kRight to |kRight| + |kLeft|
//   KeepRows(), Growth()        copies r to kLeft; the largest element of kLeft over r
//   Refactor(weighted)          factors A again, with pivots chosen as if its rows were divided by r if `weighted`.
//                               Returns `info`

// `before` is the WeightedNorm() that the first solve has left.
template <class Real, class System>
LINALG_KERNEL_CODE bool IsSingular(System& system, const WeakestPivot& weakest, double before) {
  system.RestartFromRows();
  system.SolveLower(kRight);
  system.SolveUpper(kRight);

  // Each estimate is in units of 1 / epsilon. If the vectors have left the type's range, only the pivot can tell.
  const auto reaches = [&](double after, double limit) {
    const double estimate = after / before * kEpsilon<Real>;
    return std::isfinite(estimate) ? estimate >= limit : weakest.fraction < system.order() * kEpsilon<Real>;
  };
  if (system.has_matrix()) {
    system.MeasureRows();
    if (reaches(system.WeightedNorm(/*euclidean=*/false), 1)) return true;
  }
  // Rounding errors add up as squares do, and a singular matrix leaves a pivot within a few times their sum.
  system.MeasureRounding();
  return reaches(system.WeightedNorm(/*euclidean=*/true), 0.25);
}

template <class System>
LINALG_KERNEL_CODE bool RowsDifferInSize(System& system) {
  system.StartProbe(/*inverse_pivots=*/false);
  system.MeasureRows();
  return system.RowSpread() > kLargestEvenSpread;
}

// Whether the factors' rounding errors far exceed those of A's own entries in some row, for a vector that is scaled
// like a solution; or, unless `needs_proof`, whether a row could absorb another. It leaves the sizes of the rows for
// that vector in r.
template <class Real, class System>
LINALG_KERNEL_CODE bool PivotingWasMisled(System& system, bool needs_proof) {
  if (!RowsDifferInSize(system)) return false;
  const bool presumed = !needs_proof && system.RowSpread() >= kAbsorbingSpread<Real>;
  system.StartProbe(/*inverse_pivots=*/true);
  system.MeasureRows();
  system.RestartFromRows();
  system.SolveLower(kRight);
  system.SolveUpper(kRight);
  system.AddModuli();
  system.MeasureRounding();
  system.KeepRows();
  system.MeasureRows();
  return std::isfinite(system.RowSpread()) &&
         (presumed || system.Growth() > (std::is_same_v<Real, float> ? 0x1p6 : 0x1p8));
}

// The `info` of a solve or an inverse, from that of its factorization, which is not negative.
template <class Real, class System>
LINALG_KERNEL_CODE int32_t Judge(System& system, int32_t factored) {
  constexpr int kMostRefactorings = 3;
  if (factored != 0) {
    // A pivot may be zero only because a far larger row has absorbed the entries of a small one.
    if (!system.can_refactor() || !RowsDifferInSize(system)) return factored;
    const double spread = system.RowSpread();
    if (spread < kAbsorbingSpread<Real> || !std::isfinite(spread)) return factored;
    if (const int32_t info = system.Refactor(/*weighted=*/true); info != 0) return info > 0 ? info : factored;
  }
  for (int refactorings_left = system.can_refactor() ? kMostRefactorings : 0;; --refactorings_left) {
    const WeakestPivot weakest = system.FindWeakestPivot();
    if (!(weakest.fraction < SuspectFraction<Real>(system.order()))) return 0;
    system.Start(weakest.position);
    system.SolveUpper(kRight);
    system.SolveUpper(kLeft);
    system.SolveLower(kLeft);
    system.has_matrix() ? system.MeasureRows() : system.MeasureRounding();
    const bool uneven = system.has_matrix() && system.RowSpread() > kLargestEvenSpread;
    // This is the estimate for the weakest pivot's own term of the inverse, which clears most suspects.
    const double first_estimate = system.WeightedNorm(/*euclidean=*/false);
    if (!uneven && first_estimate * kEpsilon<Real> < 0x1p-4) return 0;
    const int32_t verdict = IsSingular<Real>(system, weakest, first_estimate) ? InfoNearlySingular(system.order()) : 0;
    // One probe can miss the damage, and a small matrix costs little to factor again.
    const bool needs_proof = refactorings_left < kMostRefactorings || system.order() > 32;
    if (!uneven || refactorings_left == 0 || !PivotingWasMisled<Real>(system, needs_proof)) return verdict;
    if (system.Refactor(/*weighted=*/true) == 0) continue;
    // The weighted factors have overflowed or have a zero pivot.
    const int32_t info = system.Refactor(/*weighted=*/false);
    return info != 0 ? info : verdict;
  }
}

}  // namespace linalg::conditioning
