#pragma once

#include "core/cuda/kernels/sparse_launchers.h"
#include "core/ops/sparse.h"

namespace linalg::cuda {

inline SparseBatch SparseOperandOf(const KernelCall& call) { return {call.count, PatternOf(call), call.operands[0]}; }

}  // namespace linalg::cuda
