#include "core/ops/products/dgmm.h"

#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

absl::Status Complete(const Attributes& attributes, Binding& binding) {
  const bool left = DgmmSide(attributes) == Side::kLeft;
  const int64_t needed = binding.size(left ? 'm' : 'n');
  if (binding.size('k') != needed) {
    return Error(Reason::kShapeMismatch, "d on the {} needs {} entries to match the {} of a, but has {}",
                 left ? "left" : "right", needed, left ? "rows" : "columns", binding.size('k'));
  }
  binding.item_flops = RealFlops(binding.dtype, static_cast<double>(binding.size('m')) * binding.size('n'), 0);
  return absl::OkStatus();
}

}  // namespace

const Operation& DgmmOperation() {
  static const Operation kOperation{
      .name = "dgmm", .signature = Signature("a(m,n) d(k) -> c(m,n)"), .dtypes = kProductDTypes, .complete = Complete};
  return kOperation;
}

}  // namespace linalg
