// Operations that work element by element, or only move elements.
#include <algorithm>
#include <array>

#include "core/verify/check.h"

namespace linalg::verify {
namespace {

Real AddError(const Item& item) {
  const std::vector<Matrix>& in = item.operands;
  return ElementError(item, [&](int64_t i, int64_t j) {
    const auto coefficient = [&](const Matrix& given) { return given.present() ? given(i, j) : 1; };
    return Sum().Add(in[0](i, j), coefficient(in[2])).Add(in[1](i, j), coefficient(in[3]));
  });
}

// To nearest, with ties to even, and without the library's conversions. No input is large enough to overflow.
double Rounded(double value, DType dtype) {
  if (value == 0) return value;
  const Limits limits = Limits::Of(dtype);
  const int last_place = std::max(std::ilogb(value), std::ilogb(limits.min_normal)) + std::ilogb(limits.epsilon);
  return std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
}

Real AstypeError(const Item& item) {
  const Matrix& result = item.results[0];
  for (const int64_t j : item.Columns(result.cols())) {
    Line expected = item.operands[0].Column(j);
    for (Scalar& z : expected) z = {Rounded(z.real(), result.dtype), Rounded(z.imag(), result.dtype)};
    if (result.Column(j) != expected) return kWrong;
  }
  return 0;
}

Real SwapRowsError(const Item& item) {
  const Matrix& a = item.operands[0];
  const auto order = RowOrder(item.operands[1], a.rows());
  if (!order) return kWrong;
  for (const int64_t i : item.Rows(a.rows())) {
    if (item.results[0].Row(i) != a.Row((*order)[i])) return kWrong;
  }
  return 0;
}

constexpr std::array kChecks = {
    Check{.operation = "add", .error = AddError, .limit = kElementwiseLimit},
    Check{.operation = "astype", .error = AstypeError, .limit = kExactLimit, .options = "dtype"},
    Check{.operation = "swap_rows", .error = SwapRowsError, .limit = kExactLimit, .tied_axes = "pm"},
};

}  // namespace

std::span<const Check> ArrayChecks() { return kChecks; }

}  // namespace linalg::verify
