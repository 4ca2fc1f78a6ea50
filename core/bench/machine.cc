#include "core/bench/machine.h"

#include <utility>

#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::bench {

absl::Status FillOnHost(const verify::RandomFill& fill) {
  verify::FillOnHost(fill);
  return absl::OkStatus();
}

absl::StatusOr<Machine> Machine::Create(std::unique_ptr<Backend> backend, Filler filler) {
  Machine machine;
  machine.backend_ = std::move(backend);
  machine.filler_ = std::move(filler);
  LINALG_ASSIGN_OR_RETURN(machine.stream_, machine.backend_->CreateStream(StreamPriority::kNormal));
  return machine;
}

absl::StatusOr<std::byte*> Machine::Take(int64_t bytes) {
  constexpr int64_t kAlignment = 256;
  const int64_t offset = taken_bytes_;
  taken_bytes_ += (bytes + kAlignment - 1) / kAlignment * kAlignment;
  if (taken_bytes_ <= arena_.size()) return arena_.data() + offset;
  LINALG_ASSIGN_OR_RETURN(overflow_.emplace_back(), backend_->Allocate(bytes));
  return overflow_.back().data();
}

absl::StatusOr<MatrixBatch> Machine::TakeMatrices(DType dtype, int64_t count, int64_t rows, int64_t cols, Layout layout,
                                                  int64_t leading_dimension) {
  if (layout == Layout::kColumnMajor) std::swap(rows, cols);
  const int64_t line = leading_dimension > 0 ? leading_dimension : cols;
  LINALG_RETURN_IF_ERROR(CheckShape(Dims{count, rows, line}));
  LINALG_ASSIGN_OR_RETURN(std::byte* const data, Take(count * rows * line * SizeOf(dtype)));
  const MatrixBatch batch{data, dtype, rows, cols, rows * line, line, 1};
  return layout == Layout::kColumnMajor ? batch.Transposed() : batch;
}

absl::Status Machine::Recycle() {
  overflow_.clear();
  const int64_t needed = std::exchange(taken_bytes_, 0);
  if (needed <= arena_.size()) return absl::OkStatus();
  arena_ = {};
  LINALG_ASSIGN_OR_RETURN(arena_, backend_->Allocate(needed + needed / 4));
  return absl::OkStatus();
}

absl::Status Machine::CopyBytes(std::byte* destination, const std::byte* source, int64_t bytes) {
  LINALG_RETURN_IF_ERROR(stream_->Copy(destination, source, bytes));
  return stream_->Wait();
}

absl::StatusOr<int32_t*> Machine::Upload(const std::vector<int32_t>& indices) {
  const auto bytes = std::as_bytes(std::span(indices));
  LINALG_ASSIGN_OR_RETURN(std::byte* const copy, Take(std::ssize(bytes)));
  LINALG_RETURN_IF_ERROR(CopyBytes(copy, bytes.data(), std::ssize(bytes)));
  return reinterpret_cast<int32_t*>(copy);
}

absl::Status Machine::CopyMatrices(const MatrixBatch& destination, const MatrixBatch& source, int64_t count) {
  return RunKernel("copy", count, {source}, {destination});
}

absl::Status Machine::RunKernel(std::string_view operation, int64_t count, Batches operands, Batches results) {
  LINALG_ASSIGN_OR_RETURN(const Launch launch,
                          PrepareKernel(operation, count, std::move(operands), std::move(results)));
  return launch(count);
}

absl::StatusOr<Launch> Machine::PrepareKernel(std::string_view operation, int64_t count, Batches operands,
                                              Batches results, Attributes attributes,
                                              std::vector<PatternInfo> patterns) {
  const auto found = backend_->kernels().find({operation, operands[0].dtype});
  if (found == backend_->kernels().end()) {
    return Error(Reason::kUnknownOperation, "the back end has no {} for {}", operation, NameOf(operands[0].dtype));
  }
  const Kernel& kernel = found->second;
  LINALG_ASSIGN_OR_RETURN(attributes, attributes.Bound(OperationNamed(operation).attributes));
  const int64_t scratch_bytes = kernel.scratch_bytes({count, operands, results, &attributes, patterns});
  LINALG_ASSIGN_OR_RETURN(std::byte* const scratch, Take(scratch_bytes));
  return [&kernel, &stream = *stream_, operands = std::move(operands), results = std::move(results),
          attributes = std::move(attributes), patterns = std::move(patterns), scratch](int64_t items) {
    static const std::function<absl::Status()> kNeverStop = absl::OkStatus;
    absl::Status status = kernel.run(stream, {items, operands, results, &attributes, patterns, scratch, &kNeverStop});
    status.Update(stream.Wait());
    return status;
  };
}

}  // namespace linalg::bench
