#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "core/backend/backend.h"
#include "core/cuda/batches.h"
#include "core/cuda/stream.h"
#include "core/ops/registry.h"
#include "core/tensor/error.h"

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

  // Run() reports a lack of a kernel for the operands' type, or a bad attribute.
  Delegate(const KernelTable& table, std::string_view operation, Arguments arguments, Scratch& scratch)
      : arguments_(std::move(arguments)), status_(Prepare(table, OperationNamed(operation), scratch)) {}

  // `whole` is the call that this is a stage of.
  absl::Status Run(CudaStream& stream, const KernelCall& whole) const {
    LINALG_RETURN_IF_ERROR(status_);
    KernelCall call = Call();
    call.scratch = scratch_;
    call.check_stop = whole.check_stop;
    return kernel_->run(stream, call);
  }

 private:
  absl::Status Prepare(const KernelTable& table, const Operation& operation, Scratch& scratch) {
    const DType dtype = arguments_.operands[0].dtype;
    const auto found = table.find({operation.name, dtype});
    if (found == table.end()) {
      return Error(Reason::kInternal, "{}: the GPU has no kernel for {}", operation.name, NameOf(dtype));
    }
    kernel_ = &found->second;
    LINALG_ASSIGN_OR_RETURN(arguments_.attributes, arguments_.attributes.Bound(operation.attributes));
    scratch_ = scratch.Take<std::byte>(kernel_->scratch_bytes(Call()));
    return absl::OkStatus();
  }

  KernelCall Call() const {
    return {.count = arguments_.count,
            .operands = arguments_.operands,
            .results = arguments_.results,
            .attributes = &arguments_.attributes};
  }

  const Kernel* kernel_ = nullptr;
  Arguments arguments_;
  std::byte* scratch_ = nullptr;
  absl::Status status_;  // Last, since Prepare() sets the members above.
};

}  // namespace linalg::cuda
