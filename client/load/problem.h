#pragma once

#include <string>
#include <vector>

#include "client/load/report/results.h"
#include "core/ops/operation.h"
#include "core/tensor/buffer.h"
#include "core/verify/inputs/operands.h"
#include "core/verify/tools/status_error.h"
#include "linalgd/sparse.h"

namespace linalgd::load {

using linalg::StatusError;
using linalg::Throw;

// Of those that have a check, as "gemm, gemv, ...".
std::string OperationNames();

// An operand or a result, as a dense row-major batch.
struct Port {
  int64_t item_bytes() const { return linalg::ElementCount(item_shape) * SizeOf(dtype); }
  linalg::MatrixBatch In(const linalg::Buffer& buffer) const {
    return verify::DenseItems(buffer.data(), dtype, item_shape);
  }

  linalg::DType dtype = linalg::DType::kFloat64;
  linalg::Dims item_shape;
  size_t position = 0;  // Among the signature's operands, or its results.
};

int64_t ItemBytes(const std::vector<Port>& ports);

// One buffer for each port.
using Buffers = std::vector<linalg::Buffer>;

// The mathematics of a workload, worked out from its operation's signature. It knows of no daemon.
struct Problem : WorkloadInfo {
  // Takes no time or memory to speak of, whatever the sizes. Throws StatusError for a bad workload.
  explicit Problem(const WorkloadSpec& given);

  // Completes a sparse problem, before its operands are made. Does nothing to a dense one.
  void MakePatterns(Random& random);

  int64_t operand_bytes() const { return spec.batch * ItemBytes(operands); }
  int64_t result_bytes() const { return spec.batch * ItemBytes(results); }

  Buffers MakeOperands(Random& random) const;

  // Whether `answer`, one item's results, is right for that item of `inputs`. Of a large item, it checks some
  // columns.
  bool IsRight(const Buffers& inputs, int64_t item, const Buffers& answer, Random& random) const;
  // About how many multiplications that takes.
  int64_t CheckCost() const;

  const linalg::Operation* operation = nullptr;
  const verify::Check* check = nullptr;
  linalg::Attributes attributes;
  std::vector<Port> operands;  // Without the optional ones, and without patterns.
  std::vector<Port> results;   // Without the reports that are not checked.
  double iteration_flops = 0;  // Of one item.

  linalg::PatternInfo outline;  // All that shapes depend on, known without making the pattern.
  verify::Csr csr;
  std::vector<SparsePattern> patterns;  // The operands that follow the first.
};

}  // namespace linalgd::load
