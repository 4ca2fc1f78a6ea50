// sparse_to_dense and sparse_repack: each entry's value in a new place, and zeros elsewhere.
//
// The result of sparse_repack has the value of an entry of `onto` at its Pattern::PositionOf().
#include "core/ops/families.h"

namespace linalg {
namespace {

absl::Status InferRepack(const Attributes& /*attributes*/, Binding& binding) {
  binding.size('t') = binding.patterns[1].stored;
  return absl::OkStatus();
}

}  // namespace

std::span<const Operation> SparseCopyOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "sparse_to_dense",
       .doc = "A sparse matrix as a dense one.",
       .signature = Signature("a.values(s) a.pattern(m,n):pattern -> a(m,n)"),
       .dtypes = kFullPrecisionDTypes},
      {.name = "sparse_repack",
       .doc = "The values of a for the pattern `onto`, with 0 where a has no entry.",
       .signature = Signature("a.values(s) a.pattern(m,n):pattern onto(m,n):pattern -> values(t)"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferRepack},
  };
  return kRows;
}

}  // namespace linalg
