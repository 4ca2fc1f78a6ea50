// The eigenvalues and vectors of P + z z^T for a diagonal P, with one of them in each SIMD lane.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "core/cpu/solvers/padded_columns.h"

namespace linalg::cpu {

// The roots of f(x) = 1 + sum z(i)^2 / (p(i) - x). The poles p are d, or with kSquares its squares. They ascend, and
// are apart; no z is zero; and the largest d or z is about 1. Root j lies above pole j, and is held as an offset from
// the nearer pole, its origin, so that its distance from every pole is accurate.
//
// The arrays are padded columns. A method that takes `first` works on one vector of entries from there.
template <bool kSquares>
struct SecularEquation {
  using V = Vector<double>;
  static constexpr VectorTag<double> kTag{};

  static V All(double x) { return hn::Set(kTag, x); }
  // Between the poles of two values of d.
  static V Gap(V x, V y) { return kSquares ? (x - y) * (x + y) : x - y; }

  // Repeats the last entries, for the spare lanes. d and z have room for a whole vector beyond `size`.
  void Pad() const {
    std::fill_n(d + size, kLanes<double>, d[size - 1]);
    std::fill_n(z + size, kLanes<double>, z[size - 1]);
  }

  // Sets origins and offsets. False if a root was not found.
  bool FindRoots(int64_t first, double z_squared) const {
    constexpr int kMostSteps = 400;  // Bisection alone would need fewer.
    const V zero = hn::Zero(kTag);
    const V epsilon = All(std::numeric_limits<double>::epsilon());
    const V index = hn::Iota(kTag, static_cast<double>(first));
    const auto is_last = index >= All(static_cast<double>(size - 1));
    const V below = LoadVector(d + first);
    const V above = hn::LoadU(kTag, d + first + 1);
    const V width = hn::IfThenElse(is_last, All(2 * z_squared), Gap(above, below));

    // The sign of f halfway says which pole is nearer. The last root has both of its neighbouring poles below it.
    V x = All(0.5) * width;
    Sums sums = Evaluate(below, x);
    const auto from_above = hn::AndNot(is_last, sums.f < zero);
    const V origin = hn::IfThenElse(from_above, above, below);
    const V z_origin = hn::IfThenElse(from_above, hn::LoadU(kTag, z + first + 1), LoadVector(z + first));
    const V before_last = size > 1 ? Gap(All(d[size - 2]), All(d[size - 1])) : hn::Neg(width);
    const V other = hn::IfThenElse(is_last, before_last, hn::IfThenElse(from_above, hn::Neg(width), width));
    x = hn::IfThenElse(from_above, hn::Neg(x), x);
    V low = hn::IfThenElseZero(from_above, x);
    V high = hn::IfThenZeroElse(from_above, width);

    auto done = index >= All(static_cast<double>(size));
    auto fixed_weight = zero == zero;
    for (int step = 0; step < kMostSteps; ++step) {
      low = hn::IfThenElse(sums.f < zero, x, low);
      high = hn::IfThenElse(sums.f < zero, high, x);
      done = hn::Or(done, hn::Or(hn::Abs(sums.f) <= All(2) * epsilon * sums.magnitude,
                                 high - low <= All(2) * epsilon * hn::Abs(x)));
      // The origin answers for its own slope or for that of its whole side, which are Li's fixed weight and middle way.
      const V side = hn::IfThenElse(from_above, sums.slope - sums.slope_below, sums.slope_below);
      const V own = hn::IfThenElse(fixed_weight, z_origin * z_origin / (x * x), side);
      const V next = RootOfModel(x, sums.f, own, sums.slope - own, other, is_last);
      // The error after a step is about the square of the step.
      const auto is_close = hn::Abs(next - x) <= All(0x1p-27) * hn::Abs(x);
      const auto is_usable = hn::Or(is_close, hn::And(next > low, next < high));
      x = hn::IfThenElse(done, x, hn::IfThenElse(is_usable, next, All(0.5) * (low + high)));
      done = hn::Or(done, is_close);
      if (hn::AllTrue(kTag, done)) break;
      const V previous = sums.f;
      sums = Evaluate(origin, x);
      fixed_weight = hn::Xor(fixed_weight, sums.f * previous > All(0.1) * previous * previous);
    }
    StoreVector(origin, origins + first);
    StoreVector(x, offsets + first);
    return hn::AllTrue(kTag, done);
  }

  // Replaces z with the one for which the roots are exact, by Loewner's formula. Gu and Eisenstat showed that the
  // vectors are then orthogonal, however close the roots.
  void FitZ(int64_t first) const {
    const V mine = LoadVector(d + first);
    V product = All(1);
    for (int64_t j = 0; j < size; ++j) {
      const V to_pole = Gap(All(d[j]), mine);
      const V to_root = Gap(All(origins[j]), mine) + All(offsets[j]);
      product = product * (to_root / hn::IfThenElse(to_pole == hn::Zero(kTag), All(1), to_pole));
    }
    StoreVector(hn::CopySign(hn::Sqrt(product), LoadVector(z + first)), z + first);
  }

  // Entry i of the eigenvectors, which are not normalized.
  V Entry(int64_t i, int64_t first) const {
    return All(z[i]) / (Gap(All(d[i]), LoadVector(origins + first)) - LoadVector(offsets + first));
  }

  // In the terms of d.
  V Roots(int64_t first) const {
    const V origin = LoadVector(origins + first);
    const V offset = LoadVector(offsets + first);
    return kSquares ? hn::Sqrt(hn::MulAdd(origin, origin, offset)) : origin + offset;
  }

  struct Sums {
    V f;
    V magnitude;  // Of f's terms.
    V slope;
    V slope_below;  // Of the terms whose poles are below x.
  };

  HWY_INLINE Sums Evaluate(V origin, V offset) const {
    Sums sums{All(1), All(1), All(0), All(0)};
    for (int64_t i = 0; i < size; ++i) {
      const V entry = All(z[i]) / (Gap(All(d[i]), origin) - offset);
      const V term = entry * All(z[i]);
      sums.f = sums.f + term;
      sums.magnitude = sums.magnitude + hn::Abs(term);
      sums.slope = hn::MulAdd(entry, entry, sums.slope);
      sums.slope_below = hn::MulAdd(hn::IfThenElseZero(term < All(0), entry), entry, sums.slope_below);
    }
    return sums;
  }

  // Of c - s / y + t / (other - y), whose value at x is f, and whose two poles have the given slopes there. It lies
  // between those poles, or above both.
  static V RootOfModel(V x, V f, V own_slope, V other_slope, V other, VectorMask<double> is_above) {
    const V s = x * x * own_slope;
    const V without_origin = hn::MulAdd(x, own_slope, f);
    const V others_term = (other - x) * other_slope;
    // c y^2 - b y + s other = 0.
    const V c = without_origin - others_term;
    const V b = other * without_origin + s - x * others_term;
    const V unsigned_root = hn::Sqrt(hn::Abs(b * b - All(4) * c * s * other));
    const V root = hn::IfThenElse(is_above, hn::Neg(unsigned_root), unsigned_root);
    const auto would_cancel = b * root < All(0);
    return hn::IfThenElse(would_cancel, b - root, All(2) * s * other) / hn::IfThenElse(would_cancel, c + c, b + root);
  }

  int64_t size;
  double* d;
  double* z;
  double* origins;
  double* offsets;
};

}  // namespace linalg::cpu
