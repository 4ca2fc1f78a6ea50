// astype: the same numbers in the result's dtype, rounded once to nearest, with ties to even.
#include <algorithm>

#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& attributes, Binding& binding) {
  const std::optional<DType> wanted = attributes.Get<DType>("dtype");
  if (!wanted) return Error(Reason::kInvalidParameter, "dtype is required, but is missing");
  if (std::find(kAllDTypes.begin(), kAllDTypes.end(), *wanted) == kAllDTypes.end()) {
    return Error(Reason::kUnsupportedDtype, "dtype must name a type, but is {}", static_cast<int>(*wanted));
  }
  const DType from = binding.dtype;
  if (IsComplex(from) && !IsComplex(*wanted)) {
    return Error(Reason::kUnsupportedDtype, "{} cannot become {}, which would drop its imaginary parts", NameOf(from),
                 NameOf(*wanted));
  }
  if (IsInteger(*wanted) && (!IsInteger(from) || SizeOf(from) > SizeOf(*wanted))) {
    return Error(Reason::kUnsupportedDtype, "{} cannot become {}, which has no value for some of its numbers",
                 NameOf(from), NameOf(*wanted));
  }
  binding.result_dtype = *wanted;
  return absl::OkStatus();
}

}  // namespace

const Operation& AstypeOperation() {
  static const Operation kOperation{.name = "astype",
                                    .signature = Signature("a(m,n) -> a(m,n)"),
                                    .dtypes = kAllDTypes,
                                    .elementwise = true,
                                    .complete = Complete};
  return kOperation;
}

}  // namespace linalg
