// Eigenvalues and eigenvectors, by the ratios of LAPACK's tests.
#include <array>

#include "core/verify/checks/residuals.h"
#include "core/verify/reference/spectrum.h"

namespace linalg::verify {
namespace {

// The sums of the values and of their squares are the traces of a and of its square. In one pass, this shows a value
// that is missing, or given twice.
Real TraceError(const Matrix& a, const Line& w) {
  const int64_t n = a.rows();
  Wide trace = 0;
  Wide trace_of_square = 0;
  for (int64_t k = 0; k < n; ++k) {
    const Line row = a.Row(k);
    trace += Wide(row[k]) - Wide(w[k]);
    trace_of_square += Dot(a.dtype, row.data(), a.Column(k).data(), n) - Times(w[k], w[k]);
  }
  const Real norm = FrobeniusNorm(a);
  const Real blur = Blur(a.dtype, n, norm);
  return Worse(Ratio(Modulus(trace), blur), Ratio(Modulus(trace_of_square), 2 * norm * blur));
}

// |a v - v diag(w)| / (n |a| eps), for the sampled columns of v.
Real PairsError(const Item& item, Matrix a, const Line& w, const Indices& sampled, const std::vector<Line>& v) {
  a.dtype = item.results[1].dtype;  // Which may be complex though a is real.
  const Residuals residuals(item, a, v, [&](int64_t i, size_t s) { return Times(w[sampled[s]], v[s][i]); });
  return Ratio(Largest(residuals.norms), Blur(a.dtype, a.rows(), residuals.a_norm));
}

Matrix HermitianOperand(const Item& item, size_t position) {
  return item.operands[position].Hermitian(item.options.triangle);
}

bool HasB(const Item& item) { return item.operands.size() > 1 && item.operands[1].present(); }

// |a v - b v diag(w)| / (n (|a| + |w| |b|) |v| eps) and |I - v^H b v| / (n |b| |v|^2 eps). The second is of each entry,
// and |v| is the longest column's 2-norm.
Real GeneralizedError(const Item& item, const Line& w, const Indices& sampled) {
  const Matrix a = HermitianOperand(item, 0);
  const Matrix b = HermitianOperand(item, 1);
  const int64_t n = a.rows();
  const auto norm_of = [&](const Matrix& x) {
    return VisitRows(x, SpreadIndices(n, n, 0), [](int64_t, const Line&) {});
  };
  const Real a_norm = norm_of(a);
  const Real b_norm = norm_of(b);
  const WideMatrix v = Widened(item.results[1], sampled);
  const WideMatrix bv = Product(b, v);
  const Real length = LongestColumn(v);
  WideMatrix residuals = Product(a, v);
  Real worst = 0;
  for (size_t s = 0; s < v.size(); ++s) {
    const Wide value = w[sampled[s]];
    AddMultiple(residuals[s], -value, bv[s]);
    const Real scale = Blur(a.dtype, n, a_norm + Modulus(value) * b_norm) * length;
    worst = Worse(worst, Ratio(Length(residuals[s]), scale));
    for (size_t t = 0; t <= s; ++t) {
      const Real error = Modulus(InnerProduct(v[t], bv[s]) - Wide(s == t ? 1 : 0));
      worst = Worse(worst, Ratio(error, Blur(a.dtype, n, b_norm) * length * length));
    }
  }
  return worst;
}

Real EighError(const Item& item) {
  const Line w = item.results[0].Column();
  const Indices sampled = item.Columns(std::ssize(w));
  const std::vector<Line> v = item.results[1].Columns(sampled);
  const Real form = Worse(OrderError(w), PhaseError(item, v));
  if (HasB(item)) return Worse(form, GeneralizedError(item, w, sampled));
  return Largest(
      {form, PairsError(item, HermitianOperand(item, 0), w, sampled, v), OrthogonalityError(item.dtype(), v)});
}

// Each value's error over n eps times the largest.
Real EigvalshError(const Item& item) {
  const Line w = item.results[0].Column();
  const int64_t n = std::ssize(w);
  const Matrix a = HermitianOperand(item, 0);
  if (OrderError(w) != 0 || n == 0) return OrderError(w);
  if (item.IsSampled(n) && !HasB(item)) return TraceError(a, w);
  const Spectrum exact(HasB(item) ? StandardForm(Widened(a), Widened(HermitianOperand(item, 1))) : Widened(a));
  const Real unit = Blur(a.dtype, n, std::max(-w.front().real(), w.back().real()));
  Real worst = 0;
  for (int64_t k = 0; k < n; ++k) worst = Worse(worst, exact.ErrorOf(w[k].real(), k, unit));
  return worst;
}

Real EigError(const Item& item) {
  const Matrix& a = item.operands[0];
  const Line w = item.results[0].Column();
  const Indices sampled = item.Columns(a.cols());
  const std::vector<Line> v = item.results[1].Columns(sampled);
  Real worst = Largest({TraceError(a, w), PairsError(item, a, w, sampled, v), PhaseError(item, v)});
  for (const Line& vector : v) worst = Worse(worst, std::abs(TwoNorm(vector) - 1) / Blur(a.dtype, a.rows(), 1));
  return worst;
}

// Values may be ill conditioned, so each must only be exact for a matrix within n eps |a| of a, in the Frobenius norm.
Real EigvalsError(const Item& item) {
  const Matrix& a = item.operands[0];
  const Line w = item.results[0].Column();
  Real worst = TraceError(a, w);
  if (!std::isfinite(worst) || item.IsSampled(a.rows())) return worst;
  const WideMatrix h = Hessenberg(Widened(a));
  const Real unit = Blur(a.dtype, a.rows(), FrobeniusNorm(a));
  for (const int64_t k : item.Rows(a.rows())) worst = Worse(worst, BackwardErrorOf(w[k], h) / unit);
  return worst;
}

constexpr std::array kChecks = {
    Check{.operation = "eigh", .inputs = Inputs::kHermitian, .error = EighError, .options = "triangle", .passes = 2},
    Check{.operation = "eigvalsh",
          .inputs = Inputs::kHermitian,
          .error = EigvalshError,
          .options = "triangle",
          .passes = kCubicPasses},
    Check{.operation = "eig", .error = EigError, .passes = 2},
    Check{.operation = "eigvals", .error = EigvalsError, .passes = kCubicPasses},
};

}  // namespace

std::span<const Check> EigenvalueChecks() { return kChecks; }

}  // namespace linalg::verify
