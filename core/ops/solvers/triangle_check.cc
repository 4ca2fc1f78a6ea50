#include "core/ops/registry.h"
#include "core/ops/solvers/triangles.h"

namespace linalg {

void CheckDefaultTriangle(const Attributes& attributes, Triangle read, bool hermitian, Binding& binding) {
  const bool named = attributes.Get<Triangle>("triangle") && !attributes.Get<bool>("check_triangle").value_or(false);
  if (!named && binding.size('n') > 0) binding.triangle_check = {.read = read, .hermitian = hermitian};
}

const Operation& InspectTrianglesOperation() {
  static const Operation kOperation{
      .name = "inspect_triangles", .signature = Signature("a(n,n) -> fault():i32"), .dtypes = kFullPrecisionDTypes};
  return kOperation;
}

}  // namespace linalg
