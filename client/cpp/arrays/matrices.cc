// Solves, decompositions and norms of matrices.
#include <cmath>

#include "client/cpp/arrays/recording.h"
#include "core/ops/registry.h"

namespace linalgd {
namespace {

using internal::As;
using internal::Refusal;
using internal::Spoiled;
using linalg::Attributes;

DType SolvedDTypeOf(DType dtype) {
  return IsInteger(dtype) ? DType::kFloat64 : *linalg::Promote(dtype, DType::kFloat32);
}

// The results before `info`. `pivots`, if there are any, are the second operand.
Arrays Compute(std::string_view label, std::string_view name, const Arrays& operands, Spoiled spoiled,
               Attributes attributes = {}, const Resident* pivots = nullptr) {
  const linalg::Operation& operation = linalg::OperationNamed(name);
  const size_t count = operation.signature.results.size() - 1;
  const absl::StatusOr<DType> promoted = internal::Promoted(operands);
  if (!promoted.ok()) return Arrays(count, Resident::Refused(promoted.status()));
  auto step = std::make_shared<internal::LazyStep>();
  step->operation = &operation;
  step->attributes = std::move(attributes);
  for (const Resident& operand : operands) step->operands.push_back(As(operand, SolvedDTypeOf(*promoted)));
  if (pivots != nullptr) step->operands.insert(step->operands.begin() + 1, *pivots);
  const bool takes_nan = NanForFailedItems::IsOn();
  step->origin = {label, takes_nan ? Spoiled::kNever : spoiled};
  const auto results = internal::Record(step);
  Arrays arrays(results.begin(), results.begin() + static_cast<ptrdiff_t>(count));
  // Kernels make every other failed item NaN themselves.
  if (takes_nan && !arrays[0].empty() && operation.failure.meaning.find("n + 1") != std::string_view::npos) {
    Dims shape = results.back().shape();
    shape.resize(arrays[0].rank(), 1);
    arrays[0] = Where(Reshape(results.back() > operands[0].shape().back(), shape), NAN, arrays[0]);
  }
  return arrays;
}

Resident Solution(std::string_view label, std::string_view name, const Arrays& operands, Attributes attributes = {}) {
  return Compute(label, name, operands, Spoiled::kIfSingular, std::move(attributes))[0];
}

Arrays Decomposition(std::string_view name, const Resident& x, Attributes attributes = {}) {
  return Compute(name, name, {x}, Spoiled::kIfFailed, std::move(attributes));
}

Attributes Reading(bool lower, bool checks) {
  return Attributes().Set("triangle", lower ? "lower" : "upper").Set("check_triangle", checks);
}

// Which of each item's descending singular values are above its tolerance.
Resident AreSignificant(const Resident& values, const Resident& rtol) {
  if (values.empty() || values.shape().back() == 0) return values > 0;
  return values > ExpandDims(rtol, {-1}) * internal::Sliced(values, values.rank() - 1, 0, 1);
}

Attributes WithTolerance(const std::optional<Operand>& rtol) {
  return rtol ? Attributes().Set("rtol", std::get<Number>(*rtol).value) : Attributes();
}

Resident WithMatrixAxes(const Resident& norms, bool keepdims) { return keepdims ? ExpandDims(norms, {-2, -1}) : norms; }

}  // namespace

Resident MatrixNorm(const Resident& x, double ord, bool keepdims) {
  LINALGD_PASS_ON(x);
  const double size = std::abs(ord);
  if (size != 1 && size != 2 && size != INFINITY)
    return Refusal(Reason::kInvalidParameter, "there is no matrix norm of order {}", ord);
  const Resident terms = size == 2 ? Svdvals(x) : VectorNorm(x, Dims{size == 1 ? -2 : -1}, false, 1);
  return WithMatrixAxes(VectorNorm(terms, Dims{-1}, false, std::copysign(INFINITY, ord)), keepdims);
}

Resident NuclearNorm(const Resident& x, bool keepdims) { return WithMatrixAxes(Sum(Svdvals(x), Dims{-1}), keepdims); }

Resident Solve(const Resident& a, const Resident& b) { return Solution("solve", "solve", {a, b}); }

Resident SolveTriangular(const Resident& a, const Resident& b, std::optional<bool> lower, bool unit_diagonal) {
  return Solution("solve_triangular", "triangular_solve", {a, b},
                  Reading(lower.value_or(false), !lower).Set("unit_diagonal", unit_diagonal));
}

Resident SolveBanded(int64_t below, int64_t above, const Resident& ab, const Resident& b) {
  return Compute("solve_banded", "solve_banded", {ab, b}, Spoiled::kIfFailed,
                 Attributes().Set("lower", below).Set("upper", above))[0];
}

Resident Lstsq(const Resident& a, const Resident& b, bool min_norm) {
  return Solution("lstsq", "least_squares", {a, b}, Attributes().Set("min_norm", min_norm));
}

Resident Cholesky(const Resident& x, bool upper) {
  return Solution("cholesky", "cholesky", {x}, Reading(!upper, true));
}

Resident ChoSolve(const Resident& factor, bool lower, const Resident& b) {
  return Solution("cho_solve", "cholesky_solve", {factor, b}, Reading(lower, true));
}

Arrays LuFactor(const Resident& a) {
  const Arrays factors = Compute("lu_factor", "lu_factor", {a}, Spoiled::kNever);
  return {factors[0], factors[1] - 1};
}

Resident LuSolve(const Resident& lu, const Resident& pivots, const Resident& b) {
  LINALGD_PASS_ON(pivots);
  if (!IsInteger(pivots.dtype())) {
    return Refusal(Reason::kUnsupportedDtype, "lu_solve: pivots must be integers, but are {}", NameOf(pivots.dtype()));
  }
  const Resident rows =
      (pivots.dtype() == DType::kInt32 ? pivots : Astype(Clamp(pivots, -1, INT32_MAX), DType::kInt32)) + 1;
  return Compute("lu_solve", "lu_solve", {lu, b}, Spoiled::kIfSingular, {}, &rows)[0];
}

Resident Inv(const Resident& x) { return Solution("inv", "inverse", {x}); }
Resident Det(const Resident& x) { return Compute("det", "det", {x}, Spoiled::kNever)[0]; }
Arrays Slogdet(const Resident& x) { return Compute("slogdet", "slogdet", {x}, Spoiled::kNever); }

Arrays Eigh(const Resident& x) { return Decomposition("eigh", x); }
Resident Eigvalsh(const Resident& x) { return Decomposition("eigvalsh", x)[0]; }
Arrays Eig(const Resident& x) { return Decomposition("eig", x); }
Resident Eigvals(const Resident& x) { return Decomposition("eigvals", x)[0]; }
Resident Svdvals(const Resident& x) { return Decomposition("svdvals", x)[0]; }
Resident Expm(const Resident& x) { return Decomposition("expm", x)[0]; }

Arrays Svd(const Resident& x, bool full_matrices) {
  return Decomposition("svd", x, Attributes().Set("full_matrices", full_matrices));
}

Arrays Qr(const Resident& x, bool complete) {
  return Decomposition("qr", x, Attributes().Set("mode", complete ? "complete" : "reduced"));
}

Resident Pinv(const Resident& x, const std::optional<Operand>& rtol) {
  if (!rtol || std::holds_alternative<Number>(*rtol)) return Decomposition("pinv", x, WithTolerance(rtol))[0];
  const Arrays usv = Svd(x, /*full_matrices=*/false);
  const Resident inverted = Where(AreSignificant(usv[1], std::get<Resident>(*rtol)), Reciprocal(usv[1]), 0);
  return MatrixTranspose(Conj(Matmul(usv[0] * ExpandDims(inverted, {-2}), usv[2])));
}

Resident MatrixRank(const Resident& x, const std::optional<Operand>& rtol) {
  if (!rtol || std::holds_alternative<Number>(*rtol)) return Decomposition("matrix_rank", x, WithTolerance(rtol))[0];
  return CountNonzero(AreSignificant(Svdvals(x), std::get<Resident>(*rtol)), Dims{-1});
}

Resident MatrixPower(const Resident& x, int64_t n) {
  return Solution("matrix_power", "matrix_power", {x}, Attributes().Set("power", n));
}

}  // namespace linalgd
