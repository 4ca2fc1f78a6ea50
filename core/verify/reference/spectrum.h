// Eigenvalues and singular values in long double, by reflections and then by counting rather than by iterating.
#pragma once

#include "core/verify/check.h"
#include "core/verify/reference/wide_matrix.h"

namespace linalg::verify {

// An upper Hessenberg matrix with the eigenvalues of a.
WideMatrix Hessenberg(WideMatrix a);

// How much must be added to a Hessenberg matrix, in the 2-norm, to give it this eigenvalue. It is an upper bound, and
// sharp if it is small.
Real BackwardErrorOf(Wide eigenvalue, const WideMatrix& hessenberg);

// The eigenvalues of a Hermitian matrix, counted from the least.
class Spectrum {
 public:
  explicit Spectrum(WideMatrix hermitian);
  // Of a tridiagonal matrix. beside[k] lies between diagonal[k - 1] and diagonal[k].
  Spectrum(std::vector<Real> diagonal, std::vector<Real> beside);

  int64_t size() const { return std::ssize(diagonal_); }
  int64_t AtMost(Real x) const;
  Real operator[](int64_t k) const;
  // |found - the k-th| / unit, rounded up by a quarter at most. It takes few counts if that is small.
  Real ErrorOf(Real found, int64_t k, Real unit) const;

 private:
  std::vector<Real> diagonal_;
  std::vector<Real> beside_;
};

// Counted from the largest, and followed by zeros.
class SingularValues {
 public:
  explicit SingularValues(const WideMatrix& a);

  int64_t size() const { return both_signs_.size() / 2; }
  int64_t Above(Real x) const { return std::min(size(), both_signs_.size() - both_signs_.AtMost(x)); }
  Real operator[](int64_t k) const { return k < size() ? std::max<Real>(both_signs_[2 * size() - 1 - k], 0) : 0; }
  Real ErrorOf(Real found, int64_t k, Real unit) const { return both_signs_.ErrorOf(found, 2 * size() - 1 - k, unit); }

 private:
  Spectrum both_signs_;
};

// What a singular value of the first operand must be above to count, by the item's options: in an inverse, or in a
// rank.
Real Cutoff(const Item& item, Real largest, bool of_rank = false);

}  // namespace linalg::verify
