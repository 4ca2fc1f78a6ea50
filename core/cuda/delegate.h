#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/backend/backend.h"
#include "core/cuda/batches.h"
#include "core/cuda/stream.h"
#include "core/ops/operation.h"

namespace linalg::cuda {

// One operation's kernel as a stage of another's. The arguments are on the terms of KernelCall.
class Delegate {
 public:
  struct Arguments {
    int64_t count;
    std::vector<MatrixBatch> operands;
    std::vector<MatrixBatch> results;
    Attributes attributes;
  };

  Delegate(const KernelTable& table, const Operation& operation, Arguments arguments, Scratch& scratch)
      : kernel_(&table.at({operation.name, arguments.operands[0].dtype})),
        arguments_(std::move(arguments)),
        scratch_(scratch.Take<std::byte>(kernel_->scratch_bytes(Call()))) {}

  // `whole` is the call that this is a stage of.
  absl::Status Run(CudaStream& stream, const KernelCall& whole) const {
    KernelCall call = Call();
    call.scratch = scratch_;
    call.check_stop = whole.check_stop;
    return kernel_->run(stream, call);
  }

 private:
  KernelCall Call() const {
    return {.count = arguments_.count,
            .operands = arguments_.operands,
            .results = arguments_.results,
            .attributes = &arguments_.attributes};
  }

  const Kernel* kernel_;
  Arguments arguments_;
  std::byte* scratch_;
};

}  // namespace linalg::cuda
