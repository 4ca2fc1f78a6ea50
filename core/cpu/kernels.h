// The CPU's kernels, by operation.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/backend/backend.h"
#include "core/cpu/team.h"
#include "core/tensor/dtype.h"

namespace linalg::cpu {

struct TeamKernel {
  void (*run)(Team&, const KernelCall&) = nullptr;
  int64_t (*scratch_bytes)(int threads, const KernelCall&) = nullptr;
};

// Each takes one of the dtypes that its operation lists.
TeamKernel AddKernel(DType dtype);
TeamKernel AstypeKernel(DType dtype);
TeamKernel CholeskyKernel(DType dtype);
TeamKernel CholeskySolveKernel(DType dtype);
TeamKernel CopyKernel(DType dtype);
TeamKernel DeterminantKernel(DType dtype);
TeamKernel DgmmKernel(DType dtype);
TeamKernel Ic0Kernel(DType dtype);
TeamKernel Ilu0Kernel(DType dtype);
TeamKernel InspectTrianglesKernel(DType dtype);
TeamKernel InverseKernel(DType dtype);
TeamKernel IterativeSolveKernel(DType dtype);
TeamKernel LeastSquaresKernel(DType dtype);
TeamKernel LuFactorKernel(DType dtype);
TeamKernel LuSolveKernel(DType dtype);
TeamKernel PositiveSolveKernel(DType dtype);
TeamKernel PositiveSolveWithReportKernel(DType dtype);
TeamKernel ProductKernel(DType dtype);
TeamKernel SolveKernel(DType dtype);
TeamKernel SolveWithReportKernel(DType dtype);
TeamKernel SparseProductKernel(DType dtype);
TeamKernel SparseRepackKernel(DType dtype);
TeamKernel SparseToDenseKernel(DType dtype);
TeamKernel SparseTriangularSolveKernel(DType dtype);
TeamKernel SwapRowsKernel(DType dtype);
TeamKernel TriangularSolveKernel(DType dtype);

// As WithScalar, but instantiates `make` only for the types in kDTypes.
template <const auto& kDTypes, class Make>
TeamKernel KernelFor(DType dtype, const Make& make) {
  return WithScalar(dtype, [&]<class T>() {
    if constexpr (std::find(kDTypes.begin(), kDTypes.end(), DTypeOf<T>()) != kDTypes.end()) {
      return make.template operator()<T>();
    } else {
      return TeamKernel{};
    }
  });
}

// Of reading or writing one item.
inline double PassCost(const MatrixBatch& batch) { return kElementCost * batch.rows * batch.cols; }

}  // namespace linalg::cpu
