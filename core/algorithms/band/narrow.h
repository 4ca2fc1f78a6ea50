// LU with partial pivoting of a band so narrow that one thread, or one SIMD lane, holds all that a step needs.
//
// It takes the matrix a column at a time, as that is stored, and applies to each the few earlier steps that reach it.
// So its whole state is those steps, and it can go on from any copy of them. Pivots are inverted and nothing is
// reported: a matrix with a doubtful pivot must be solved again by lu.h.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/algorithms/number.h"
#include "core/algorithms/team.h"
#include "core/ops/solvers/conditioning.h"

namespace linalg::algorithms {

// Column j of a matrix with kWidth diagonals on either side.
template <class T, int kWidth>
struct NarrowColumn {
  // Rows j - kWidth to j + kWidth of A, with zeros outside it. Elimination leaves rows j - 2 kWidth to j of U, with the
  // pivot inverted.
  T band[2 * kWidth + 1];
  // Row j of b. Elimination leaves row j - kWidth of the solution for L, and substitution row j of x.
  T side;
};

// The state of a back substitution that has come up to row j. It starts from NarrowElimination::Finish().
template <class T, int kWidth>
struct NarrowSubstitution {
  LINALG_INLINE void Take(NarrowColumn<T, kWidth>& column) {
    const T x = sums[0] * column.band[2 * kWidth];
    LINALG_UNROLL
    for (int i = 0; i < 2 * kWidth; ++i) {
      T sum = i + 1 < 2 * kWidth ? sums[(i + 1) % (2 * kWidth)] : Make<T>(0);
      if (i == kWidth - 1) sum = sum + column.side;
      sums[i] = PlusProduct(sum, -column.band[2 * kWidth - 1 - i], x);
    }
    column.side = x;
  }

  T sums[2 * kWidth];  // What is known of the right-hand sides of rows j, j - 1, and so on.
};

// It starts as all zeros.
template <class T, int kWidth>
class NarrowElimination {
 public:
  using R = RealOf<T>;

  // A pivot is clear of the screen of conditioning.h if it is above this fraction of the rest of its column in U, since
  // pivoting bounds the multipliers.
  static constexpr FloatOf<T> ClearFraction(int64_t order) {
    constexpr FloatOf<T> kMultiplier = 1 + conditioning::kMultiplierPadding<FloatOf<T>>;
    return (kIsComplex<T> ? 2 : 1) * kMultiplier * conditioning::SuspectFraction<FloatOf<T>>(order);
  }

  // Sets `doubt` to 1 unless the pivot is clear and safe to invert. Any NaN or Inf reaches a pivot or its column.
  LINALG_INLINE void Take(NarrowColumn<T, kWidth>& column, R clear_fraction, R& doubt) {
    column.side = NextSide(kWidth, column.side);
    T rows[kSteps + kWidth + 1];
    LINALG_UNROLL
    for (int i = 0; i <= kSteps + kWidth; ++i)
      rows[i] = i < kWidth ? Make<T>(0) : column.band[i < kWidth ? 0 : i - kWidth];
    R above = 0;
    LINALG_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      Apply(step, rows + step);
      column.band[step] = rows[step];
      above = above + LargerPart(rows[step]);
    }

    T pivot = rows[kSteps];
    Offset offset = 0;
    LINALG_UNROLL
    for (int i = 1; i <= kWidth; ++i) {
      const auto larger = LargerPart(rows[kSteps + i]) > LargerPart(pivot);
      pivot = Select(larger, rows[kSteps + i], pivot);
      offset = Select(larger, Offset(i), offset);
    }
    const T inverse = Inverse(pivot);
    column.band[kSteps] = inverse;
    const R size = LargerPart(pivot);
    doubt = Select(size > above * clear_fraction + R(kLeastPivot) && IsInRange(pivot), doubt, R(1));

    LINALG_UNROLL
    for (int step = 0; step + 1 < kSteps; ++step) {
      offsets_[step] = offsets_[step + 1];
      LINALG_UNROLL
      for (int i = 0; i < kWidth; ++i) multipliers_[step][i] = multipliers_[step + 1][i];
    }
    offsets_[kSteps - 1] = offset;
    LINALG_UNROLL
    for (int i = 1; i <= kWidth; ++i) {
      multipliers_[kSteps - 1][i - 1] = Select(offset == Offset(i), rows[kSteps], rows[kSteps + i]) * inverse;
    }
  }

  // After the last column.
  LINALG_INLINE NarrowSubstitution<T, kWidth> Finish() {
    NarrowSubstitution<T, kWidth> substitution;
    LINALG_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      substitution.sums[kWidth - 1 - i] = NextSide(kWidth + i, Make<T>(0));
      substitution.sums[kWidth + i] = Make<T>(0);
    }
    return substitution;
  }

 private:
  // How far below the diagonal a pivot was. Lanes can only compare numbers of their own type.
  using Offset = std::conditional_t<std::is_floating_point_v<R>, float, R>;

  static constexpr int kSteps = 2 * kWidth;
  // A complex pivot is squared.
  static constexpr FloatOf<T> kLeastPivot =
      kIsSingle<T> ? (kIsComplex<T> ? 0x1p-60 : 0x1p-120) : (kIsComplex<T> ? 0x1p-500 : 0x1p-1000);

  // LargerPart() may overlook NaN in one part, but no product with such a number has it in only one.
  static LINALG_INLINE auto IsInRange(T pivot) { return Abs(Re(pivot)) + Abs(Im(pivot)) < R(1 / kLeastPivot); }

  static LINALG_INLINE T Inverse(T pivot) {
    if constexpr (kIsComplex<T>) {
      return Conj(pivot) * QuickReciprocal(SquaredModulus(pivot));
    } else {
      return QuickReciprocal(pivot);
    }
  }

  // To the kWidth + 1 rows that the step touched.
  LINALG_INLINE void Apply(int step, T* rows) const {
    const T first = rows[0];
    LINALG_UNROLL
    for (int i = 1; i <= kWidth; ++i) {
      const auto swapped = offsets_[step] == Offset(i);
      rows[0] = Select(swapped, rows[i], rows[0]);
      rows[i] = Select(swapped, first, rows[i]);
    }
    LINALG_UNROLL
    for (int i = 1; i <= kWidth; ++i) rows[i] = PlusProduct(rows[i], -multipliers_[step][i - 1], rows[0]);
  }

  // `last` completes the rows of b that the step touched. Returns the first, which no later step does.
  LINALG_INLINE T NextSide(int step, T last) {
    T rows[kWidth + 1];
    LINALG_UNROLL
    for (int i = 0; i < kWidth; ++i) rows[i] = sides_[i];
    rows[kWidth] = last;
    Apply(step, rows);
    LINALG_UNROLL
    for (int i = 0; i < kWidth; ++i) sides_[i] = rows[i + 1];
    return rows[0];
  }

  T multipliers_[kSteps][kWidth];  // The oldest step comes first.
  T sides_[kWidth];
  Offset offsets_[kSteps];
};

// Calls body<kWidth>() with the least width that holds so many diagonals on either side, which are at most this many.
inline constexpr int kWidestNarrowBand = 4;
template <class Body>
auto WithNarrowWidth(int diagonals, const Body& body) {
  if (diagonals <= 1) return body.template operator()<1>();
  if (diagonals <= 2) return body.template operator()<2>();
  return body.template operator()<kWidestNarrowBand>();
}

}  // namespace linalg::algorithms
