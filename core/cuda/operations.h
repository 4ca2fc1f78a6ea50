// The families of operations, and how they join the kernel table.
#pragma once

#include "core/backend/backend.h"
#include "core/cuda/batches.h"
#include "core/cuda/sparse_solve/cooperative_launch_limiter.h"
#include "core/cuda/stream.h"
#include "core/ops/operation.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

void AddElementwiseKernels(KernelTable& table);
void AddProductKernels(KernelTable& table);
void AddSwapRowsKernels(KernelTable& table);
void AddLuKernels(KernelTable& table, const Device& device);
void AddTriangularKernels(KernelTable& table);
void AddCholeskyKernels(KernelTable& table);
void AddInverseKernels(KernelTable& table);
void AddLeastSquaresKernels(KernelTable& table);
void AddReportKernels(KernelTable& table);
void AddSparseCopyKernels(KernelTable& table);
void AddSparseProductKernels(KernelTable& table);
void AddSparseTriangularKernels(KernelTable& table, const Device& device, CooperativeLaunchLimiter& limiter);
void AddIterativeSolveKernels(KernelTable& table, const Device& device, CooperativeLaunchLimiter& limiter);

// Serves `operation`, in all its dtypes, with a class like this:
//
//   // Chooses the way and takes scratch, from sizes and strides alone.
//   Plan(const KernelCall&, Scratch&, Context&...);
//   absl::Status Run(CudaStream&) const;
template <class Plan, class... Context>
void AddKernels(KernelTable& table, const Operation& operation, Context&... context) {
  Kernel kernel;
  kernel.run = [&context...](DeviceStream& stream, const KernelCall& call) {
    auto& cuda_stream = static_cast<CudaStream&>(stream);
    LINALG_RETURN_IF_ERROR(cuda_stream.device().MakeCurrent());
    Scratch scratch(call.scratch);
    return Plan(call, scratch, context...).Run(cuda_stream);
  };
  kernel.scratch_bytes = [&context...](const KernelCall& call) {
    Scratch scratch(nullptr);
    [[maybe_unused]] const Plan plan(call, scratch, context...);
    return scratch.used_bytes();
  };
  for (const DType dtype : operation.dtypes) table[{operation.name, dtype}] = kernel;
}

// For an operation that needs no scratch.
inline void AddKernels(KernelTable& table, const Operation& operation,
                       absl::Status (*run)(cudaStream_t, const KernelCall&)) {
  const auto on_stream = [run](DeviceStream& stream, const KernelCall& call) {
    auto& cuda_stream = static_cast<CudaStream&>(stream);
    LINALG_RETURN_IF_ERROR(cuda_stream.device().MakeCurrent());
    return run(cuda_stream, call);
  };
  for (const DType dtype : operation.dtypes) table[{operation.name, dtype}] = {.run = on_stream};
}

}  // namespace linalg::cuda
