// How the kernels of an operation join the back end.
#pragma once

#include <string_view>

#include "core/backend/backend.h"
#include "core/cuda/batches.h"
#include "core/cuda/sparse_solve/cooperative_launch_limiter.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

class Solvers;  // In cusolver/solver.h.

// Of a call whose second operand is b, and whose results are x and info.
inline LinearSystems SystemsOf(const KernelCall& call, const MatrixBatch& a) {
  return {call.count, a, call.operands[1], call.results[0], call.results[1]};
}

// What a back end lends to its kernels, for as long as they exist.
struct Registry {
  // Serves the operation of this name, in all its dtypes, with a class like this:
  //
  //   // Chooses the way and takes scratch, from sizes and strides alone.
  //   Plan(const KernelCall&, Scratch&, Context&...);
  //   absl::Status Run(CudaStream&) const;
  template <class Plan, class... Context>
  void Add(std::string_view operation, Context&... context) const {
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
    Insert(OperationNamed(operation), kernel);
  }

  // For an operation that needs no scratch.
  void Add(std::string_view operation, cudaError_t (*launch)(cudaStream_t, const KernelCall&)) const {
    const auto run = [launch](DeviceStream& stream, const KernelCall& call) {
      auto& cuda_stream = static_cast<CudaStream&>(stream);
      LINALG_RETURN_IF_ERROR(cuda_stream.device().MakeCurrent());
      return Check(launch(cuda_stream, call));
    };
    Insert(OperationNamed(operation), {.run = run});
  }

  void Insert(const Operation& operation, const Kernel& kernel) const {
    for (const DType dtype : operation.dtypes) table[{operation.name, dtype}] = kernel;
  }

  KernelTable& table;
  const Device& device;
  CooperativeLaunchLimiter& limiter;
  Solvers& solvers;
};

// A constant of this type, in the kernels' own file, has `add` called for each new back end, in no set order.
struct Registration {
  explicit Registration(void (*add)(const Registry&));
};

}  // namespace linalg::cuda
