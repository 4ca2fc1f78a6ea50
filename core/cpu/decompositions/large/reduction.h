// What the reductions to tridiagonal and bidiagonal form share, and the steps before and after them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/algorithms/phase.h"
#include "core/cpu/solvers/reflectors.h"

namespace linalg::cpu {

// Scales a padded matrix by a power of two, to a largest part of about 1, and returns that. 0 if it is not finite, or
// if the call has stopped. `largest` has room for a number for each column.
template <class T>
Real<T> NormalizeMatrix(Team& team, Matrix<T> a, Real<T>* largest) {
  const Interval lines = LinesOf<T>({0, a.rows});
  const auto for_each_column = [&](const auto& body) {
    team.Split(a.cols, 1, kElementCost * a.rows, [&](Interval cols, Team& /*member*/) {
      for (int64_t j = cols.begin; j < cols.end; ++j) body(j);
    });
  };
  for_each_column([&](int64_t j) { largest[j] = LargestPart(&a(0, j), lines); });
  if (!team.Proceed(0) || !std::all_of(largest, largest + a.cols, IsFinite<Real<T>>)) return 0;
  const Real<T> scale = UnitScale(*std::max_element(largest, largest + a.cols));
  for_each_column([&](int64_t j) { Multiply(T(scale), &a(0, j), lines); });
  return scale;
}

// As Make(), for a normalized matrix. Reflecting what is far below its rounding errors would only lead to subnormal
// numbers, which are slow and inexact.
template <class T>
Real<T> MakeUnlessNegligible(const Reflectors<T>& reflectors, int64_t k) {
  const Real<T> beta = reflectors.Make(k);
  if (beta * beta < kSmallestInvertible<T>) reflectors.tau(k) = 0;
  return beta;
}

// A vector that threads sum over the columns of a matrix. Each strip of columns has its own partial sum, so that the
// order of the additions is the same with any number of threads.
template <class T>
class StripSums {
 public:
  StripSums(int64_t n, Workspace& memory) : sums_(TakePadded<T>(memory, n, CeilDiv(n, kReductionStripWidth))) {}

  // Calls add(columns, sum) for the columns from `first` on. Returns the total, which is 0 above that row.
  template <class Add>
  T* Sum(Team& team, int64_t first, double column_cost, const Add& add) const {
    const int64_t n = sums_.rows;
    const Interval lines = LinesOf<T>({first, n});
    const Interval strips{first / kReductionStripWidth, sums_.cols};
    team.Split(strips.size(), 1, column_cost * kReductionStripWidth, [&](Interval tasks, Team& /*member*/) {
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        // Back and forth, to begin with what is still in the cache.
        const int64_t strip = first % 2 == 0 ? strips.begin + task : strips.end - 1 - task;
        const int64_t left = strip * kReductionStripWidth;
        std::fill_n(&sums_(lines.begin, strip), lines.size(), T(0));
        add(Interval{std::max(left, first), std::min(left + kReductionStripWidth, n)}, &sums_(0, strip));
      }
    });
    T* const total = &sums_(0, strips.begin);
    for (int64_t strip = strips.begin + 1; strip < strips.end; ++strip)
      AddMultiple(T(1), &sums_(0, strip), total, lines);
    std::fill(total + lines.begin, total + first, T(0));
    return total;
  }

 private:
  Matrix<T> sums_;
};

// c = Q x, where column j of the real x is at column(j).
template <class T, class Column>
void TransformBack(Team& team, const Reflectors<T>& q, const Column& column, Matrix<T> c, T* room) {
  team.Split(c.cols, 1, kElementCost * c.rows, [&](Interval cols, Team& /*member*/) {
    for (int64_t j = cols.begin; j < cols.end; ++j) {
      T* const end =
          std::transform(column(j), column(j) + c.rows, &c(0, j), [](double x) { return static_cast<Real<T>>(x); });
      std::fill_n(end, c.col_stride - c.rows, T(0));
    }
  });
  q.CombineAll(team);
  q.Apply(team, c, room);
}

// Multiplies each column by its LeadingPhase(), which goes to `phases`.
template <class T>
void NormalizePhases(Team& team, Matrix<T> vectors, T* phases) {
  team.Split(vectors.cols, 1, 2 * kElementCost * vectors.rows, [&](Interval cols, Team& /*member*/) {
    for (int64_t j = cols.begin; j < cols.end; ++j) {
      using Number = algorithms::NumberOf<T>;
      T* const column = &vectors(0, j);
      const auto entry = [column](int i) { return std::bit_cast<Number>(column[i]); };
      const auto size = static_cast<int>(vectors.rows);
      const Number phase = algorithms::LeadingPhase(size, entry);
      for (int i = 0; i < size; ++i) column[i] = std::bit_cast<T>(algorithms::Rephased(entry(i), phase));
      phases[j] = std::bit_cast<T>(phase);
    }
  });
}

}  // namespace linalg::cpu
