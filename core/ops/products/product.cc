#include "core/ops/products/product.h"

#include <cmath>
#include <limits>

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

}  // namespace

absl::Status CheckProductScalars(const Attributes& attributes, DType dtype, std::string_view addend, bool has_addend) {
  const ProductScalars scalars = ProductScalars::From(attributes);
  LINALG_RETURN_IF_ERROR(CheckScalar("alpha", scalars.alpha, dtype));
  LINALG_RETURN_IF_ERROR(CheckScalar("beta", scalars.beta, dtype));
  if (has_addend && !attributes.Get<std::complex<double>>("beta")) {
    return Error(Reason::kInvalidParameter, "beta is required when {0} is given, but is missing; 1 adds {0}", addend);
  }
  if (scalars.beta == 0.0 || has_addend) return absl::OkStatus();
  return Error(Reason::kInvalidParameter, "{} is required when beta is not 0, but is missing", addend);
}

absl::Status CompleteProduct(const Attributes& attributes, std::string_view addend, Binding& binding) {
  LINALG_RETURN_IF_ERROR(CheckProductScalars(attributes, binding.dtype, addend, binding.operands[2].has_value()));
  const double terms = static_cast<double>(binding.size('m')) * binding.size('n') * binding.size('k');
  binding.item_flops = RealFlops(binding.dtype, terms, terms);
  return absl::OkStatus();
}

}  // namespace linalg
