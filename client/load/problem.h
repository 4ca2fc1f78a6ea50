#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/load/settings.h"
#include "core/ops/operation.h"
#include "core/tensor/buffer.h"
#include "core/tensor/shape.h"
#include "core/verify/inputs/operands.h"
#include "linalgd/sparse.h"

namespace linalgd::load {

// Of those that have a check, as "gemm, gemv, ...".
std::string OperationNames();

// An operand or a result, as a dense row-major batch.
struct Port {
  int64_t item_bytes() const { return linalg::ElementCount(item_shape) * SizeOf(dtype); }
  linalg::Dims Shape(int64_t items) const;
  linalg::MatrixBatch In(const linalg::Buffer& buffer) const;

  linalg::DType dtype = linalg::DType::kFloat64;
  linalg::Dims item_shape;
  size_t position = 0;  // Among the signature's operands, or its results.
};

int64_t ItemBytes(const std::vector<Port>& ports);

// One buffer for each port.
using Buffers = std::vector<linalg::Buffer>;

// The mathematics of a workload, worked out from its operation's signature. It knows of no daemon.
struct Problem {
  // Takes no time or memory to speak of, whatever the sizes.
  static absl::StatusOr<Problem> From(const WorkloadSpec& spec);

  // Completes a sparse problem, before its operands are made. Does nothing to a dense one.
  absl::Status MakePatterns(Random& random);

  int64_t operand_bytes() const { return batch * ItemBytes(operands); }
  int64_t result_bytes() const { return batch * ItemBytes(results); }

  absl::StatusOr<Buffers> MakeOperands(Random& random) const;

  // Whether `answer`, one item's results, is right for that item of `inputs`. Of a large item, it checks some
  // columns.
  bool IsRight(const Buffers& inputs, int64_t item, const Buffers& answer, Random& random) const;
  // About how many multiplications that takes.
  int64_t CheckCost() const;

  const linalg::Operation* operation = nullptr;
  const linalg::verify::Check* check = nullptr;
  linalg::verify::Options options;
  linalg::Attributes attributes;
  linalg::verify::Axes axes;
  std::optional<linalg::DType> converts_to;
  int64_t batch = 1;
  std::vector<Port> operands;  // Without the optional ones, and without patterns.
  std::vector<Port> results;   // Without the reports that are not checked.
  double flops = 0;            // Without any iterations.
  double iteration_flops = 0;  // Of one item.

  int64_t row_entries = 0;    // 0 if dense.
  int64_t pattern_bytes = 0;  // The most that making the patterns takes.
  linalg::verify::Csr csr;
  std::vector<SparsePattern> patterns;  // The operands that follow the first.
};

}  // namespace linalgd::load
