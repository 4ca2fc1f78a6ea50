#include "core/ops/products/product.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/ops/families.h"
#include "core/ops/precision.h"
#include "core/ops/products/dgmm.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

absl::Status CheckScalar(std::string_view name, std::complex<double> value, DType dtype) {
  if (value.imag() != 0 && !IsComplex(dtype)) {
    return Error(Reason::kInvalidParameter, "{} must be real for {} operands, but has the imaginary part {}", name,
                 NameOf(dtype), value.imag());
  }
  if (dtype == DType::kFloat64 || dtype == DType::kComplex128) return absl::OkStatus();
  for (const double part : {value.real(), value.imag()}) {
    if (std::isfinite(part) && std::abs(part) > std::numeric_limits<float>::max()) {
      return Error(Reason::kInvalidParameter, "{} must fit float32 for {} operands, but holds {}", name, NameOf(dtype),
                   part);
    }
  }
  return absl::OkStatus();
}

// gemm: alpha op(a) op(b) + beta c. gemv is the same with one column, and calls c y.
//
// Kernels get a and b already transposed, with `conjugate` set as needed. With beta = 0 they must not read c, which
// may be absent; with alpha = 0 or k = 0 they must not read a or b. Half types are summed in float32 and rounded once.
template <bool kVector>
absl::Status InferProduct(const Attributes& attributes, Binding& binding) {
  if (kVector) binding.size('n') = 1;
  const double terms = static_cast<double>(binding.size('m')) * binding.size('n') * binding.size('k');
  binding.item_flops = RealFlops(binding.dtype, terms, terms);
  return CheckProductScalars(attributes, binding.dtype, kVector ? "y" : "c", binding.operands[2].has_value());
}

absl::Status InferDgmm(const Attributes& attributes, Binding& binding) {
  const bool left = DgmmSide(attributes) == Side::kLeft;
  const int64_t needed = binding.size(left ? 'm' : 'n');
  if (binding.size('k') != needed) {
    return Error(Reason::kShapeMismatch, "d on the {} needs {} entries to match the {} of a, but has {}",
                 left ? "left" : "right", needed, left ? "rows" : "columns", binding.size('k'));
  }
  binding.item_flops = RealFlops(binding.dtype, static_cast<double>(binding.size('m')) * binding.size('n'), 0);
  return absl::OkStatus();
}

// trace. Kernels sum in double precision and round once.
absl::Status InferTrace(const Attributes& /*attributes*/, Binding& binding) {
  binding.item_flops = RealFlops(binding.dtype, 0, std::min(binding.size('m'), binding.size('n')));
  return absl::OkStatus();
}

absl::Status InferKron(const Attributes& /*attributes*/, Binding& binding) {
  if (__builtin_mul_overflow(binding.size('m'), binding.size('p'), &binding.size('r')) ||
      __builtin_mul_overflow(binding.size('n'), binding.size('q'), &binding.size('s'))) {
    return Error(Reason::kShapeMismatch, "the result would have more rows or columns than an int64 can count");
  }
  binding.item_flops = RealFlops(binding.dtype, static_cast<double>(binding.size('r')) * binding.size('s'), 0);
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckProductScalars(const Attributes& attributes, DType dtype, std::string_view addend, bool has_addend) {
  const ProductScalars scalars = ProductScalars::From(attributes);
  LINALG_RETURN_IF_ERROR(CheckScalar("alpha", scalars.alpha, dtype));
  LINALG_RETURN_IF_ERROR(CheckScalar("beta", scalars.beta, dtype));
  if (has_addend && !attributes.IsGiven("beta")) {
    return Error(Reason::kInvalidParameter, "beta is required when {0} is given, but is missing; 1 adds {0}", addend);
  }
  if (scalars.beta == 0.0 || has_addend) return absl::OkStatus();
  return Error(Reason::kInvalidParameter, "{} is required when beta is not 0, but is missing", addend);
}

std::span<const Operation> ProductOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "gemm",
       .doc = "alpha op(a) op(b) + beta c.",
       .signature = Signature("a(m,k)^trans_a b(k,n)^trans_b [c(m,n):result] -> c(m,n)"),
       .dtypes = kProductDTypes,
       .attributes = {attribute::Alpha(), attribute::Beta(), attribute::Trans("trans_a"), attribute::Trans("trans_b"),
                      attribute::ResultDType(), PrecisionAttribute()},
       .infer = InferProduct</*kVector=*/false>},
      {.name = "gemv",
       .doc = "alpha op(a) x + beta y.",
       .signature = Signature("a(m,k)^trans x(k) [y(m):result] -> y(m)"),
       .dtypes = kProductDTypes,
       .attributes = {attribute::Alpha(), attribute::Beta(), attribute::Trans(), attribute::ResultDType()},
       .infer = InferProduct</*kVector=*/true>},
      {.name = "dgmm",
       .doc = "a diag(d), or diag(d) a.",
       .signature = Signature("a(m,n) d(k) -> c(m,n)"),
       .dtypes = kProductDTypes,
       .attributes = {attribute::Choice("side", "Where diag(d) stands.", {"left", "right"}, Side::kRight),
                      attribute::ResultDType()},
       .infer = InferDgmm},
      {.name = "trace",
       .doc = "The sum of the diagonal of a.",
       .signature = Signature("a(m,n) -> t()"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferTrace},
      {.name = "kron",
       .doc = "The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.",
       .signature = Signature("a(m,n) b(p,q) -> c(r,s)"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferKron},
  };
  return kRows;
}

}  // namespace linalg
