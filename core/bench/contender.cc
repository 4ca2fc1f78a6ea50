#include "core/bench/contender.h"

#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

MatrixBatch AsBatch(const Array& array, size_t core_rank) {
  const View view = AsMatrices(array.view, core_rank);
  return {array.data.data(), view.dtype,      view.shape[1],  view.shape[2],
          view.strides[0],   view.strides[1], view.strides[2]};
}

// What a KernelCall points to.
struct CallStorage {
  KernelCall Call() const { return {count, operands, results, &attributes, scratch.data(), &never_stop}; }

  int64_t count = 0;
  std::vector<Array> resident;
  std::vector<MatrixBatch> operands;
  std::vector<MatrixBatch> results;
  Attributes attributes;
  Buffer scratch;
  std::function<absl::Status()> never_stop = absl::OkStatus;
};

}  // namespace

absl::StatusOr<Array> Machine::Allocate(const View& view) const {
  LINALG_ASSIGN_OR_RETURN(const Buffer data, backend.Allocate(view.bytes()));
  return Array{view, data};
}

absl::Status Machine::Copy(const Array& destination, const Array& source) const {
  LINALG_RETURN_IF_ERROR(lane.Copy(destination.data.data(), source.data.data(), source.view.bytes()));
  return lane.Wait();
}

absl::StatusOr<Array> Machine::Upload(const Array& array) const {
  LINALG_ASSIGN_OR_RETURN(Array copy, Allocate(array.view));
  LINALG_RETURN_IF_ERROR(Copy(copy, array));
  return copy;
}

absl::StatusOr<std::vector<Array>> Machine::Download(const std::vector<Array>& arrays) const {
  std::vector<Array> copies;
  for (const Array& array : arrays) {
    LINALG_ASSIGN_OR_RETURN(const Buffer data, AllocateHost(array.view.bytes()));
    copies.push_back({array.view, data});
    LINALG_RETURN_IF_ERROR(Copy(copies.back(), array));
  }
  return copies;
}

absl::StatusOr<Contender> OwnContender(const Machine& machine, const Problem& problem) {
  const Binding& binding = problem.binding;
  const auto found = machine.backend.kernels().find({problem.operation->name, binding.dtype});
  if (found == machine.backend.kernels().end()) {
    return Error(Reason::kUnknownOperation, "the back end has no {} for {}", problem.operation->name,
                 NameOf(binding.dtype));
  }
  const Kernel& kernel = found->second;

  Contender contender;
  const auto storage = std::make_shared<CallStorage>();
  storage->count = problem.count();
  storage->operands.resize(binding.operands.size(), {.present = false});
  for (size_t i = 0; i < problem.operands.size(); ++i) {
    LINALG_ASSIGN_OR_RETURN(storage->resident.emplace_back(), machine.Upload(problem.operands[i]));
    storage->operands[i] = AsBatch(storage->resident.back(), binding.operands[i]->core_rank);
  }
  for (const BoundResult& result : binding.results) {
    LINALG_ASSIGN_OR_RETURN(contender.results.emplace_back(),
                            machine.Allocate(View::Dense(result.dtype, result.shape)));
    storage->results.push_back(AsBatch(contender.results.back(), result.core_rank));
  }
  if (kernel.scratch_bytes) {
    LINALG_ASSIGN_OR_RETURN(storage->scratch, machine.backend.Allocate(kernel.scratch_bytes(storage->Call())));
  }
  contender.run = [&kernel, &lane = machine.lane, storage] {
    absl::Status status = kernel.run(lane, storage->Call());
    status.Update(lane.Wait());
    return status;
  };
  return contender;
}

absl::StatusOr<Contender> InPlaceContender(const Machine& machine, const Problem& problem) {
  Contender contender;
  for (const Array& operand : problem.operands) {
    LINALG_ASSIGN_OR_RETURN(const Array columns, ToColumnMajor(operand));
    LINALG_ASSIGN_OR_RETURN(contender.originals.emplace_back(), machine.Upload(columns));
    LINALG_ASSIGN_OR_RETURN(contender.overwritten.emplace_back(), machine.Allocate(columns.view));
  }
  return contender;
}

}  // namespace linalg::bench
