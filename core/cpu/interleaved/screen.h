// The screen of core/ops/solvers/conditioning.h in every SIMD lane at once. Items that do not pass it are redone alone.
#pragma once

#include <cstdint>

#include "core/cpu/interleaved/matrix.h"
#include "core/ops/solvers/conditioning.h"

namespace linalg::cpu {

// The lanes in which no pivot(k) is suspect beside the sum of term(k, j) over j < k.
template <class T, class Pivot, class Term>
HWY_INLINE VectorMask<T> ScreenPivots(int64_t n, const Pivot& pivot, const Term& term) {
  const VectorTag<T> tag;
  const Vector<T> least = hn::Set(tag, conditioning::SuspectFraction<Real<T>>(n));
  VectorMask<T> passed = hn::FirstN(tag, kLanes<T>);
  for (int64_t k = 1; k < n; ++k) {
    Vector<T> even = term(k, 0);
    Vector<T> odd = k % 2 == 0 ? term(k, k - 1) : hn::Zero(tag);
    for (int64_t j = 1; j + 1 < k; j += 2) {
      odd = hn::Add(odd, term(k, j));
      even = hn::Add(even, term(k, j + 1));
    }
    passed = hn::And(passed, hn::Gt(pivot(k), hn::Mul(least, hn::Add(even, odd))));
  }
  return passed;
}

template <class T>
VectorMask<T> ScreenLu(const InterleavedMatrix<T> lu, int64_t n, bool transposed = false) {
  const Vector<T> padding = hn::Set(VectorTag<T>(), conditioning::kMultiplierPadding<Real<T>>);
  const auto size = [&](int64_t i, int64_t j) { return Magnitude(transposed ? lu.Get(j, i) : lu.Get(i, j)); };
  return ScreenPivots<T>(
      n, [&](int64_t k) { return size(k, k); },
      [&](int64_t k, int64_t j) { return hn::Mul(hn::Add(size(k, j), padding), size(j, k)); });
}

// From U alone, as if every entry of L were 1. It fails matrices with rows of different sizes too.
template <class T>
VectorMask<T> ScreenUpper(const InterleavedMatrix<T> u, int64_t n) {
  return ScreenPivots<T>(
      n, [&](int64_t k) { return Magnitude(u.Get(k, k)); },
      [&](int64_t k, int64_t j) { return Magnitude(u.Get(j, k)); });
}

template <class T>
VectorMask<T> ScreenCholesky(const InterleavedMatrix<T> l, int64_t n) {
  const auto square = [&](int64_t k, int64_t j) { return SquaredModulus(l.Get(k, j)); };
  return ScreenPivots<T>(
      n, [&](int64_t k) { return square(k, k); }, square);
}

}  // namespace linalg::cpu
