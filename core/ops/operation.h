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

// Of one step, where the last operand repeats.
inline constexpr size_t kMaxOperands = 64;

struct BoundOperand {
  View view;  // As its Kind says.
  bool conjugate = false;
  // How many of the argument's own last axes the operation needs whole. Those before them are batch, and a client may
  // cut a step along them.
  size_t core_rank = 0;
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

  Attributes attributes;          // Bound, so with their defaults. Kernels get these.
  DType dtype = DType::kFloat64;  // Of the first operand whose type the signature does not fix.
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
  // What limits count besides `item_flops`: an iteration's worst case, or a pass over more elements than that.
  double spare_item_flops = 0;
};

// How the shapes of the results follow from those of the operands.
enum class Kind {
  // By the signature. Bound operands are broadcast and transposed, and have the batch's axes, then rows and columns.
  kBatched,
  // Every axis broadcasts. If the signature has axes, bound operands are as above, with the last two as those.
  kElementwise,
  // The operands broadcast. The results lose the attribute `axes`, or keep them with size 1 under `keepdims`.
  kReduction,
  // `infer` sets the results' shapes, the core ranks and the batch.
  kIndexing,
};

// What a positive `info` means. info.h has the negative ones.
struct Failure {
  std::string_view meaning;
  bool is_answer = false;  // The item's results are right all the same, so it does not count as failed.
};

// A row of the operation table.
struct Operation {
  // Whether its kernels see whole arrays with any number of axes, rather than tiles of a batch of matrices.
  bool takes_arrays() const { return kind != Kind::kBatched && signature.operands[0].axes.empty(); }

  std::string_view name;
  std::string_view doc;
  Kind kind = Kind::kBatched;
  Signature signature;
  std::span<const DType> dtypes;
  std::vector<AttributeSpec> attributes;
  // Runs once the operands match the signature: checks what a signature cannot say, and sets `item_flops`, the sizes
  // that only results have, and any `index_rule` or `triangle_check`.
  absl::Status (*infer)(const Attributes&, Binding&) = nullptr;
  Failure failure;
  bool internal = false;  // The engine uses it, and callers cannot name it.
  bool updates = false;   // The result is the first operand with some elements changed, and may take its place.
};

// `arguments` are checked views in the signature's order, one for each of its operands or more if the last repeats.
// `patterns` describe those that are patterns' tables.
absl::StatusOr<Binding> Bind(const Operation& operation, std::span<const std::optional<View>> arguments,
                             const Attributes& attributes, std::span<const PatternInfo> patterns = {});

// Of bound attributes of a Kind::kReduction: a bit for each axis that it reduces.
uint32_t ReducedAxes(const Attributes& attributes, int rank);

// `view`, whose last `core_rank` axes are not batch, with exactly two such axes: a vector is a column.
View AsMatrices(View view, size_t core_rank);

// An error unless the attribute is absent, or finite and not negative.
absl::Status CheckThreshold(const Attributes& attributes, std::string_view name);

// Real operations in so many multiplications and additions of `dtype`.
inline double RealFlops(DType dtype, double multiplications, double additions) {
  return IsComplex(dtype) ? 6 * multiplications + 2 * additions : multiplications + additions;
}

}  // namespace linalg
