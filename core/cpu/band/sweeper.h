// The Sweeper of core/algorithms/band/lu.h for one thread, whose team shares only the products of a wide band.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/algorithms/band/lu.h"
#include "core/cpu/products/dense_blas.h"

namespace linalg::cpu {

template <class T>
class BandSweeper {
 public:
  using Tally = algorithms::Tally;

  static constexpr bool kUpdatesByPanels = true;

  // `panel` has room for a panel and the rows below it.
  explicit BandSweeper(Team& team, T* panel = nullptr) : team_(team), panel_(panel) {}

  template <class Body>
  static LINALG_INLINE void ForEach(int count, const Body& body) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  static LINALG_INLINE void ForEach(int inner, int outer, const Body& body) {
    for (int j = 0; j < outer; ++j) ForEach(inner, body(j));
  }

  template <class Value>
  static LINALG_INLINE Tally Largest(int count, const Value& value) {
    Tally best{-1};
    for (int i = 0; i < count; ++i) {
      if (const double candidate = value(i); candidate > best.value) best = {candidate, i};
    }
    return best;
  }

  template <class Value>
  static LINALG_INLINE double Sum(int count, const Value& value) {
    double sum = 0;
    for (int i = 0; i < count; ++i) sum += value(i);
    return sum;
  }

  template <class Body>
  LINALG_INLINE Tally Sweep(int64_t steps, int64_t step_elements, Tally tally, const Body& body) {
    const int64_t slice = 1 + kBandSliceElements / step_elements;
    for (int64_t begin = 0; begin < steps; begin += slice) {
      const int64_t end = std::min(begin + slice, steps);
      if (!team_.Proceed(kElementCost * step_elements * (end - begin))) break;
      body(begin, end, tally);
    }
    return tally;
  }

  void UpdateRest(const algorithms::BandLu<algorithms::NumberOf<T>>& lu, int64_t first, int64_t end, int64_t last) {
    if (last < end) return;
    const int64_t width = end - first;
    const int64_t rows = width + lu.Below(end - 1);
    const Matrix<T> rest{reinterpret_cast<T*>(&lu(first, end)), rows, last + 1 - end, 1, lu.height - 1};
    const int32_t* const offsets = lu.offsets + first;
    if (std::any_of(offsets, offsets + width, [](int32_t offset) { return offset != 0; })) {
      for (int64_t j = 0; j < rest.cols; ++j) {
        for (int64_t k = 0; k < width; ++k) std::swap(rest(k, j), rest(k + offsets[k], j));
      }
    }
    // Products need multipliers that have followed the later swaps, which would take them out of the band.
    const auto l = Matrix<T>::ColumnMajor(panel_, rows, width);
    std::fill_n(panel_, l.size(), T(0));
    for (int64_t k = 0; k < width; ++k) {
      std::copy_n(reinterpret_cast<const T*>(&lu(first + k, first + k)), 1 + lu.Below(first + k), &l(k, k));
      for (int64_t j = 0; j < k; ++j) std::swap(l(k, j), l(k + offsets[k], j));
    }
    const Interval top{0, width};
    const Interval bottom{width, rows};
    Blas<T>::SolveTriangle(team_, Triangle::kLower, Diagonal::kUnit, l.Rows(top).Const(), rest.Rows(top));
    Blas<T>::SubtractProduct(team_, l.Rows(bottom).Const(), rest.Rows(top).Const(), rest.Rows(bottom));
  }

 private:
  Team& team_;
  T* panel_;
};

}  // namespace linalg::cpu
