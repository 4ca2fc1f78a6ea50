// What is measured: an operation, its random operands, and how its results are judged.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/operation.h"
#include "core/tensor/buffer.h"

namespace linalg::bench {

// A dense tensor whose first axis is the batch.
struct Array {
  View view;
  Buffer data;
};

struct Problem {
  int64_t count() const { return binding.batch[0]; }
  double flops() const { return binding.item_flops * count(); }
  // Each operand read once, and each result written once.
  int64_t bytes_moved() const;

  const Operation* operation = nullptr;
  Binding binding;
  std::vector<Array> operands;  // Row-major, in host memory.
};

// A new operation needs one of these, and a contender from each vendor.
struct Workload {
  const Operation& operation;
  // Of one item of each operand, at size n.
  std::vector<Dims> (*item_shapes)(int64_t n);
  // LAPACK's test ratio for one item, which is right if that is below the bound.
  double (*ratio)(const Problem& problem, std::span<const Array> results, int64_t item);
  double (*ratio_bound)(int64_t n);
};

std::span<const Workload> AllWorkloads();

// As many items as make about `operand_bytes`, and at least one.
absl::StatusOr<Problem> MakeProblem(const Workload& workload, DType dtype, int64_t n, int64_t operand_bytes,
                                    uint64_t seed);

// Over items spread from the first to the last. NaN if any of them gives NaN.
double WorstRatio(const Workload& workload, const Problem& problem, std::span<const Array> results);

// A copy in host memory.
absl::StatusOr<Array> ToColumnMajor(const Array& array);

}  // namespace linalg::bench
