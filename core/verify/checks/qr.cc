// QR in its four forms, by the ratios of LAPACK's tests. Theirs are over the unit roundoff, which is half of eps.
#include <array>

#include "core/verify/checks/residuals.h"
#include "core/verify/reference/wide_matrix.h"

namespace linalg::verify {
namespace {

bool IsColumnOfR(const Line& column, int64_t j) {
  if (j >= std::ssize(column)) return true;
  return column[j].imag() == 0 && std::all_of(column.begin() + j + 1, column.end(), [](Scalar z) { return z == 0.0; });
}

// Without q, each entry of r^H r - a^H a, over m eps times the square of the longest column.
Real GramError(DType dtype, const std::vector<Line>& a, const std::vector<Line>& r) {
  Real longest = 0;
  Real worst = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const Line a_row = Conjugated(a[i]);
    const Line r_row = Conjugated(r[i]);
    longest = Worse(longest, TwoNorm(a_row));
    for (size_t j = 0; j <= i; ++j) {
      worst = Worse(worst, Modulus(Dot(dtype, a_row.data(), a[j].data(), std::ssize(a_row)) -
                                   Dot(dtype, r_row.data(), r[j].data(), std::ssize(r_row))));
    }
  }
  return a.empty() ? 0 : Ratio(worst, Blur(dtype, std::ssize(a[0]), longest) * longest);
}

// |q r - a| / (m |a| u) and |I - q^H q| / (m u).
Real QrError(const Item& item) {
  const Matrix& a = item.operands[0];
  const Matrix& q = item.results[0];
  const QrMode mode = item.options.mode;
  const int64_t k = mode == QrMode::kComplete ? a.rows() : std::min(a.rows(), a.cols());
  if (item.results[1].rows() != k || q.cols() != (mode == QrMode::kR ? 0 : k)) return kWrong;
  const Indices sampled = item.Columns(a.cols());
  const std::vector<Line> wanted = a.Columns(sampled);
  // A vendor may leave its reflectors below the diagonal.
  const Matrix upper = item.from_vendor ? item.results[1].Triangular(Triangle::kUpper) : item.results[1];
  const std::vector<Line> r = upper.Columns(sampled);
  for (size_t s = 0; s < r.size(); ++s) {
    if (!item.from_vendor && !IsColumnOfR(r[s], sampled[s])) return kWrong;
  }
  if (mode == QrMode::kR) return GramError(a.dtype, wanted, r);

  std::vector<Real> norms(sampled.size());
  const Residuals residuals(item, q, r, [&](int64_t i, size_t s) {
    norms[s] += Modulus(wanted[s][i]);
    return wanted[s][i];
  });
  return 2 * Worse(Ratio(Largest(residuals.norms), Blur(a.dtype, a.rows(), Largest(norms))),
                   OrthogonalityError(a.dtype, q.Columns(item.Columns(k))));
}

// The same, with q as its reflectors I - tau v v^H. Each is unitary if |tau|^2 |v|^2 = 2 re(tau).
Real RawError(const Item& item) {
  const Matrix& a = item.operands[0];
  const Matrix packed = item.results[0].After(Transpose::kTranspose);
  const Line tau = item.results[1].Column();
  const Indices sampled = item.Columns(a.cols());
  WideMatrix product = Widened(packed.Triangular(Triangle::kUpper), sampled);
  Real worst = 0;
  for (int64_t p = std::ssize(tau) - 1; p >= 0; --p) {
    WideLine v = std::move(Widened(packed, {p})[0]);
    if (v[p].imag() != 0) return kWrong;
    v[p] = 1;
    const Real square = InnerProduct(v, v, p).real();
    const Real excess = std::norm(Wide(tau[p])) * square - 2 * tau[p].real();
    worst = Worse(worst, std::abs(excess) * square / Blur(a.dtype, a.rows(), 1));
    for (size_t s = 0; s < sampled.size(); ++s) {
      if (sampled[s] >= p) AddMultiple(product[s], Times(-tau[p], InnerProduct(v, product[s], p)), v, p);
    }
  }
  const WideMatrix wanted = Widened(a, sampled);
  return 2 * Worse(worst, Ratio(Largest(OneNorms(Difference(product, wanted))),
                                Blur(a.dtype, a.rows(), Largest(OneNorms(wanted)))));
}

constexpr std::array kChecks = {
    Check{.operation = "qr", .error = QrError, .options = "mode", .passes = 2},
    Check{.operation = "qr_raw", .error = RawError, .passes = 4},
};

}  // namespace

std::span<const Check> QrChecks() { return kChecks; }

}  // namespace linalg::verify
