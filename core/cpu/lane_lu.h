// Gaussian elimination with partial pivoting in every SIMD lane at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/cpu/lane_matrix.h"
#include "core/cpu/scalar.h"

namespace linalg::cpu {

// Works on n rows of `width` columns: a square matrix, then any right-hand sides.
template <class T>
class LaneLu {
 public:
  using Mask = hn::Mask<LaneTag<T>>;

  LaneLu(LaneMatrix<T> a, int64_t n, int64_t width) : a_(a), n_(n), width_(width) {}

  // Leaves U, and the right-hand sides eliminated to match. Calls between_steps() n times.
  //
  // Returns the lanes in which every pivot could safely be inverted. Those hold no NaN or Inf either: no zero is
  // skipped, so one anywhere in the matrix spreads along its row or column to a pivot.
  template <class Callback>
  HWY_INLINE Mask Eliminate(Callback&& between_steps) const {
    Mask sound = hn::FirstN(kTag, kLanes<T>);
    for (int64_t first = 0; first < n_; first += kPanel) {
      // The last panel has nothing below it to gain from delay, and takes the right-hand sides along.
      const bool last = first + kPanel >= n_;
      const int64_t panel_end = last ? width_ : first + kPanel;
      for (int64_t k = first; k < std::min(first + kPanel, n_); ++k) {
        const Pivot pivot = FindPivot(k);
        sound = hn::And(sound, IsInvertible(pivot.value));
        SwapRows(k, pivot.row, first);
        EliminateColumn(k, pivot.value, panel_end);
        between_steps();
      }
      if (!last) UpdateBeyondPanel(first);
    }
    return sound;
  }

  // Replaces the eliminated right-hand sides by the solutions.
  HWY_INLINE void SubstituteBack() const {
    for (int64_t k = n_ - 1; k >= 0; --k) {
      for (int64_t j = n_; j < width_; ++j) {
        const Vector solved = hn::Div(a_.Get(k, j), a_.Get(k, k));
        a_.Set(k, j, solved);
        for (int64_t i = k - 1; i >= 0; --i) a_.Set(i, j, hn::NegMulAdd(a_.Get(i, k), solved, a_.Get(i, j)));
      }
    }
  }

 private:
  using Vector = LaneVector<T>;
  static constexpr LaneTag<T> kTag{};
  // Columns beyond a panel are updated once for all its steps, which saves most loads and stores.
  static constexpr int64_t kPanel = 4;

  struct Pivot {
    Vector value;
    Vector row;  // Held as T, so that one mask selects both.
  };

  static HWY_INLINE Mask IsInvertible(Vector pivot) {
    const Vector magnitude = hn::Abs(pivot);
    return hn::And(hn::Ge(magnitude, hn::Set(kTag, kSmallestInvertible<T>)),
                   hn::Le(magnitude, hn::Set(kTag, kLargestInvertible<T>)));
  }

  HWY_INLINE Pivot FindPivot(int64_t k) const {
    Vector row = hn::Set(kTag, static_cast<T>(k));
    Pivot best{a_.Get(k, k), row};
    Vector largest = hn::Abs(best.value);
    for (int64_t i = k + 1; i < n_; ++i) {
      row = hn::Add(row, hn::Set(kTag, 1));
      const Vector value = a_.Get(i, k);
      const Mask wins = hn::Gt(hn::Abs(value), largest);
      largest = hn::Max(hn::Abs(value), largest);
      best = {hn::IfThenElse(wins, value, best.value), hn::IfThenElse(wins, row, best.row)};
    }
    return best;
  }

  // Exchanges row k with each lane's own pivot row, from column `first` on. It visits the rows below or the lanes,
  // whichever are fewer.
  HWY_INLINE void SwapRows(int64_t k, Vector pivot_rows, int64_t first) const {
    if (n_ - 1 - k < kLanes<T>) {
      for (int64_t i = k + 1; i < n_; ++i) {
        const Mask chosen = hn::Eq(pivot_rows, hn::Set(kTag, static_cast<T>(i)));
        for (int64_t j = first; j < width_; ++j) {
          const Vector upper = a_.Get(k, j);
          const Vector lower = a_.Get(i, j);
          a_.Set(k, j, hn::IfThenElse(chosen, lower, upper));
          a_.Set(i, j, hn::IfThenElse(chosen, upper, lower));
        }
      }
      return;
    }
    HWY_ALIGN std::array<T, kLanes<T>> row_numbers;
    hn::Store(pivot_rows, kTag, row_numbers.data());
    std::array<T*, kLanes<T>> rows;
    std::array<Mask, kLanes<T>> only;
    for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
      rows[lane] = a_.At(static_cast<int64_t>(row_numbers[lane]), 0);
      only[lane] = hn::Eq(hn::Iota(kTag, 0), hn::Set(kTag, static_cast<T>(lane)));
    }
    for (int64_t j = first; j < width_; ++j) {
      const Vector upper = a_.Get(k, j);
      Vector raised = upper;
      for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
        T* const element = rows[lane] + j * kLanes<T>;
        const Vector lower = hn::Load(kTag, element);
        raised = hn::IfThenElse(only[lane], lower, raised);
        hn::Store(hn::IfThenElse(only[lane], upper, lower), kTag, element);
      }
      a_.Set(k, j, raised);
    }
  }

  HWY_INLINE void EliminateColumn(int64_t k, Vector pivot, int64_t panel_end) const {
    const Vector reciprocal = hn::Div(hn::Set(kTag, 1), pivot);
    for (int64_t i = k + 1; i < n_; ++i) {
      const Vector factor = hn::Mul(a_.Get(i, k), reciprocal);
      a_.Set(i, k, factor);
      for (int64_t j = k + 1; j < panel_end; ++j) a_.Set(i, j, hn::NegMulAdd(factor, a_.Get(k, j), a_.Get(i, j)));
    }
  }

  HWY_INLINE void UpdateBeyondPanel(int64_t first) const {
    int64_t j = first + kPanel;
    for (; j + 2 <= width_; j += 2) UpdateColumns<2>(first, j);
    if (j < width_) UpdateColumns<1>(first, j);
  }

  // Finishes the panel's rows of U in kColumns columns, and applies them from registers to the rows below.
  template <int64_t kColumns>
  HWY_INLINE void UpdateColumns(int64_t first, int64_t left) const {
    std::array<std::array<Vector, kColumns>, kPanel> u;
    const auto update_row = [&](int64_t i, int64_t steps) {
      std::array<Vector, kColumns> row;
      for (int64_t j = 0; j < kColumns; ++j) row[j] = a_.Get(i, left + j);
      for (int64_t step = 0; step < steps; ++step) {
        const Vector factor = a_.Get(i, first + step);
        for (int64_t j = 0; j < kColumns; ++j) row[j] = hn::NegMulAdd(factor, u[step][j], row[j]);
      }
      for (int64_t j = 0; j < kColumns; ++j) a_.Set(i, left + j, row[j]);
      return row;
    };
    for (int64_t step = 0; step < kPanel; ++step) u[step] = update_row(first + step, step);
    for (int64_t i = first + kPanel; i < n_; ++i) update_row(i, kPanel);
  }

  LaneMatrix<T> a_;
  int64_t n_;
  int64_t width_;
};

}  // namespace linalg::cpu
