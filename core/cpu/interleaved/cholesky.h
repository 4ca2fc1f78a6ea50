// Cholesky in every SIMD lane at once.
#pragma once

#include <array>
#include <cstdint>

#include "core/cpu/interleaved/substitution.h"
#include "core/ops/solvers/triangles.h"

namespace linalg::cpu {

template <class T>
HWY_INLINE InterleavedValue<T> Conjugate(InterleavedValue<T> x) {
  return {x.re, hn::Neg(x.im)};
}

// Overwrites the lower triangle with L, and calls the prefetcher n times. Returns the lanes whose pivots were all
// positive and of a safe size. A NaN or an Inf spoils the pivot of its row.
template <class T>
[[gnu::noinline, gnu::flatten]] VectorMask<T> FactorLower(const InterleavedMatrix<T> a, int64_t n,
                                                          Prefetcher<T> prefetcher) {
  const VectorTag<T> tag;
  VectorMask<T> ok = hn::FirstN(tag, kLanes<T>);
  for (int64_t j = 0; j < n; ++j) {
    prefetcher();
    InBlocks<4>(j, n, [&]<int64_t kRows>(int64_t top) {
      std::array<InterleavedValue<T>, kRows> column;
      for (int64_t i = 0; i < kRows; ++i) column[i] = a.Get(top + i, j);
      for (int64_t p = 0; p < j; ++p) {
        const InterleavedValue<T> factor = Conjugate(a.Get(j, p));
        for (int64_t i = 0; i < kRows; ++i) column[i] = MinusProduct(column[i], a.Get(top + i, p), factor);
      }
      for (int64_t i = 0; i < kRows; ++i) a.Set(top + i, j, column[i]);
    });
    const Vector<T> pivot = a.Get(j, j).re;
    ok = hn::And(ok, hn::And(hn::Gt(pivot, hn::Zero(tag)), IsInvertible<T>({pivot, hn::Zero(tag)})));
    const Vector<T> root = hn::Sqrt(pivot);
    const Vector<T> reciprocal = hn::Div(hn::Set(tag, 1), root);
    a.Set(j, j, {root, hn::Zero(tag)});
    for (int64_t i = j + 1; i < n; ++i) {
      const InterleavedValue<T> entry = a.Get(i, j);
      a.Set(i, j, {hn::Mul(entry.re, reciprocal), hn::Mul(entry.im, reciprocal)});
    }
  }
  return ok;
}

// Makes the upper triangle, with the diagonal, the conjugate transpose of the lower.
template <class T>
void Mirror(const InterleavedMatrix<T> a, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) a.Set(j, i, Conjugate(a.Get(i, j)));
  }
}

// With L in the lower triangle, solves L L^H x = b.
template <class T>
void SolveWithFactor(const InterleavedMatrix<T> system, int64_t n, int64_t width, Prefetcher<T> prefetcher) {
  SolveTriangle<Triangle::kLower>(Diagonal::kStored, system, n, width, prefetcher);
  Mirror(system, n);
  SolveTriangle<Triangle::kUpper>(Diagonal::kStored, system, n, width, prefetcher);
}

}  // namespace linalg::cpu
