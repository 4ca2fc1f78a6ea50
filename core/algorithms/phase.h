// The rule that makes an eigenvector or a singular vector unique.
#pragma once

#include "core/algorithms/number.h"

namespace linalg::algorithms {

// The factor of modulus 1 that makes the leading entry of a vector real and positive, and 1 for a vector of zeros. That
// entry is the first with at least 0.9 of the largest modulus, since the largest itself may be tied, and rounding
// would then choose. entry(i) gives the entries, whose squares must be in range. A constant `size` unrolls the loops.
template <class Entry>
LINALG_INLINE auto LeadingPhase(int size, const Entry& entry) {
  using T = decltype(entry(0));
  using R = RealOf<T>;
  R largest = 0;
  for (int i = 0; i < size; ++i) largest = Max(largest, SquaredModulus(entry(i)));
  T leading = Make<T>(1);
  const R enough = largest * R(0.81);
  for (int i = size - 1; i >= 0; --i) leading = Select(SquaredModulus(entry(i)) > enough, entry(i), leading);
  if constexpr (kIsComplex<T>) {
    return Conj(leading) * QuickReciprocalRoot(SquaredModulus(leading));
  } else {
    return CopySign(R(1), leading);
  }
}

// An entry times its vector's phase. The leading one becomes real, and not only to rounding. A zero loses its sign,
// which could show how many idle sweeps its lane has sat through.
template <class T>
LINALG_INLINE T Rephased(T entry, T phase) {
  using R = RealOf<T>;
  entry = PlusProduct(Make<T>(0), entry, phase);
  if constexpr (kIsComplex<T>) entry.im = Select(Abs(entry.im) < entry.re * R(kEpsilon<R>), R(0), entry.im);
  return entry;
}

}  // namespace linalg::algorithms
