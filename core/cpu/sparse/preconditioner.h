// An item's preconditioner.
#pragma once

#include <algorithm>
#include <optional>

#include "core/cpu/sparse/incomplete_factors.h"
#include "core/cpu/sparse/sparse_triangle.h"

namespace linalg::cpu {

// The exponent of the largest real or imaginary part, if any is not zero.
template <class T>
std::optional<int> LargestExponent(Matrix<const T> column) {
  Real<T> largest = 0;
  for (int64_t i = 0; i < column.rows; ++i) {
    largest = std::max({largest, std::abs(std::real(column(i, 0))), std::abs(std::imag(column(i, 0)))});
  }
  return largest == 0 ? std::nullopt : std::optional(std::ilogb(largest));
}

template <class T>
class ItemPreconditioner {
 public:
  ItemPreconditioner(Preconditioner kind, const Pattern& pattern, Workspace& memory) : kind_(kind), pattern_(pattern) {
    if (kind == Preconditioner::kIlu0 || kind == Preconditioner::kIc0) {
      factors_.emplace(pattern, memory);
    } else {
      scales_ = memory.Take<T>(pattern.rows);
    }
  }

  // From finite entries.
  Singularities Compute(Team& team, const T* entries) {
    if (factors_) {
      std::copy_n(entries, pattern_.entries, factors_->entries());
      return kind_ == Preconditioner::kIlu0 ? factors_->FactorLu(team, 0) : factors_->FactorCholesky(team, 0);
    }
    if (kind_ == Preconditioner::kJacobi) return InvertDiagonal(entries);
    constexpr int kMost = std::numeric_limits<Real<T>>::max_exponent - 2;
    const int exponent = LargestExponent(Matrix<const T>::ColumnMajor(entries, pattern_.entries, 1)).value_or(0);
    std::fill_n(scales_, pattern_.rows, std::ldexp(Real<T>(1), -std::clamp(exponent, -kMost, kMost)));
    return {};
  }

  // out = M^-1 in.
  void Apply(T* out, const T* in) const {
    if (!factors_) {
      std::transform(in, in + pattern_.rows, scales_, out, [](T value, T scale) { return Times(value, scale); });
      return;
    }
    std::copy_n(in, pattern_.rows, out);
    const T* entries = factors_->entries();
    if (kind_ == Preconditioner::kIlu0) {
      SparseTriangle<T>{pattern_, entries, Triangle::kLower, Diagonal::kUnit}.Solve(Transpose::kNone, out);
      SparseTriangle<T>{pattern_, entries, Triangle::kUpper, Diagonal::kStored}.Solve(Transpose::kNone, out);
    } else {
      const SparseTriangle<T> lower{pattern_, entries, Triangle::kLower, Diagonal::kStored};
      lower.Solve(Transpose::kNone, out);
      lower.Solve(Transpose::kConjugateTranspose, out);
    }
  }

 private:
  Singularities InvertDiagonal(const T* entries) {
    Singularities found{.symbolic_row = pattern_.missing_diagonal};
    for (int32_t row = 0; row < pattern_.rows && row != found.symbolic_row; ++row) {
      const T pivot = entries[pattern_.by_row.splits[row]];
      if (pivot == T(0)) return {.numeric_row = row};
      scales_[row] = Quotient(T(1), pivot);
      found.finite = found.finite && IsFinite(scales_[row]);
    }
    return found;
  }

  Preconditioner kind_;
  const Pattern& pattern_;
  std::optional<IncompleteFactors<T>> factors_;
  T* scales_ = nullptr;  // Without factors.
};

}  // namespace linalg::cpu
