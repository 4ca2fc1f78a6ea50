#include <cmath>

#include "client/cpp/arrays/recording.h"

namespace linalgd {
namespace {

using internal::Apply;
using internal::As;
using internal::AsFloating;
using linalg::Attributes;

Resident Reduced(std::string_view operation, const Resident& x, const Axes& axes, bool keepdims,
                 Attributes attributes = {}) {
  LINALGD_PASS_ON(x);
  if (axes) {
    LINALGD_ASSIGN_OR_REFUSE(const Dims checked, internal::AxesAmong(x.rank(), axes));
    attributes.Set("axes", std::vector(checked.begin(), checked.end()));
  }
  if (keepdims) attributes.Set("keepdims", true);
  return Apply(operation, {x}, std::move(attributes));
}

// The operand of a sum or a product in `dtype`. Kernels widen integers by themselves.
Resident TermsFor(const Resident& x, DType dtype) {
  const Resident terms = IsInteger(dtype) && IsInteger(x.dtype()) && dtype != DType::kBool ? x : As(x, dtype);
  return terms.dtype() == DType::kBool ? Astype(terms, DType::kInt8) : terms;
}

Resident Total(std::string_view operation, const Resident& x, const Axes& axes, bool keepdims,
               std::optional<DType> dtype) {
  const DType result = dtype.value_or(SumDTypeOf(x.dtype()));
  return As(Reduced(operation, TermsFor(x, result), axes, keepdims), result);
}

Resident Cumulative(std::string_view operation, const Resident& x, std::optional<int64_t> axis,
                    std::optional<DType> dtype, std::optional<int> initial) {
  LINALGD_PASS_ON(x);
  if (!axis && x.rank() > 1) {
    return internal::Refusal(Reason::kInvalidParameter, "{}: an array with {} axes needs one to be named", operation,
                             x.rank());
  }
  const Resident terms = x.rank() == 0 ? internal::Flattened(x) : x;
  LINALGD_ASSIGN_OR_REFUSE(const int64_t along, internal::AxisAmong(terms.rank(), axis.value_or(0)));
  const DType result = dtype.value_or(SumDTypeOf(x.dtype()));
  Resident totals = As(Apply(operation, {TermsFor(terms, result)}, Attributes().Set("axis", along)), result);
  if (!initial || totals.empty()) return totals;
  Dims shape = totals.shape();
  shape[along] = 1;
  return Concat({BroadcastTo(internal::AsArrayLike(x, *initial, result), shape), totals}, along);
}

// The sum of |x|^power, to the power's reciprocal. Dividing by the entry that dominates keeps it in range.
Resident PowerNorm(const Resident& sizes, const Axes& axes, bool keepdims, double power) {
  if (sizes.view().count() == 0) return Pow(Sum(sizes, axes, keepdims), 1 / power);
  const Resident peak = (power > 0 ? Max : Min)(sizes, axes, /*keepdims=*/true);
  const Resident scale = Where(IsFinite(peak) & (peak > 0), peak, 1);
  const Resident root = Pow(Sum(Pow(sizes / scale, power), axes, keepdims), 1 / power);
  return root * Reshape(scale, root.shape());
}

}  // namespace

Resident Sum(const Resident& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  if (x.dtype() == DType::kBool) return As(CountNonzero(x, axes, keepdims), dtype.value_or(DType::kInt64));
  return Total("sum", x, axes, keepdims, dtype);
}

Resident Prod(const Resident& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return Total("prod", x, axes, keepdims, dtype);
}

Resident Mean(const Resident& x, const Axes& axes, bool keepdims) {
  return Reduced("mean", AsFloating(x), axes, keepdims);
}

Resident Var(const Resident& x, const Axes& axes, bool keepdims, double correction) {
  if (IsComplex(x.dtype())) return Var(Real(x), axes, keepdims, correction) + Var(Imag(x), axes, keepdims, correction);
  return Reduced("var", AsFloating(x), axes, keepdims, Attributes().Set("correction", correction));
}

Resident Std(const Resident& x, const Axes& axes, bool keepdims, double correction) {
  if (IsComplex(x.dtype())) return Sqrt(Var(x, axes, keepdims, correction));
  return Reduced("std", AsFloating(x), axes, keepdims, Attributes().Set("correction", correction));
}

Resident Max(const Resident& x, const Axes& axes, bool keepdims) { return Reduced("max", x, axes, keepdims); }
Resident Min(const Resident& x, const Axes& axes, bool keepdims) { return Reduced("min", x, axes, keepdims); }
Resident Argmax(const Resident& x, const Axes& axes, bool keepdims) { return Reduced("argmax", x, axes, keepdims); }
Resident Argmin(const Resident& x, const Axes& axes, bool keepdims) { return Reduced("argmin", x, axes, keepdims); }

Resident CountNonzero(const Resident& x, const Axes& axes, bool keepdims) {
  return Reduced("count_nonzero", x, axes, keepdims);
}

Resident All(const Resident& x, const Axes& axes, bool keepdims) {
  if (x.dtype() == DType::kBool) return Reduced("all", x, axes, keepdims);
  const Resident counts = CountNonzero(x, axes, keepdims);
  return Equal(counts, x.size() / std::max<int64_t>(counts.size(), 1));
}

Resident Any(const Resident& x, const Axes& axes, bool keepdims) {
  return x.dtype() == DType::kBool ? Reduced("any", x, axes, keepdims) : CountNonzero(x, axes, keepdims) > 0;
}

Resident LogSumExp(const Resident& x, const Axes& axes, bool keepdims) {
  const Resident exponents = AsFloating(x);
  if (x.view().count() == 0) return Log(Sum(exponents, axes, keepdims));
  const Resident peak = Max(Real(exponents), axes, /*keepdims=*/true);
  const Resident shift = Where(IsFinite(peak), peak, 0);
  const Resident logarithm = Log(Sum(Exp(exponents - shift), axes, keepdims));
  return logarithm + Reshape(shift, logarithm.shape());
}

Resident CumulativeSum(const Resident& x, std::optional<int64_t> axis, std::optional<DType> dtype,
                       bool include_initial) {
  return Cumulative("cumulative_sum", x, axis, dtype, include_initial ? std::optional(0) : std::nullopt);
}

Resident CumulativeProd(const Resident& x, std::optional<int64_t> axis, std::optional<DType> dtype,
                        bool include_initial) {
  return Cumulative("cumulative_prod", x, axis, dtype, include_initial ? std::optional(1) : std::nullopt);
}

Resident VectorNorm(const Resident& x, const Axes& axes, bool keepdims, double ord) {
  if (ord == 2) return Reduced("norm", AsFloating(x), axes, keepdims);
  if (ord == 1 || (ord == INFINITY && x.view().count() == 0)) return Reduced("norm1", AsFloating(x), axes, keepdims);
  const Resident sizes = Abs(AsFloating(x));
  if (ord == 0) return As(CountNonzero(x, axes, keepdims), sizes.dtype());
  return std::isinf(ord) ? (ord > 0 ? Max : Min)(sizes, axes, keepdims) : PowerNorm(sizes, axes, keepdims, ord);
}

}  // namespace linalgd
