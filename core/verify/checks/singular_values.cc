// The singular value decomposition, and what is computed from it. `size` is max(m, n).
#include <array>

#include "core/verify/checks/residuals.h"
#include "core/verify/reference/spectrum.h"

namespace linalg::verify {
namespace {

using enum Inputs;
constexpr Transpose kAdjoint = Transpose::kConjugateTranspose;

Matrix Operand(const Item& item) {
  return item.options.hermitian ? item.operands[0].Hermitian(Triangle::kLower) : item.operands[0];
}

int64_t LongerSide(const Matrix& a) { return std::max(a.rows(), a.cols()); }
int64_t ShorterSide(const Matrix& a) { return std::min(a.rows(), a.cols()); }

Real DescentError(const Line& s) {
  Line ascending = {0};
  ascending.insert(ascending.end(), s.rbegin(), s.rend());
  return OrderError(ascending);
}

// |a v - u diag(s)| / (size |a| eps), and the orthogonality of u and v, with a wide matrix turned upright.
Real SvdError(const Item& item) {
  const bool wide = item.operands[0].rows() < item.operands[0].cols();
  const Matrix a = item.operands[0].After(wide ? kAdjoint : Transpose::kNone);
  const Matrix left = wide ? item.results[2].After(kAdjoint) : item.results[0];
  const Matrix right = wide ? item.results[0] : item.results[2].After(kAdjoint);
  const Line s = item.results[1].Column();
  const int64_t k = a.cols();
  if (left.cols() != (item.options.full_matrices ? a.rows() : k) || right.cols() != k || std::ssize(s) != k)
    return kWrong;

  Indices sampled = item.Columns(k);
  const std::vector<Line> v = right.Columns(sampled);
  for (const int64_t j : item.Columns(left.cols() - k)) sampled.push_back(k + j);
  const std::vector<Line> u = left.Columns(sampled);
  const Residuals residuals(item, a, v, [&](int64_t i, size_t j) { return Times(s[sampled[j]], u[j][i]); });
  return Largest({Ratio(Largest(residuals.norms), Blur(a.dtype, a.rows(), residuals.a_norm)),
                  OrthogonalityError(a.dtype, u), OrthogonalityError(a.dtype, v), DescentError(s),
                  PhaseError(item, v)});
}

// Each value's error over size eps times the largest. Of a sampled item, that of the Frobenius norm which they give.
Real SvdvalsError(const Item& item) {
  const Matrix& a = item.operands[0];
  const Line s = item.results[0].Column();
  if (DescentError(s) != 0 || s.empty()) return DescentError(s);
  if (item.IsSampled(ShorterSide(a))) {
    const Real norm = FrobeniusNorm(a);
    return std::abs(TwoNorm(s) - norm) / Blur(a.dtype, LongerSide(a), norm);
  }
  const SingularValues exact(Widened(a));
  const Real unit = Blur(a.dtype, LongerSide(a), s[0].real());
  Real worst = 0;
  for (int64_t k = 0; k < exact.size(); ++k) worst = Worse(worst, exact.ErrorOf(s[k].real(), k, unit));
  return worst;
}

// Two of Penrose's conditions, on some columns: a x a = a but for what was `dropped`, and x a is Hermitian. Their
// errors are over sqrt(size) eps |a| |x|, and the first also over |a|, in the Frobenius norm.
Real PenroseError(const Item& item, const Matrix& a, Real a_norm, const Matrix& x, Real x_norm, Real dropped) {
  const Indices sampled = item.FewColumns(a.cols());
  const WideMatrix columns = Widened(a, sampled);
  const WideMatrix xa = Product(x, columns);
  const WideMatrix mirrored = Product(a.After(kAdjoint), Widened(x.After(kAdjoint), sampled));
  const Real unit = std::sqrt(LongerSide(a)) * Blur(a.dtype, 1, a_norm * x_norm);
  return Worse(Ratio(Worse(LongestColumn(Difference(Product(a, xa), columns)) - dropped, 0), unit * a_norm),
               LongestColumn(Difference(xa, mirrored)) / unit);
}

Real PinvError(const Item& item) {
  const Matrix a = Operand(item);
  const Matrix& x = item.results[0];
  if (ShorterSide(a) == 0) return 0;
  const Real a_norm = FrobeniusNorm(a);
  const Real x_norm = FrobeniusNorm(x);
  // The inverse of a value that should have been dropped would make the errors below look small.
  const Real root = std::sqrt(ShorterSide(a));
  if (!(x_norm * Cutoff(item, a_norm / root) <= 2 * root)) return kWrong;
  return Worse(PenroseError(item, a, a_norm, x, x_norm, Cutoff(item, a_norm)),
               PenroseError(item, x, x_norm, a, a_norm, 0));
}

// A value within rounding of the cut-off may count or not. Of a sampled item, the rank need only be possible.
Real RankError(const Item& item) {
  const Matrix a = Operand(item);
  const double rank = item.results[0](0).real();
  if (item.IsSampled(ShorterSide(a))) return rank >= 0 && rank <= ShorterSide(a) ? 0 : kWrong;
  const SingularValues exact(Widened(a));
  const Real largest = exact[0];
  const Real cutoff = Cutoff(item, largest, /*of_rank=*/true);
  const Real doubt = largest == 0 ? 0 : 4 * Blur(a.dtype, LongerSide(a), largest);
  return rank >= exact.Above(cutoff + doubt) && rank <= exact.Above(cutoff - doubt) ? 0 : kWrong;
}

// The norm that `norm` names, and the one of its kind that bounds errors.
std::array<Real, 2> NormsOf(const WideMatrix& a, ConditionNorm norm) {
  using enum ConditionNorm;
  if (norm == kFrobenius) return {FrobeniusNorm(a), FrobeniusNorm(a)};
  const auto [least, largest] =
      std::ranges::minmax(norm == kOne || norm == kMinusOne ? OneNorms(a) : OneNorms(Adjoint(a)));
  return {norm == kOne || norm == kInfinity ? largest : least, largest};
}

// In the 2-norm, the error of the least singular value over size eps times the largest. Otherwise that of the inverse's
// norm, over n eps times the condition and the norm. Of a sampled item, the number need only be possible.
Real CondError(const Item& item) {
  using enum ConditionNorm;
  const Matrix& a = item.operands[0];
  const ConditionNorm norm = item.options.norm;
  const Real found = item.results[0](0).real();
  const Real unit = Blur(a.dtype, LongerSide(a), 1);
  const bool minus = norm == kMinusTwo || norm == kMinusOne || norm == kMinusInfinity;
  if (!(found >= (minus ? 0 : 1 - kResidualLimit * unit))) return kWrong;
  if (item.IsSampled(ShorterSide(a))) return 0;
  const WideMatrix wide = Widened(a);
  if (norm <= kMinusTwo) {
    const SingularValues exact(wide);
    if (exact[0] == 0) return std::isinf(found) ? 0 : kWrong;
    return std::abs((minus ? found : 1 / found) - Ratio(exact[exact.size() - 1], exact[0])) / unit;
  }
  const std::optional<WideMatrix> inverse = Inverse(wide);
  const std::array of_a = NormsOf(wide, norm);
  const std::array of_inverse = inverse ? NormsOf(*inverse, norm) : std::array<Real, 2>{kWrong, kWrong};
  const Real condition = of_a[1] * of_inverse[1];
  // Of a matrix that is singular to working precision, no more can be known than that.
  if (!(kResidualLimit * unit * condition < 1)) return minus ? 0 : 1 / (2 * found * unit);
  return std::abs(found - of_a[0] * of_inverse[0]) / (unit * condition * of_a[0] * of_inverse[1]);
}

constexpr std::array kChecks = {
    Check{.operation = "svd", .error = SvdError, .options = "full_matrices", .passes = 3},
    Check{.operation = "svdvals", .error = SvdvalsError, .passes = kCubicPasses},
    Check{.operation = "pinv", .inputs = kFullRank, .error = PinvError, .options = "rtol atol hermitian", .passes = 8},
    Check{.operation = "matrix_rank",
          .error = RankError,
          .limit = kExactLimit,
          .options = "rtol atol hermitian",
          .passes = kCubicPasses},
    Check{.operation = "cond", .inputs = kFullRank, .error = CondError, .options = "norm", .passes = kCubicPasses},
};

}  // namespace

std::span<const Check> SingularValueChecks() { return kChecks; }

}  // namespace linalg::verify
