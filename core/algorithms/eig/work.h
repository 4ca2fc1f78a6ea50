// What the stages of the general eigenproblem share.
//
// A Team is the threads that work on one item, with rank(), size(), Sync(), and Sum(x) and Largest(x) over them. Each
// thread takes Team::kRowsAtOnce rows at a time: many on a CPU, so that its loops run down columns in vectors. All
// threads take the same branches, and every function here ends with its writes visible to all of them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/algorithms/number.h"
#include "core/tensor/host_device.h"

namespace linalg::algorithms::eig {

template <class T>
using ComplexOf = Complex<RealOf<T>>;

// The working memory of one item. Matrices are column-major.
template <class T, class Index>
struct Work {
  // Of what Place() lays out.
  LINALG_HOST_DEVICE static int64_t Bytes(int64_t n, int64_t pitch, bool vectors) {
    const int64_t per_column = (pitch + 1) * sizeof(T) + sizeof(RealOf<T>);
    return n * (per_column + (vectors ? pitch * sizeof(T) + 2 * sizeof(ComplexOf<T>) + sizeof(int) : 0));
  }

  // `memory` is aligned for a complex number.
  LINALG_INLINE static Work Place(std::byte* memory, int n, Index pitch, bool vectors) {
    const Index columns = vectors ? n : 0;
    Work work{.n = n, .pitch = pitch, .vectors = vectors};
    work.h_entries = reinterpret_cast<T*>(memory);
    work.z_entries = work.h_entries + n * pitch;
    work.solution = reinterpret_cast<ComplexOf<T>*>(work.z_entries + columns * pitch);
    work.remainder = work.solution + columns;
    work.reflector = reinterpret_cast<T*>(work.remainder + columns);
    work.balance = reinterpret_cast<RealOf<T>*>(work.reflector + n);
    work.origin = reinterpret_cast<int*>(work.balance + n);
    return work;
  }

  LINALG_INLINE T& h(int i, int j) const { return h_entries[i + j * pitch]; }
  LINALG_INLINE T& z(int i, int j) const { return z_entries[i + j * pitch]; }

  int n;
  Index pitch;
  bool vectors;  // Without them there is no z, solution, remainder or origin, and h is kept only where it is active.
  // The matrix, permuted and balanced, is z h z^H.
  T* h_entries = nullptr;
  T* z_entries = nullptr;
  ComplexOf<T>* solution = nullptr;
  ComplexOf<T>* remainder = nullptr;
  T* reflector = nullptr;
  RealOf<T>* balance = nullptr;  // What each column was multiplied by, and its row divided by.
  int* origin = nullptr;         // Each row's place in the operand.
};

// Rows and columns first to last, both included.
struct Range {
  int first;
  int last;
};

// f(i) for i from `first` up to but not including `end`, shared among the threads.
template <class Team, class F>
LINALG_INLINE void Share(const Team& team, int first, int end, const F& f) {
#ifdef __CUDACC__
#pragma unroll 1
#endif
  for (int i = first + team.rank(); i < end; i += team.size()) f(i);
}

// f(top, count) for runs of at most Team::kRowsAtOnce rows.
template <class Team, class F>
LINALG_INLINE void ShareRows(const Team& team, int first, int end, const F& f) {
  constexpr int kRun = Team::kRowsAtOnce;
  for (int top = first + team.rank() * kRun; top < end; top += team.size() * kRun) {
    f(top, kRun == 1 || top + kRun < end ? kRun : end - top);
  }
}

template <class T>
LINALG_INLINE RealOf<T> SumOfParts(T x) {
  return kIsComplex<T> ? Abs(Re(x)) + Abs(Im(x)) : Abs(Re(x));
}

template <class T>
LINALG_INLINE bool IsZero(T x) {
  return Re(x) == 0 && Im(x) == 0;
}

template <class T>
LINALG_INLINE ComplexOf<T> Complexified(T x) {
  return {Re(x), Im(x)};
}

// The power of two, itself a normal number, that a quantity of this size is divided by to bring it near 1.
template <class R>
LINALG_INLINE R UnitOf(R size) {
  return Max(PowerOfTwoBelow(size), kSmallestNormal<R>);
}

// Of an x whose larger part is normal, and so is its reciprocal.
template <class T>
LINALG_INLINE T ReciprocalOf(T x) {
  if constexpr (kIsComplex<T>) {
    const RealOf<T> scale = QuickReciprocal(UnitOf(LargerPart(x)));
    return Conj(x * scale) * (scale * QuickReciprocal(SquaredModulus(x * scale)));
  } else {
    return QuickReciprocal(x);
  }
}

// What counts as zero in a matrix of kScaledSize. An entry that is larger by a factor of epsilon can still be
// reflected.
template <class T>
inline constexpr RealOf<T> kNegligible = kIsSingle<T> ? 0x1p-28 : 0x1p-433;

// The eigenvalues of [a b; c d]. The first has the eigenvector (offset, c), and is not the nearer one to d. Those of a
// real matrix are exactly real, or exact conjugates with the positive imaginary part first.
template <class T>
struct TwoByTwo {
  using R = RealOf<T>;

  LINALG_INLINE TwoByTwo(T a, T b, T c, T d) {
    const T half_gap = (a - d) * R{0.5};
    const R unit = UnitOf(Max(LargerPart(half_gap), Max(LargerPart(b), LargerPart(c))));
    const R scale = QuickReciprocal(unit);
    const T p = half_gap * scale;
    const T product = (b * scale) * (c * scale);
    const T discriminant = PlusProduct(product, p, p);
    if constexpr (!kIsComplex<T>) {
      if (discriminant < 0) {
        offset = {half_gap, Sqrt(-discriminant) * unit};
        first = {d + half_gap, offset.im};
        second = Conj(first);
        return;
      }
    }
    const T root = SquareRoot(discriminant);
    const T far = Re(p) * Re(root) + Im(p) * Im(root) < 0 ? p - root : p + root;
    const T near = LargerPart(far) < kSmallestNormal<T> ? T{} : -product * ReciprocalOf(far);
    offset = Complexified(far * unit);
    first = Complexified(d + far * unit);
    second = Complexified(d + near * unit);
  }

  ComplexOf<T> offset, first, second;

 private:
  LINALG_INLINE static T SquareRoot(T x) {
    if constexpr (kIsComplex<T>) {
      if (LargerPart(x) < kSmallestNormal<T>) return {};
      const R unit = UnitOf(LargerPart(x));
      const R larger = Sqrt((Sqrt(SquaredModulus(x * QuickReciprocal(unit))) * unit + Abs(x.re)) * R{0.5});
      const R smaller = R{0.5} * x.im * QuickReciprocal(larger);
      return x.re >= 0 ? T{larger, smaller} : T{smaller, larger};
    } else {
      return Sqrt(x);
    }
  }
};

// Of rows and columns k and k + 1.
template <class T, class Index>
LINALG_INLINE TwoByTwo<T> BlockAt(const Work<T, Index>& work, int k) {
  return {work.h(k, k), work.h(k, k + 1), work.h(k + 1, k), work.h(k + 1, k + 1)};
}

// Whether, in the Schur form, k is the second of two conjugate eigenvalues.
template <class T, class Index>
LINALG_INLINE bool EndsPair(const Work<T, Index>& work, int k) {
  return !kIsComplex<T> && k > 0 && k < work.n && !IsZero(work.h(k, k - 1));
}

}  // namespace linalg::algorithms::eig
