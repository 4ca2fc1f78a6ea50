// sparse_to_dense and sparse_repack: each entry's value in a new place, and zeros elsewhere.
//
// The result of sparse_repack has the value of an entry of `onto` at its Pattern::PositionOf().
#include "core/ops/registry.h"

namespace linalg {
namespace {

absl::Status CompleteRepack(const Attributes& /*attributes*/, Binding& binding) {
  binding.size('t') = binding.patterns[1].stored;
  return absl::OkStatus();
}

}  // namespace

const Operation& SparseToDenseOperation() {
  static const Operation kOperation{.name = "sparse_to_dense",
                                    .signature = Signature("a.values(s) a.pattern(m,n):pattern -> a(m,n)"),
                                    .dtypes = kFullPrecisionDTypes};
  return kOperation;
}

const Operation& SparseRepackOperation() {
  static const Operation kOperation{
      .name = "sparse_repack",
      .signature = Signature("a.values(s) a.pattern(m,n):pattern onto(m,n):pattern -> values(t)"),
      .dtypes = kFullPrecisionDTypes,
      .complete = CompleteRepack};
  return kOperation;
}

}  // namespace linalg
