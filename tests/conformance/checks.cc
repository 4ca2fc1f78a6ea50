#include "tests/conformance/checks.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/conformance/lapack.h"
#include "tests/conformance/measures.h"

namespace linalg::conformance {
namespace {

using testing::AssertionFailure;
using testing::AssertionSuccess;

// The measure of the BLAS tests.
double Abs1(Scalar z) { return std::abs(z.real()) + std::abs(z.imag()); }

double DotOfMagnitudes(const Scalar* a, const Scalar* b, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += Abs1(a[i]) * Abs1(b[i]);
  return sum;
}

double LuBound(int64_t n) { return 30 * std::max(1.0, n / 1024.0); }

Real ElementRatio(DType dtype, Scalar actual, Wide exact, Real gauge) {
  const Real error = Modulus(Wide(actual) - exact);
  if (!IsHalf(dtype)) return Ratio(error, Limits::Of(dtype).epsilon * gauge);
  const Real rounding = UnitRoundoff(dtype) * std::max<Real>(Modulus(exact), Limits::Of(dtype).min_normal);
  return error <= rounding ? 0 : (error - rounding) / (Limits::Of(DType::kFloat32).epsilon * gauge);
}

AssertionResult FailureAt(const Tensor& tensor, int64_t position) {
  return AssertionFailure() << "item " << position / (tensor.rows() * tensor.cols()) << ", row "
                            << position / tensor.cols() % tensor.rows() << ", column " << position % tensor.cols()
                            << " is " << tensor.values[position];
}

bool Same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// Of the multipliers in one column of L.
Real LargestMultiplier(const Tensor& lu, int64_t item, int64_t col) {
  Real largest = 0;
  for (int64_t i = col + 1; i < lu.rows(); ++i) largest = std::max(largest, Modulus(lu.at(item, i, col)));
  return largest;
}

Real FactorRatio(const Tensor& lu, const Tensor& pivots, const Tensor& a, int64_t item) {
  const int64_t steps = std::min(a.rows(), a.cols());
  std::vector<int64_t> source_row(a.rows());
  std::iota(source_row.begin(), source_row.end(), 0);
  for (int64_t k = 0; k < steps; ++k) std::swap(source_row[k], source_row[pivots.Integer(item * steps + k) - 1]);

  const Tensor columns = lu.Item(item).After(Transpose::kTranspose);
  Real worst = 0;
  for (int64_t j = 0; j < a.cols(); ++j) {
    Real error = 0;
    for (int64_t i = 0; i < a.rows(); ++i) {
      Wide product = Dot(a.dtype, Row(lu, item, i), Row(columns, 0, j), std::min(i, j + 1));
      if (i <= j) product += Wide(lu.at(item, i, j));  // L has a unit diagonal.
      error += Modulus(product - Wide(a.at(item, source_row[i], j)));
    }
    if (std::isnan(error)) return error;
    worst = std::max(worst, error);
  }
  return Ratio(worst, a.cols() * OneNorm(a, item) * UnitRoundoff(a.dtype));
}

}  // namespace

AssertionResult Matches(const Tensor& actual, const Tensor& expected, double epsilons) {
  if (actual.dtype != expected.dtype) {
    return AssertionFailure() << "the dtype is " << NameOf(actual.dtype) << ", not " << NameOf(expected.dtype);
  }
  if (AssertionResult shaped = HasShape(actual, expected.shape); !shaped) return shaped;
  for (int64_t i = 0; i < std::ssize(actual.values); ++i) {
    const Scalar got = actual.values[i];
    const Scalar want = expected.values[i];
    if (Same(got.real(), want.real()) && Same(got.imag(), want.imag())) continue;
    if (Modulus(Wide(got) - Wide(want)) < epsilons * Limits::Of(actual.dtype).epsilon * Modulus(want)) continue;
    return FailureAt(actual, i) << ", not " << want;
  }
  return AssertionSuccess();
}

AssertionResult IsProduct(const Tensor& result, Scalar alpha, const Tensor& a, const Tensor& b, Scalar beta,
                          const std::optional<Tensor>& c) {
  const Dims batch = JointShape(JointShape(a.batch(), b.batch()), c ? c->batch() : Dims{});
  if (AssertionResult shaped = HasShape(result, Join(batch, {a.rows(), b.cols()})); !shaped) return shaped;
  const Tensor rows = a.WithBatch(batch);
  const Tensor columns = b.After(Transpose::kTranspose).WithBatch(batch);
  const Tensor addend = beta == 0.0 ? Tensor::Full(result.dtype, result.shape, 0) : c.value().WithBatch(batch);
  const int64_t k = a.cols();
  const double bound = 16 * std::max(1.0, std::sqrt(k / 256.0));
  for (int64_t position = 0; position < std::ssize(result.values); ++position) {
    const int64_t item = position / (a.rows() * b.cols());
    const Scalar* row = Row(rows, item, position / b.cols() % a.rows());
    const Scalar* column = Row(columns, item, position % b.cols());
    const Wide exact = Wide(alpha) * Dot(a.dtype, row, column, k) + Wide(beta) * Wide(addend.values[position]);
    const Real gauge = Abs1(alpha) * DotOfMagnitudes(row, column, k) + Abs1(beta) * Abs1(addend.values[position]);
    const Real ratio = ElementRatio(result.dtype, result.values[position], exact, gauge);
    if (!(ratio < bound)) return FailureAt(result, position) << ", not " << exact << ": the ratio is " << ratio;
  }
  return AssertionSuccess();
}

AssertionResult IsSum(const Tensor& result, const std::vector<Term>& terms) {
  Dims shape;
  for (const Term& term : terms) shape = JointShape(shape, JointShape(term.coefficient.shape, term.operand.shape));
  if (AssertionResult shaped = HasShape(result, shape); !shaped) return shaped;
  std::vector<Wide> exact(result.values.size());
  std::vector<Real> gauge(result.values.size());
  for (const Term& term : terms) {
    const Tensor coefficient = term.coefficient.BroadcastTo(shape);
    const Tensor operand = term.operand.BroadcastTo(shape);
    for (size_t i = 0; i < exact.size(); ++i) {
      exact[i] += Wide(coefficient.values[i]) * Wide(operand.values[i]);
      gauge[i] += Abs1(coefficient.values[i]) * Abs1(operand.values[i]);
    }
  }
  for (int64_t i = 0; i < std::ssize(exact); ++i) {
    const Real ratio = ElementRatio(result.dtype, result.values[i], exact[i], gauge[i]);
    if (!(ratio < 4)) return FailureAt(result, i) << ", not " << exact[i] << ": the ratio is " << ratio;
  }
  return AssertionSuccess();
}

AssertionResult ArePivots(const Tensor& pivots, const Tensor& a) {
  const int64_t steps = std::min(a.rows(), a.cols());
  if (AssertionResult shaped = HasShape(pivots, Join(a.batch(), {steps})); !shaped) return shaped;
  for (int64_t i = 0; i < std::ssize(pivots.values); ++i) {
    if (pivots.Integer(i) <= i % steps || pivots.Integer(i) > a.rows()) {
      return AssertionFailure() << "pivot " << i % steps + 1 << " of item " << i / steps << " is " << pivots.Integer(i);
    }
  }
  return AssertionSuccess();
}

AssertionResult IsFactorization(const Tensor& lu, const Tensor& pivots, const Tensor& a) {
  if (AssertionResult shaped = HasShape(lu, a.shape); !shaped) return shaped;
  if (AssertionResult in_range = ArePivots(pivots, a); !in_range) return in_range;
  // A complex pivot that wins by |re| + |im| may lose by modulus.
  const double largest_multiplier = (IsComplex(a.dtype) ? std::numbers::sqrt2 : 1) * (1 + 16 * UnitRoundoff(a.dtype));
  for (int64_t item = 0; item < a.items(); ++item) {
    const Real ratio = FactorRatio(lu, pivots, a, item);
    if (!(ratio < LuBound(a.cols()))) return AssertionFailure() << "item " << item << " has the ratio " << ratio;
    for (int64_t j = 0; j < a.cols(); ++j) {
      if (const Real multiplier = LargestMultiplier(lu, item, j); multiplier > largest_multiplier) {
        return AssertionFailure() << "column " << j << " of item " << item << " has the multiplier " << multiplier;
      }
    }
  }
  return AssertionSuccess();
}

AssertionResult ArePivotsOfLapack(const Tensor& pivots, const Tensor& a) {
  if (AssertionResult in_range = ArePivots(pivots, a); !in_range) return in_range;
  const int64_t steps = std::min(a.rows(), a.cols());
  for (int64_t item = 0; item < a.items(); ++item) {
    const LapackFactors lapack = LapackGetrf(a.Item(item));
    for (int64_t k = 0; k < steps; ++k) {
      if (pivots.Integer(item * steps + k) == lapack.pivots[k]) continue;
      // The largest multiplier is the runner-up over the winner. After a near tie the two may part ways.
      if (LargestMultiplier(lapack.lu, 0, k) > 1 - 100 * (k + 1) * UnitRoundoff(a.dtype)) break;
      return AssertionFailure() << "pivot " << k + 1 << " of item " << item << " is "
                                << pivots.Integer(item * steps + k) << ", but LAPACK's is " << lapack.pivots[k];
    }
  }
  return AssertionSuccess();
}

AssertionResult IsSolution(const Tensor& x, const Tensor& a, const Tensor& b) {
  const int64_t n = a.rows();
  const Dims batch = JointShape(a.batch(), b.batch());
  const Dims core = b.shape.size() == 1 ? Dims{n} : Dims{n, b.cols()};
  if (AssertionResult shaped = HasShape(x, Join(batch, core)); !shaped) return shaped;
  const Tensor matrices = a.WithBatch(batch);
  const Tensor sides = b.WithBatch(batch);
  const Tensor columns = x.Reshaped(sides.shape).After(Transpose::kTranspose);
  for (int64_t item = 0; item < sides.items(); ++item) {
    const Real a_norm = OneNorm(matrices, item);
    for (int64_t j = 0; j < sides.cols(); ++j) {
      Real error = 0;
      Real x_norm = 0;
      for (int64_t i = 0; i < n; ++i) {
        error += Modulus(Wide(sides.at(item, i, j)) - Dot(a.dtype, Row(matrices, item, i), Row(columns, item, j), n));
        x_norm += Modulus(columns.at(item, j, i));
      }
      const Real ratio = Ratio(error, a_norm * x_norm * UnitRoundoff(a.dtype));
      if (!(ratio < LuBound(n))) {
        return AssertionFailure() << "column " << j << " of item " << item << " has the ratio " << ratio;
      }
    }
  }
  return AssertionSuccess();
}

}  // namespace linalg::conformance
