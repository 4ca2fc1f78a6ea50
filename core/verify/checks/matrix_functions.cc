// Powers and exponentials, against some columns that are worked out again.
#include <array>

#include "core/verify/checks/residuals.h"
#include "core/verify/reference/wide_matrix.h"

namespace linalg::verify {
namespace {

// A column's error over |p| sqrt(n) eps and the largest |a^k| |a^(p - k)|, in the 2-norm of the longest column. For a
// negative p, also over the condition of a. It takes |p| passes.
Real PowerError(const Item& item) {
  const Matrix& a = item.operands[0];
  const int64_t n = a.rows();
  const int64_t steps = std::abs(item.options.power);
  if (n == 0) return 0;
  const std::optional<WideMatrix> inverse = item.options.power < 0 ? Inverse(Widened(a)) : std::nullopt;
  if (item.options.power < 0 && !inverse) return kWrong;
  const Indices sampled = item.FewColumns(n);
  WideMatrix exact = UnitColumns(n, sampled);
  std::vector<Real> norms = {1};
  for (int64_t k = 0; k < steps; ++k) {
    exact = inverse ? Product(*inverse, exact) : Product(a, exact);
    norms.push_back(LongestColumn(exact));
  }
  Real growth = 0;
  for (int64_t k = 0; k <= steps; ++k) growth = Worse(growth, norms[k] * norms[steps - k]);
  const Real condition = inverse ? FrobeniusNorm(a) * FrobeniusNorm(*inverse) / std::sqrt(n) : 1;
  return Ratio(LongestColumn(Difference(exact, Widened(item.results[0], sampled))),
               std::sqrt(n) * condition * Blur(a.dtype, steps, growth));
}

// exp(step a) x, by Taylor's series.
WideMatrix Advanced(const Matrix& a, Real step, WideMatrix x) {
  constexpr int kMostTerms = 200;
  const Real negligible = LongestColumn(x) * Limits::Of(a.dtype).epsilon / 1024;
  WideMatrix term = x;
  for (int k = 1; k < kMostTerms && LongestColumn(term) > negligible; ++k) {
    term = Product(a, term);
    for (size_t s = 0; s < x.size(); ++s) {
      for (Wide& entry : term[s]) entry *= step / k;
      AddMultiple(x[s], 1, term[s]);
    }
  }
  return x;
}

// |e - exp(a)| / ((1 + |a|) |exp(a)| eps), which is as much as a normal matrix loses to its own rounding.
Real ExpmError(const Item& item) {
  constexpr int kMostHalvingsByColumns = 2;
  const Matrix& a = item.operands[0];
  const int64_t n = a.rows();
  Real longest = 0;
  const Real norm = VisitRows(a, SpreadIndices(n, n, 0),
                              [&](int64_t /*i*/, const Line& row) { longest = Worse(longest, TwoNorm(row)); });
  if (!std::isfinite(norm)) return kWrong;
  // The 1-norm of a large random matrix is far above its 2-norm, and would call for needless steps.
  const int halvings = std::ilogb(std::max<Real>({1, 2 * longest, n > Item::kLargestOrderInFull ? 0 : norm / 2}));
  const Real step = std::ldexp(Real{1}, -halvings);
  const bool squares = halvings > kMostHalvingsByColumns || std::ssize(item.FewColumns(n)) == n;
  const Indices sampled = squares ? SpreadIndices(n, n, 0) : item.FewColumns(n);
  WideMatrix exact = Advanced(a, step, UnitColumns(n, sampled));
  for (int k = 0; k < (squares ? halvings : (1 << halvings) - 1); ++k) {
    exact = squares ? Product(exact, exact) : Advanced(a, step, exact);
  }
  return Ratio(Largest(OneNorms(Difference(exact, Widened(item.results[0], sampled)))),
               (1 + norm) * Blur(a.dtype, 1, Largest(OneNorms(exact))));
}

constexpr std::array kChecks = {
    Check{
        .operation = "matrix_power", .inputs = Inputs::kFullRank, .error = PowerError, .options = "power", .passes = 4},
    Check{.operation = "expm", .inputs = Inputs::kModestNorm, .error = ExpmError, .passes = 32},
};

}  // namespace

std::span<const Check> MatrixFunctionChecks() { return kChecks; }

}  // namespace linalg::verify
