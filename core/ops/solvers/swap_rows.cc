#include "core/ops/solvers/swap_rows.h"

#include <cstdlib>

#include "core/ops/families.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

int64_t FirstRow(const Attributes& attributes) { return attributes.At<int64_t>("k1"); }
int64_t Increment(const Attributes& attributes) { return attributes.At<int64_t>("increment"); }

// The last row, 1-based, that has a pivot.
int64_t LastCoveredRow(const Attributes& attributes, int64_t pivot_count) {
  const int64_t k1 = FirstRow(attributes);
  return k1 > pivot_count ? k1 - 1 : k1 + (pivot_count - k1) / std::abs(Increment(attributes));
}

int64_t LastRow(const Attributes& attributes, int64_t pivot_count) {
  return attributes.Get<int64_t>("k2").value_or(LastCoveredRow(attributes, pivot_count));
}

absl::Status Infer(const Attributes& attributes, Binding& binding) {
  const int64_t rows = binding.size('m');
  const int64_t pivot_count = binding.size('p');
  const int64_t k1 = FirstRow(attributes);
  const int64_t increment = Increment(attributes);
  if (increment == 0 || increment < -kMaxElements || increment > kMaxElements) {
    return Error(Reason::kInvalidParameter, "increment must be non-zero and within 2^48, but is {}", increment);
  }
  if (k1 < 1) return Error(Reason::kInvalidParameter, "k1 counts rows from 1, but is {}", k1);
  const int64_t k2 = LastRow(attributes, pivot_count);
  if (k2 < k1) return absl::OkStatus();
  if (k2 > rows) {
    return Error(Reason::kInvalidParameter, "a has {} rows, but {} reach row {}", rows,
                 attributes.IsGiven("k2") ? "k1 and k2" : "the pivots", k2);
  }
  if (k2 > LastCoveredRow(attributes, pivot_count)) {
    return Error(Reason::kShapeMismatch,
                 "pivots needs k1 + (k2 - k1) |increment| entries for k1 = {}, k2 = {} and increment = {}, but has {}",
                 k1, k2, increment, pivot_count);
  }
  binding.index_rule = IndexRule{
      .operand = 1, .first = k1 - 1, .step = std::abs(increment), .count = k2 - k1 + 1, .lowest = 1, .highest = rows};
  return absl::OkStatus();
}

}  // namespace

SwapSequence SwapSequence::From(const Attributes& attributes, int64_t pivot_count) {
  const int64_t k1 = FirstRow(attributes);
  const int64_t k2 = LastRow(attributes, pivot_count);
  const int64_t increment = Increment(attributes);
  if (k2 < k1) return {};
  if (increment > 0) return {k2 - k1 + 1, k1 - 1, 1, k1 - 1, increment};
  return {k2 - k1 + 1, k2 - 1, -1, k1 - 1 - (k2 - k1) * increment, increment};
}

std::span<const Operation> SwapRowsOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "swap_rows",
       .doc = "a with rows exchanged one after another, as LAPACK's laswp.",
       .signature = Signature("a(m,n?) pivots(p):i32 -> a(m,n?)"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Integer("k1", "The first row to exchange, counted from 1.", 1),
                      attribute::Integer("k2", "The last. Absent is the last that has a pivot."),
                      attribute::Integer("increment", "The stride of the pivots. A negative one reverses their order.",
                                         1)},
       .infer = Infer},
  };
  return kRows;
}

}  // namespace linalg
