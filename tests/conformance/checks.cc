#include "tests/conformance/checks.h"

#include <algorithm>
#include <cmath>

#include "core/verify/checks/elimination.h"
#include "tests/conformance/lapack.h"

namespace linalg::conformance {
namespace {

using testing::AssertionFailure;
using testing::AssertionSuccess;
using verify::ExactReport;
using verify::Modulus;
using verify::Real;
using verify::Wide;

bool Same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// One number for each item of `a`, as a batch of matrices.
Tensor Numbers(const Tensor& numbers, const Tensor& a) { return numbers.Reshaped(Join(a.batch(), {1, 1})); }

AssertionResult PassesWithShape(const Dims& shape, std::string_view operation, const Operands& operands,
                                const Tensor& result, const verify::Options& options = {}) {
  const AssertionResult shaped = HasShape(result, shape);
  return shaped ? Passes(operation, operands, {result}, options) : shaped;
}

AssertionResult AreFigures(bool (ExactReport::*accepts)(Real) const, const Tensor& figures, const Tensor& x,
                           const Tensor& a, const Tensor& b) {
  for (int64_t t = 0; t < a.items(); ++t) {
    const double figure = figures.values[t].real();
    if (!(ExactReport(a.Matrix(t), x.Matrix(t), b.Matrix(t)).*accepts)(figure)) {
      return AssertionFailure() << "item " << t << " reports " << figure;
    }
  }
  return AssertionSuccess();
}

template <class Agree>
AssertionResult AllAgree(const Tensor& actual, const Tensor& expected, const Agree& agree) {
  if (actual.dtype != expected.dtype) {
    return AssertionFailure() << "the dtype is " << NameOf(actual.dtype) << ", not " << NameOf(expected.dtype);
  }
  if (AssertionResult shaped = HasShape(actual, expected.shape); !shaped) return shaped;
  for (int64_t i = 0; i < std::ssize(actual.values); ++i) {
    const Scalar got = actual.values[i];
    const Scalar want = expected.values[i];
    if (!agree(got, want)) {
      return AssertionFailure() << "item " << i / (actual.rows() * actual.cols()) << ", row "
                                << i / actual.cols() % actual.rows() << ", column " << i % actual.cols() << " is "
                                << got << ", not " << want;
    }
  }
  return AssertionSuccess();
}

}  // namespace

AssertionResult Passes(std::string_view operation, const Operands& operands, const std::vector<Tensor>& results,
                       const verify::Options& options, const verify::Csr* pattern, verify::Purpose purpose,
                       int64_t most_columns) {
  const verify::Check& check = *verify::FindCheck(operation);
  Operands broadcast = operands;
  for (std::optional<Tensor>& operand : broadcast) {
    if (operand) operand = operand->WithBatch(results[0].batch());
  }
  verify::Item item{std::vector<verify::Matrix>(operands.size()), std::vector<verify::Matrix>(results.size()), options,
                    pattern, purpose};
  item.most_columns = most_columns;
  for (int64_t t = 0; t < results[0].items(); ++t) {
    for (size_t i = 0; i < operands.size(); ++i)
      item.operands[i] = broadcast[i] ? broadcast[i]->Matrix(t) : verify::Matrix();
    for (size_t i = 0; i < results.size(); ++i) item.results[i] = results[i].Matrix(t);
    if (!check.Accepts(item)) {
      return AssertionFailure() << "item " << t << " has the error " << check.error(item) << ", not below "
                                << check.limit;
    }
  }
  return AssertionSuccess();
}

AssertionResult HasShape(const Tensor& tensor, const Dims& shape) {
  if (tensor.shape == shape) return AssertionSuccess();
  return AssertionFailure() << "the shape is " << FormatDims(tensor.shape) << ", not " << FormatDims(shape);
}

AssertionResult Matches(const Tensor& actual, const Tensor& expected, double epsilons) {
  return AllAgree(actual, expected, [&](Scalar got, Scalar want) {
    return (Same(got.real(), want.real()) && Same(got.imag(), want.imag())) ||
           Modulus(Wide(got) - Wide(want)) < epsilons * Limits::Of(actual.dtype).epsilon * Modulus(want);
  });
}

AssertionResult IsNear(const Tensor& actual, const Tensor& expected, double tolerance) {
  return AllAgree(actual, expected,
                  [&](Scalar got, Scalar want) { return Modulus(Wide(got) - Wide(want)) <= tolerance; });
}

AssertionResult IsProduct(const Tensor& result, Scalar alpha, const Tensor& a, const Tensor& b, Scalar beta,
                          const std::optional<Tensor>& c) {
  const Dims batch = JointShape(JointShape(a.batch(), b.batch()), c ? c->batch() : Dims{});
  return PassesWithShape(Join(batch, {a.rows(), b.cols()}), "gemm", {a, b, c}, result, {.alpha = alpha, .beta = beta});
}

AssertionResult IsSum(const Tensor& result, const Operands& operands) {
  Dims shape;
  for (const std::optional<Tensor>& operand : operands) shape = JointShape(shape, operand ? operand->shape : Dims{});
  Operands broadcast(4);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i]) broadcast[i] = operands[i]->BroadcastTo(shape);
  }
  return PassesWithShape(shape, "add", broadcast, result);
}

AssertionResult IsSolution(const Tensor& x, const Tensor& a, const Tensor& b) {
  const Dims batch = JointShape(a.batch(), b.batch());
  const Dims core = {a.rows(), b.cols()};
  const AssertionResult shaped = HasShape(x, Join(batch, b.shape.size() == 1 ? Dims{a.rows()} : core));
  return shaped ? Passes("solve", {a, b}, {x.Reshaped(Join(batch, core))}) : shaped;
}

AssertionResult ArePivots(const Tensor& pivots, const Tensor& a) {
  const int64_t steps = std::min(a.rows(), a.cols());
  if (AssertionResult shaped = HasShape(pivots, Join(a.batch(), {steps})); !shaped) return shaped;
  const Tensor columns = pivots.Reshaped({a.items(), steps, 1});
  for (int64_t t = 0; t < a.items(); ++t) {
    if (!RowOrder(columns.Matrix(t), a.rows()))
      return AssertionFailure() << "item " << t << " has a pivot out of range";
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
      const double near = 1 - 100 * (k + 1) * verify::UnitRoundoff(a.dtype);
      const verify::Line column = lapack.lu.Matrix(0).Column(k);
      if (std::any_of(column.begin() + k + 1, column.end(), [&](Scalar z) { return std::abs(z) > near; })) break;
      return AssertionFailure() << "pivot " << k + 1 << " of item " << item << " is "
                                << pivots.Integer(item * steps + k) << ", but LAPACK's is " << lapack.pivots[k];
    }
  }
  return AssertionSuccess();
}

AssertionResult IsFactorization(const Tensor& lu, const Tensor& pivots, const Tensor& a) {
  if (AssertionResult shaped = HasShape(lu, a.shape); !shaped) return shaped;
  const AssertionResult in_range = ArePivots(pivots, a);
  return in_range ? Passes("lu_factor", {a}, {lu, pivots.Reshaped(Join(pivots.shape, {1}))}) : in_range;
}

AssertionResult IsCholeskyFactor(const Tensor& l, const Tensor& a) {
  return PassesWithShape(a.shape, "cholesky", {a}, l);
}

AssertionResult IsInverse(const Tensor& x, const Tensor& a) { return PassesWithShape(a.shape, "inverse", {a}, x); }

AssertionResult IsLeastSquaresSolution(const Tensor& x, const Tensor& a, const Tensor& b) {
  return PassesWithShape(Join(a.batch(), {a.cols(), b.cols()}), "least_squares", {a, b}, x);
}

AssertionResult IsConsistentSolution(const Tensor& x, const Tensor& a, const Tensor& b) {
  for (int64_t j = 0; j < b.cols(); ++j) {
    const verify::Line unknowns = x.Matrix(0).Column(j);
    verify::Line residual = b.Matrix(0).Column(j);
    Real scale = verify::TwoNorm(residual);
    for (int64_t p = 0; p < a.cols(); ++p) scale += verify::TwoNorm(a.Matrix(0).Column(p)) * Modulus(unknowns[p]);
    for (int64_t i = 0; i < a.rows(); ++i) {
      residual[i] = Wide(residual[i]) - verify::Dot(a.dtype, a.Matrix(0).Row(i).data(), unknowns.data(), a.cols());
    }
    const Real error = verify::TwoNorm(residual) / (scale * verify::UnitRoundoff(a.dtype));
    if (!(error < verify::kResidualLimit)) return AssertionFailure() << "column " << j << " has the error " << error;
  }
  return AssertionSuccess();
}

AssertionResult AreDeterminants(const Tensor& det, const Tensor& a) { return Passes("det", {a}, {Numbers(det, a)}); }

AssertionResult AreLogDeterminants(const Tensor& sign, const Tensor& logabsdet, const Tensor& a) {
  return Passes("slogdet", {a}, {Numbers(sign, a), Numbers(logabsdet, a)});
}

AssertionResult AreReciprocalConditions(const Tensor& rcond, const Tensor& a) {
  const Tensor no_columns = Tensor::Full(a.dtype, Join(a.batch(), {a.rows(), 0}), 0);
  return AreFigures(&ExactReport::IsRcond, rcond, no_columns, a, no_columns);
}

AssertionResult AreBackwardErrors(const Tensor& errors, const Tensor& x, const Tensor& a, const Tensor& b) {
  return AreFigures(&ExactReport::IsBackwardError, errors, x, a, b);
}

AssertionResult AreErrorBounds(const Tensor& bounds, const Tensor& x, const Tensor& a, const Tensor& b) {
  return AreFigures(&ExactReport::IsErrorBound, bounds, x, a, b);
}

}  // namespace linalg::conformance
