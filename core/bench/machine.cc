#include "core/bench/machine.h"

#include <utility>

#include "core/ops/registry.h"

namespace linalg::bench {

void* Machine::TakeBytes(int64_t bytes) {
  constexpr int64_t kAlignment = 256;
  const int64_t offset = taken_bytes_;
  taken_bytes_ += (bytes + kAlignment - 1) / kAlignment * kAlignment;
  if (taken_bytes_ <= arena_.size()) return arena_.data() + offset;
  return overflow_.emplace_back(backend_->Allocate(bytes).value()).data();
}

MatrixBatch Machine::TakeMatrices(DType dtype, int64_t count, int64_t rows, int64_t cols, Layout layout,
                                  int64_t leading_dimension) {
  if (layout == Layout::kColumnMajor) std::swap(rows, cols);
  const int64_t line = leading_dimension > 0 ? leading_dimension : cols;
  ThrowIfError(CheckShape(Dims{count, rows, line}));
  const MatrixBatch batch{TakeBytes(count * rows * line * SizeOf(dtype)), dtype, rows, cols, rows * line, line, 1};
  return layout == Layout::kColumnMajor ? batch.Transposed() : batch;
}

void Machine::Recycle() {
  overflow_.clear();
  const int64_t needed = std::exchange(taken_bytes_, 0);
  if (needed <= arena_.size()) return;
  arena_ = {};
  arena_ = backend_->Allocate(needed + needed / 4).value();
}

void Machine::CopyBytes(void* destination, const void* source, int64_t bytes) {
  ThrowIfError(stream_->Copy(static_cast<std::byte*>(destination), static_cast<const std::byte*>(source), bytes));
  ThrowIfError(stream_->Wait());
}

int32_t* Machine::Upload(const std::vector<int32_t>& indices) {
  auto* const copy = Take<int32_t>(std::ssize(indices));
  CopyBytes(copy, indices.data(), indices.size() * sizeof(int32_t));
  return copy;
}

Launch Machine::PrepareKernel(std::string_view operation, int64_t count, const Batches& operands,
                              const Batches& results, const Attributes& attributes,
                              const std::vector<PatternInfo>& patterns) {
  const auto found = backend_->kernels().find({operation, operands[0].dtype});
  if (found == backend_->kernels().end()) Throw("the back end has no {} for {}", operation, NameOf(operands[0].dtype));
  const Kernel& kernel = found->second;
  const Attributes bound = attributes.Bound(OperationNamed(operation).attributes).value();
  auto* const scratch = Take<std::byte>(kernel.scratch_bytes({count, operands, results, &bound, patterns}));
  return [=, &kernel, &stream = *stream_](int64_t items) {
    static const std::function<absl::Status()> kNeverStop = absl::OkStatus;
    absl::Status status = kernel.run(stream, {items, operands, results, &bound, patterns, scratch, &kNeverStop});
    status.Update(stream.Wait());
    ThrowIfError(status);
  };
}

}  // namespace linalg::bench
