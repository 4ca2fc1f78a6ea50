// Finds the band matrices that are singular to working precision.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/algorithms/band/lu.h"
#include "core/ops/solvers/conditioning.h"
#include "core/ops/solvers/probe.h"

namespace linalg::algorithms {

// The most sweeps that FactoredBand::Factor() can make: 11 before the loop of Judge(), and 45 in each of its 4 rounds.
inline constexpr int kMostBandSweeps = 200;

// The System of core/ops/solvers/conditioning.h. A band's swaps cannot be moved ahead of L, so kLeft and r are in the
// order of the rows of A, and L stands for the swaps too.
template <class T, class Sweeper>
class FactoredBand {
 public:
  using R = RealOf<T>;

  // There is room for 2 n `vectors` and n `rows`.
  LINALG_INLINE FactoredBand(Sweeper& team, Item<T> ab, BandLu<T> lu, T* vectors, double* rows)
      : team_(team), ab_(ab), lu_(lu), left_(vectors), right_(vectors + lu.n), rows_(rows) {}

  // Returns `info`.
  LINALG_INLINE int32_t Factor() {
    const int32_t info = Refactor(/*weighted=*/false);
    return info < 0 ? info : conditioning::Judge<R>(*this, info);
  }

  LINALG_INLINE int64_t order() const { return lu_.n; }
  static LINALG_INLINE bool has_matrix() { return true; }
  static LINALG_INLINE bool can_refactor() { return true; }

  // A bound from the pivot's column alone clears most, unless weights have let the multipliers grow.
  LINALG_KERNEL_CODE conditioning::WeakestPivot FindWeakestPivot() const {
    const BandLu<T> lu = lu_;
    const R clear = 2 * (1 + conditioning::kMultiplierPadding<R>)*conditioning::SuspectFraction<R>(lu.n);
    const Tally worst = SweepForLargest(team_, lu.n, lu.fill + 1, 1, [&](int64_t k) {
      R above = 0;
      for (int i = lu.Above(k); i > 0; --i) above += LargerPart(lu(k - i, k));
      return !weighted_ && LargerPart(lu(k, k)) > clear * above ? 0 : Cancellation(k);
    });
    return {worst.position, 1 / worst.value};
  }

  LINALG_KERNEL_CODE void Start(int64_t k) {
    scale_ = std::sqrt(Size(lu_(k, k)));
    SweepEach(team_, lu_.n, 1, [&](int64_t i) { left_[i] = right_[i] = Number(i == k ? scale_ : 0); });
  }

  [[gnu::noinline]] LINALG_KERNEL_CODE void SolveLower(conditioning::Vector v) const {
    if (v == conditioning::kRight) return SolveBandLower(team_, lu_, right_, 1);
    SweepInTurn(team_, lu_.n, lu_.lower + 1, [&team = team_, lu = lu_, x = left_](int64_t step) {
      const int64_t k = lu.n - 1 - step;
      const auto term = [&](int i) { return Conj(lu(k + 1 + i, k)) * x[k + 1 + i]; };
      T sum = Number(team.Sum(lu.Below(k), [&](int i) { return Re(term(i)); }));
      if constexpr (kIsComplex<T>) sum.im = static_cast<R>(team.Sum(lu.Below(k), [&](int i) { return term(i).im; }));
      team.ForEach(1, [&](int) {
        x[k] = x[k] - sum;
        Swap(x[k], x[k + lu.offsets[k]]);
      });
    });
  }

  [[gnu::noinline]] LINALG_KERNEL_CODE void SolveUpper(conditioning::Vector v) const {
    if (v == conditioning::kRight) return SolveBandUpper(team_, lu_, right_, 1);
    SweepInTurn(team_, lu_.n, lu_.fill + 1, [&team = team_, lu = lu_, x = left_](int64_t k) {
      team.ForEach(1, [&](int) { x[k] = Quotient(x[k], Conj(lu(k, k))); });
      team.ForEach(lu.Right(k),
                   [&](int j) { x[k + 1 + j] = PlusProduct(x[k + 1 + j], -Conj(lu(k, k + 1 + j)), x[k]); });
    });
  }

  [[gnu::noinline]] LINALG_KERNEL_CODE void MeasureRows() const {
    SweepEach(team_, lu_.n, lu_.lower + lu_.upper + 1, [&](int64_t i) {
      const int64_t last = i + lu_.AtMost(lu_.upper, lu_.n - 1 - i);
      double sum = 0;
      for (int64_t j = i - lu_.AtMost(lu_.lower, i); j <= last; ++j) {
        sum += Size(ab_.Get(lu_.upper + i - j, j)) * Size(right_[j]);
      }
      rows_[i] = sum;
    });
  }

  // Terms are scaled to about 1 before they are squared.
  [[gnu::noinline]] LINALG_KERNEL_CODE void MeasureRounding() const {
    SweepEach(team_, lu_.n, lu_.fill + 1, [&](int64_t i) {
      double sum = 0;
      for (int j = lu_.Right(i); j >= 0; --j) sum += Square(Size(lu_(i, i + j)) * Size(right_[i + j]) / scale_);
      rows_[i] = sum;
    });
    SweepInTurn(team_, lu_.n, lu_.lower + 1, [&team = team_, lu = lu_, rows = rows_](int64_t step) {
      const int64_t k = lu.n - 1 - step;
      team.ForEach(lu.Below(k), [&](int i) { rows[k + 1 + i] += Square(Size(lu(k + 1 + i, k)) * std::sqrt(rows[k])); });
      team.ForEach(1, [&](int) { Swap(rows[k], rows[k + lu.offsets[k]]); });
    });
    SweepEach(team_, lu_.n, 1, [&](int64_t i) { rows_[i] = std::sqrt(rows_[i]) * scale_; });
  }

  [[gnu::noinline]] LINALG_KERNEL_CODE double WeightedNorm(bool euclidean) const {
    const Tally sum = team_.Sweep(lu_.n, 1, {}, [&](int64_t begin, int64_t end, Tally& tally) {
      tally.value += team_.Sum(static_cast<int>(end - begin), [&](int i) {
        const double term = rows_[begin + i] * Size(left_[begin + i]);
        return euclidean ? term * term : term;
      });
    });
    return euclidean ? std::sqrt(sum.value) : sum.value;
  }

  [[gnu::noinline]] LINALG_KERNEL_CODE void RestartFromRows() const {
    SweepEach(team_, lu_.n, 1, [&](int64_t i) {
      const R size = static_cast<R>(Size(left_[i]));
      right_[i] = (size == 0 ? Number(1) : left_[i] / size) * static_cast<R>(rows_[i]);
    });
  }

  [[gnu::noinline]] LINALG_KERNEL_CODE double RowSpread() const {
    const double largest = LargestRow();
    return SweepForLargest(team_, lu_.n, 1, 1, [&](int64_t i) { return OrInfinity(largest / rows_[i]); }).value;
  }

  [[gnu::noinline]] LINALG_KERNEL_CODE void StartProbe(bool inverse_pivots) {
    scale_ = 1;
    SweepEach(team_, lu_.n, 1, [&](int64_t j) {
      left_[j] = right_[j] = Number(ProbeEntry(j) / (inverse_pivots ? Size(lu_(j, j)) : 1));
    });
  }

  LINALG_KERNEL_CODE void AddModuli() const {
    SweepEach(team_, lu_.n, 1, [&](int64_t j) { right_[j] = Number(Size(left_[j]) + Size(right_[j])); });
  }

  LINALG_KERNEL_CODE void KeepRows() const {
    SweepEach(team_, lu_.n, 1, [&](int64_t i) { left_[i] = Number(rows_[i]); });
  }

  LINALG_KERNEL_CODE double Growth() const {
    return SweepForLargest(team_, lu_.n, 1, 0, [&](int64_t i) { return Re(left_[i]) / rows_[i]; }).value;
  }

  [[gnu::noinline]] LINALG_KERNEL_CODE int32_t Refactor(bool weighted) {
    weighted_ = weighted;
    if (weighted) {
      const double largest = LargestRow();
      SweepEach(team_, lu_.n, 1,
                [&](int64_t i) { rows_[i] = Max(rows_[i] / largest, conditioning::kLeastRowSize<R>); });
    }
    return FactorBand(team_, ab_, lu_, weighted ? rows_ : nullptr);
  }

 private:
  static LINALG_INLINE double Square(double x) { return x * x; }
  static LINALG_INLINE T Number(double x) { return Make<T>(static_cast<R>(x)); }
  static LINALG_INLINE double OrInfinity(double x) { return std::isnan(x) ? INFINITY : x; }

  static LINALG_INLINE double Size(T x) {
    if constexpr (kIsComplex<T>) {
      return hypot(static_cast<double>(x.re), static_cast<double>(x.im));
    } else {
      return Abs(x);
    }
  }

  [[gnu::noinline]] LINALG_KERNEL_CODE double LargestRow() const {
    return SweepForLargest(team_, lu_.n, 1, 0, [&](int64_t i) { return rows_[i]; }).value;
  }

  // Follows the pivot's row back through the swaps, to find its multipliers.
  [[gnu::noinline]] LINALG_KERNEL_CODE double Cancellation(int64_t k) const {
    const double pivot = Size(lu_(k, k));
    double sum = 0;
    double column = 0;
    int64_t row = k + lu_.offsets[k];
    for (int64_t j = k - 1; j >= k - lu_.Above(k); --j) {
      const double above = Size(lu_(j, k)) / pivot;
      if (row - j <= lu_.lower) sum += Size(lu_(row, j)) * above;
      column += weighted_ ? above * (rows_[k] / rows_[j]) : above;
      if (row == j + lu_.offsets[j]) row = j;
    }
    return conditioning::Cancellation<R>(lu_.n, sum, column);
  }

  Sweeper& team_;
  Item<T> ab_;
  BandLu<T> lu_;
  T* left_;
  T* right_;
  double* rows_;
  double scale_ = 1;
  bool weighted_ = false;  // Then `rows_` has the weights of the pivots' rows, for FindWeakestPivot().
};

}  // namespace linalg::algorithms
