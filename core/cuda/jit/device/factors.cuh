// Factorizations of a matrix in one thread's registers. They judge nothing: `ok` is false for any item that the steps'
// own kernels might flag, and the engine then runs those kernels.
#pragma once

#include "core/cuda/jit/device/loops.cuh"
#include "core/ops/solvers/triangle_check.h"

namespace linalg::arrays {

// The pivot screen of core/ops/solvers/conditioning.h, with a margin.
struct Screen {
  double fraction;
  double padding;
};

template <class T>
__forceinline__ RealOf<T> Magnitude(T x) {
  if constexpr (kIsComplex<T>) {
    return fabs(x.real()) + fabs(x.imag());
  } else {
    return fabs(x);
  }
}

template <class T>
__forceinline__ RealOf<T> RealPart(T x) {
  if constexpr (kIsComplex<T>) {
    return x.real();
  } else {
    return x;
  }
}

// Neither its reciprocal nor a product of eight such numbers, in double precision, leaves the range.
template <class R>
__forceinline__ bool IsSafePivot(R size) {
  constexpr R kLimit = sizeof(R) == 8 ? 0x1p120 : 0x1p60;
  return (size > 1 / kLimit) & (size < kLimit);
}

// P A = L U, by partial pivoting. NaN or Inf anywhere reaches a pivot.
template <class T, int kN>
struct Lu {
  using R = RealOf<T>;

  template <class A>
  __forceinline__ Lu(const A& matrix, Screen screen) {
    Unrolled<kN * kN>([&](int e) LINALG_LAMBDA { a[e / kN][e % kN] = Converted<T>(matrix(e / kN, e % kN)); });
    Unrolled<kN>([&](int k) LINALG_LAMBDA {
      Pivot(k);
      R sum = 0;
      Unrolled<kN>([&](int j) LINALG_LAMBDA {
        if (j < k) sum = fma(Magnitude(a[k][j]) + R(screen.padding), Magnitude(a[j][k]), sum);
      });
      ok &= IsSafePivot(Magnitude(a[k][k])) & (Magnitude(a[k][k]) > R(screen.fraction) * sum);
      reciprocals[k] = Quotient(T(1), a[k][k]);
      Unrolled<kN * kN>([&](int e) LINALG_LAMBDA {
        const int i = e / kN, j = e % kN;
        if (i > k && j == k) a[i][k] = Times(a[i][k], reciprocals[k]);
        if (i > k && j > k) a[i][j] = PlusProduct(a[i][j], -a[i][k], a[k][j]);
      });
    });
  }

  __forceinline__ void Pivot(int k) {
    pivots[k] = k;
    R largest = Magnitude(a[k][k]);
    Unrolled<kN>([&](int i) LINALG_LAMBDA {
      if (i <= k || !(Magnitude(a[i][k]) > largest)) return;
      largest = Magnitude(a[i][k]);
      pivots[k] = i;
    });
    if (pivots[k] == k) return;
    is_odd = !is_odd;
    is_permuted = true;
    Unrolled<kN>([&](int j) LINALG_LAMBDA { Exchange(k, [&](int i) LINALG_LAMBDA -> T& { return a[i][j]; }); });
  }

  // By selection, since an index that is not a constant would move the matrix out of the registers.
  template <class Entry>
  __forceinline__ void Exchange(int k, const Entry& entry) const {
    const T held = entry(k);
    Unrolled<kN>([&](int i) LINALG_LAMBDA {
      if (i <= k) return;
      const T other = entry(i);
      const T current = entry(k);
      entry(k) = pivots[k] == i ? T(other) : T(current);
      entry(i) = pivots[k] == i ? T(held) : T(other);
    });
  }

  __forceinline__ void Solve(T (&x)[kN]) const {
    if (is_permuted)
      Unrolled<kN>([&](int k) LINALG_LAMBDA { Exchange(k, [&](int i) LINALG_LAMBDA -> T& { return x[i]; }); });
    Unrolled<kN * kN>([&](int e) LINALG_LAMBDA {
      if (const int i = e / kN, j = e % kN; j < i) x[i] = PlusProduct(x[i], -a[i][j], x[j]);
    });
    Unrolled<kN * kN>([&](int e) LINALG_LAMBDA {
      const int i = kN - 1 - e / kN, j = kN - 1 - e % kN;
      if (j > i) x[i] = PlusProduct(x[i], -a[i][j], x[j]);
      if (j == i) x[i] = Times(x[i], reciprocals[i]);
    });
  }

  // The row x with x A = b, of which an inverse is made, so that its residual is small on the left.
  __forceinline__ void SolveRow(T (&x)[kN]) const {
    Unrolled<kN * kN>([&](int e) LINALG_LAMBDA {
      const int j = e / kN, i = e % kN;
      if (i < j) x[j] = PlusProduct(x[j], -x[i], a[i][j]);
      if (i == j) x[j] = Times(x[j], reciprocals[j]);
    });
    Unrolled<kN * kN>([&](int e) LINALG_LAMBDA {
      if (const int j = kN - 1 - e / kN, i = e % kN; i > j) x[j] = PlusProduct(x[j], -x[i], a[i][j]);
    });
    if (!is_permuted) return;
    Unrolled<kN>([&](int k) LINALG_LAMBDA { Exchange(kN - 1 - k, [&](int i) LINALG_LAMBDA -> T& { return x[i]; }); });
  }

  __forceinline__ T Determinant() const {
    T product = is_odd ? -a[0][0] : a[0][0];
    Unrolled<kN - 1>([&](int k) LINALG_LAMBDA { product = Times(product, a[k + 1][k + 1]); });
    return product;
  }

  T a[kN][kN];
  T reciprocals[kN];
  int pivots[kN];
  bool is_odd = false;
  bool is_permuted = false;
  bool ok = true;
};

// A = L L^H, from the lower triangle.
template <class T, int kN>
struct Cholesky {
  using R = RealOf<T>;

  template <class A>
  __forceinline__ Cholesky(const A& matrix, Screen screen, bool checks_triangle) {
    Unrolled<kN * kN>([&](int e) LINALG_LAMBDA {
      const int j = e / kN, i = e % kN;
      l[i][j] = T(0);
      if (i < j) return;
      const T entry = matrix(i, j);
      T rest = entry;
      Unrolled<kN>([&](int k) LINALG_LAMBDA {
        if (k < j) rest = PlusProduct(rest, -l[i][k], Conjugate(l[j][k]));
      });
      if (i == j) {
        const R pivot = RealPart(rest);
        ok &= IsSafePivot(pivot) & (pivot > R(screen.fraction) * Magnitude(entry));
        l[j][j] = T(sqrt(pivot));
        reciprocals[j] = 1 / sqrt(pivot);
      } else {
        l[i][j] = Scaled(rest, reciprocals[j]);
      }
    });
    if (checks_triangle) ok &= HasNoFault(matrix);
  }

  template <class A>
  static __forceinline__ bool HasNoFault(const A& matrix) {
    TriangleEvidence evidence;
    Unrolled<kN * kN>([&](int e) LINALG_LAMBDA {
      const int i = e / kN, j = e % kN;
      if constexpr (kIsComplex<T>) {
        if (i == j) evidence.NoteDiagonal(matrix(i, i).real(), matrix(i, i).imag());
      }
      if (i <= j) return;
      const T lower = matrix(i, j), upper = matrix(j, i);
      evidence.NotePair(Magnitude(lower), Magnitude(upper), Magnitude(lower - Conjugate(upper)),
                        [&]() LINALG_LAMBDA { return sqrt(Magnitude(matrix(i, i))) * sqrt(Magnitude(matrix(j, j))); });
    });
    return evidence.Fault(/*hermitian=*/true) == kNoTriangleFault;
  }

  __forceinline__ void Solve(T (&x)[kN]) const {
    Unrolled<kN * kN>([&](int e) LINALG_LAMBDA {
      const int i = e / kN, j = e % kN;
      if (j < i) x[i] = PlusProduct(x[i], -l[i][j], x[j]);
      if (j == i) x[i] = Scaled(x[i], reciprocals[i]);
    });
    Unrolled<kN * kN>([&](int e) LINALG_LAMBDA {
      const int i = kN - 1 - e / kN, j = kN - 1 - e % kN;
      if (j > i) x[i] = PlusProduct(x[i], -Conjugate(l[j][i]), x[j]);
      if (j == i) x[i] = Scaled(x[i], reciprocals[i]);
    });
  }

  T l[kN][kN];
  R reciprocals[kN];
  bool ok = true;
};

// Each lane takes some of the right-hand sides b(i, j), and calls solve(x) and then store(i, j, x[i]). Returns whether
// its solutions are finite.
template <class T, int kLanes, int kN, int kSides, class B, class Solve, class Store>
__forceinline__ bool SolveSides(unsigned lane, const B& b, const Solve& solve, const Store& store) {
  bool is_finite = true;
  Unrolled<(kSides + kLanes - 1) / kLanes>([&](int round) LINALG_LAMBDA {
    const unsigned j = round * kLanes + lane;
    if (j >= kSides) return;
    T x[kN];
    Unrolled<kN>([&](int i) LINALG_LAMBDA { x[i] = b(i, j); });
    solve(x);
    Unrolled<kN>([&](int i) LINALG_LAMBDA {
      is_finite &= Magnitude(x[i]) < kLargest<RealOf<T>>;
      store(i, j, x[i]);
    });
  });
  return is_finite;
}

}  // namespace linalg::arrays
