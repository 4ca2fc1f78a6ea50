// What an operation is, and what binding it to arguments yields. Server, client and benchmark share this, so shape
// errors, output sizes and chunking agree everywhere.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/attributes.h"
#include "core/ops/signature.h"
#include "core/sparse/pattern.h"
#include "core/tensor/view.h"

namespace linalg {

// Entries first, first + step, ... (`count` of them) of each item's int32 vector `operand` index memory, and must be
// from `lowest` to `highest`. The engine checks them before the kernel runs.
struct IndexRule {
  size_t operand = 0;
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 0;
  int64_t lowest = 0;
  int64_t highest = 0;
};

// The step reads one triangle of its first operand by default. The engine checks that this is no mistake before the
// kernel runs; see triangle_check.h.
struct TriangleCheck {
  Triangle read = Triangle::kLower;  // Of the bound operand, which may be transposed.
  bool hermitian = false;
};

struct BoundOperand {
  View view;  // Broadcast and transposed; its axes are the batch's, then rows and columns.
  bool conjugate = false;
  size_t core_rank = 0;  // How many of the argument's own last axes are not batch.
};

struct BoundResult {
  DType dtype = DType::kFloat64;
  Dims shape;
  size_t core_rank = 0;
};

// An operation's arguments, checked.
struct Binding {
  int64_t& size(char axis) { return sizes.at(axis - 'a'); }
  int64_t size(char axis) const { return sizes.at(axis - 'a'); }

  DType dtype = DType::kFloat64;
  DType result_dtype = DType::kFloat64;
  Dims batch;
  std::array<int64_t, 26> sizes{};  // By the signature's letters. A vector's missing axis has size 1.
  std::vector<std::optional<BoundOperand>> operands;
  std::vector<BoundResult> results;
  std::vector<PatternInfo> patterns;  // Of the pattern operands, in order.
  std::optional<IndexRule> index_rule;
  std::optional<TriangleCheck> triangle_check;
  double item_flops = 0;  // LAPACK's count, in real operations.
  // The part of `item_flops` that depends on the first operand alone, and need not be repeated where it is broadcast.
  double first_operand_flops = 0;
  double spare_item_flops = 0;  // How much more than `item_flops` an iteration may take at worst.
};

struct Operation {
  std::string_view name;
  Signature signature;
  std::span<const DType> dtypes;
  // Every axis broadcasts, and results have the rank of the largest operand. Kernels still get the last two axes as
  // rows and columns.
  bool elementwise = false;
  // Runs once the operands match the signature: checks what a signature cannot say, and sets `item_flops`, the sizes
  // that only results have, and any `index_rule` or `triangle_check`.
  absl::Status (*complete)(const Attributes&, Binding&) = nullptr;
};

// `arguments` are checked views in the signature's order, and `patterns` describe those that are patterns' tables.
absl::StatusOr<Binding> Bind(const Operation& operation, std::span<const std::optional<View>> arguments,
                             const Attributes& attributes, std::span<const PatternInfo> patterns = {});

// `view`, whose last `core_rank` axes are not batch, with exactly two such axes: a vector is a column.
View AsMatrices(View view, size_t core_rank);

// An error unless the attribute is absent, or finite and not negative.
absl::Status CheckThreshold(const Attributes& attributes, std::string_view name);

// Real operations in so many multiplications and additions of `dtype`.
inline double RealFlops(DType dtype, double multiplications, double additions) {
  return IsComplex(dtype) ? 6 * multiplications + 2 * additions : multiplications + additions;
}

}  // namespace linalg
