#include "core/verify/reference/spectrum.h"

#include <algorithm>
#include <utility>

namespace linalg::verify {
namespace {

// I - v v^H, which gathers the entries of a vector from `first` on into that one.
class Reflector {
 public:
  Reflector(WideLine x, int64_t first)
      : v_(std::move(x)), first_(first), length_(std::sqrt(InnerProduct(v_, v_, first).real())) {
    if (length_ == 0) return;
    const Real lead = Modulus(v_[first]);
    v_[first] += lead == 0 ? length_ : v_[first] * (length_ / lead);
    const Real scale = 1 / std::sqrt(length_ * (length_ + lead));
    for (Wide& entry : v_) entry *= scale;
  }

  Real length() const { return length_; }

  void FromLeft(WideMatrix& a, int64_t first_column) const {
    for (size_t j = first_column; j < a.size(); ++j) AddMultiple(a[j], -InnerProduct(v_, a[j], first_), v_, first_);
  }

  void FromRight(WideMatrix& a, int64_t first_row) const {
    WideLine product(a[0].size());
    for (size_t j = first_; j < a.size(); ++j) AddMultiple(product, v_[j], a[j], first_row);
    for (size_t j = first_; j < a.size(); ++j) AddMultiple(a[j], -std::conj(v_[j]), product, first_row);
  }

 private:
  WideLine v_;
  int64_t first_;
  Real length_;
};

// The tridiagonal matrix of Golub and Kahan, whose eigenvalues are the singular values of a and their negatives.
Spectrum BothSigns(WideMatrix a) {
  if (!a.empty() && a[0].size() < a.size()) a = Adjoint(a);
  const int64_t n = std::ssize(a);
  std::vector<Real> beside(2 * n);
  for (int64_t k = 0; k < n; ++k) {
    const Reflector left(a[k], k);
    beside[2 * k + 1] = left.length();
    if (k + 1 == n) break;
    left.FromLeft(a, k + 1);
    WideLine row(n);
    for (int64_t j = k + 1; j < n; ++j) row[j] = std::conj(a[j][k]);
    const Reflector right(std::move(row), k + 1);
    beside[2 * k + 2] = right.length();
    right.FromRight(a, k + 1);
  }
  return {std::vector<Real>(2 * n), std::move(beside)};
}

// The rows of R in h - shift I = Q R.
WideMatrix TriangularRows(const WideMatrix& h, Wide shift) {
  const int64_t n = std::ssize(h);
  WideMatrix rows(n, WideLine(n));
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = 0; i < std::min(j + 2, n); ++i) rows[i][j] = h[j][i];
    rows[j][j] -= shift;
  }
  for (int64_t k = 0; k + 1 < n; ++k) {
    const Real length = std::hypot(Modulus(rows[k][k]), Modulus(rows[k + 1][k]));
    if (length == 0) continue;
    const Wide c = rows[k][k] / length;
    const Wide s = rows[k + 1][k] / length;
    for (int64_t j = k; j < n; ++j) {
      const Wide upper = rows[k][j];
      rows[k][j] = Times(std::conj(c), upper) + Times(std::conj(s), rows[k + 1][j]);
      rows[k + 1][j] = Times(c, rows[k + 1][j]) - Times(s, upper);
    }
  }
  return rows;
}

}  // namespace

WideMatrix Hessenberg(WideMatrix a) {
  for (int64_t k = 0; k + 2 < std::ssize(a); ++k) {
    const Reflector reflector(a[k], k + 1);
    reflector.FromLeft(a, k);
    reflector.FromRight(a, 0);
  }
  return a;
}

// The least singular value of R, by a step of inverse iteration. An entry of a solution that is far too large already
// bounds it, and so nothing overflows.
Real BackwardErrorOf(Wide eigenvalue, const WideMatrix& hessenberg) {
  constexpr Real kNegligible = 0x1p-2000L;
  const WideMatrix rows = TriangularRows(hessenberg, eigenvalue);
  const int64_t n = std::ssize(rows);
  // y^T R is a vector of entries of modulus 1, each chosen to make y long.
  WideLine y(n);
  for (int64_t k = 0; k < n; ++k) {
    const Real so_far = Modulus(y[k]);
    if (Modulus(rows[k][k]) <= kNegligible * (1 + so_far)) return 0;
    y[k] = (so_far == 0 ? Wide(1) : y[k] + y[k] / so_far) / rows[k][k];
    AddMultiple(y, -y[k], rows[k], k + 1);
  }
  const Real length = Length(y);
  WideLine x(n);  // The conjugate of the solution of R x = conj(y) / |y|.
  for (int64_t k = n - 1; k >= 0; --k) {
    x[k] = (y[k] / length - InnerProduct(rows[k], x, k + 1)) / std::conj(rows[k][k]);
    if (Modulus(x[k]) * kNegligible > 1) return 0;
  }
  return 1 / Length(x);
}

Spectrum::Spectrum(WideMatrix hermitian) {
  const WideMatrix tridiagonal = Hessenberg(std::move(hermitian));
  for (size_t k = 0; k < tridiagonal.size(); ++k) {
    diagonal_.push_back(tridiagonal[k][k].real());
    beside_.push_back(k == 0 ? 0 : Modulus(tridiagonal[k - 1][k]));
  }
}

Spectrum::Spectrum(std::vector<Real> diagonal, std::vector<Real> beside)
    : diagonal_(std::move(diagonal)), beside_(std::move(beside)) {}

// By Sylvester's law of inertia, from the pivots of T - x I.
int64_t Spectrum::AtMost(Real x) const {
  int64_t count = 0;
  Real pivot = 1;
  for (int64_t k = 0; k < size(); ++k) {
    pivot = diagonal_[k] - x - beside_[k] * beside_[k] / pivot;
    if (pivot == 0) pivot = -0x1p-8000L;
    if (pivot < 0) ++count;
  }
  return count;
}

Real Spectrum::operator[](int64_t k) const {
  Real high = 0;
  for (int64_t i = 0; i < size(); ++i) high = std::max(high, 2 * std::abs(diagonal_[i]) + 4 * beside_[i]);
  Real low = -high;
  for (int halving = 0; halving < std::numeric_limits<Real>::digits; ++halving) {
    const Real middle = (low + high) / 2;
    (AtMost(middle) > k ? high : low) = middle;
  }
  return high;
}

Real Spectrum::ErrorOf(Real found, int64_t k, Real unit) const {
  Real error = 0.25;
  while (AtMost(found - error * unit) > k || AtMost(found + error * unit) <= k) {
    error *= 1.25;
    if (error > kResidualLimit) return std::abs(found - (*this)[k]) / unit;
  }
  return error;
}

SingularValues::SingularValues(const WideMatrix& a) : both_signs_(BothSigns(a)) {}

Real Cutoff(const Item& item, Real largest, bool of_rank) {
  const Matrix& a = item.operands[0];
  const Options& options = item.options;
  const double longer = std::max(a.rows(), a.cols());
  const bool is_capped = !of_rank && RealDTypeOf(a.dtype) == DType::kFloat32;
  const double factor = is_capped ? std::min(longer, std::min(a.rows(), a.cols()) + 8 * std::sqrt(longer)) : longer;
  const double usual = options.atol ? 0 : factor * Limits::Of(a.dtype).epsilon;
  return std::max<Real>(options.rtol.value_or(usual) * largest, options.atol.value_or(0));
}

}  // namespace linalg::verify
