// copy: the same elements, bit for bit, with the result's strides.
#include "core/ops/registry.h"

namespace linalg {

const Operation& CopyOperation() {
  static const Operation kOperation{
      .name = "copy", .signature = Signature("a(m,n) -> a(m,n)"), .dtypes = kAllDTypes, .elementwise = true};
  return kOperation;
}

}  // namespace linalg
