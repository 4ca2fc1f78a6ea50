#include "core/backend/in_double.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "core/tensor/aligned_scratch.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

DType Widened(DType dtype) {
  return dtype == DType::kFloat32 ? DType::kFloat64 : dtype == DType::kComplex64 ? DType::kComplex128 : dtype;
}

// Groups are of even size, so that none is too small to fill the device.
int64_t GroupSize(const KernelCall& call, int64_t group_bytes) {
  constexpr int64_t kFewestItems = 64;
  const MatrixBatch& a = call.operands[0];
  const int64_t item_bytes = std::max<int64_t>(a.rows * a.cols, 1) * SizeOf(Widened(a.dtype));
  const int64_t groups = std::max<int64_t>(call.count / std::max(group_bytes / item_bytes, kFewestItems), 1);
  return (call.count + groups - 1) / groups;
}

// Runs a call on a group of its items at a time.
class GroupedCall {
 public:
  GroupedCall(const KernelTable& table, std::string_view operation, const KernelCall& call, int64_t group_bytes)
      : table_(table),
        call_(call),
        kernel_(table.at({operation, Widened(call.operands[0].dtype)})),
        count_(GroupSize(call, group_bytes)) {
    for (const MatrixBatch& result : call.results) results_.push_back(TakeWide(result));
    scratch_ = memory_.Take<std::byte>(kernel_.scratch_bytes(WideCall()));
  }

  int64_t scratch_bytes() const { return memory_.used_bytes(); }

  absl::Status Run(DeviceStream& stream) const {
    for (int64_t next = 0; next < call_.count; next += count_) {
      // The last group overlaps the one before it, so that one layout of the scratch serves all.
      const int64_t first = std::min(next, call_.count - count_);
      LINALG_RETURN_IF_ERROR(Convert(stream, ItemsFrom(call_.operands[0], first), operand_));
      LINALG_RETURN_IF_ERROR(kernel_.run(stream, WideCall()));
      for (size_t i = 0; i < results_.size(); ++i) {
        LINALG_RETURN_IF_ERROR(Convert(stream, results_[i], ItemsFrom(call_.results[i], first)));
      }
    }
    return absl::OkStatus();
  }

 private:
  MatrixBatch TakeWide(const MatrixBatch& narrow) {
    return memory_.TakeMatrices(Widened(narrow.dtype), count_, /*rows=*/narrow.cols, /*cols=*/narrow.rows).Transposed();
  }

  KernelCall WideCall() const {
    return {.count = count_,
            .operands = {&operand_, 1},
            .results = results_,
            .attributes = call_.attributes,
            .scratch = scratch_,
            .check_stop = call_.check_stop};
  }

  absl::Status Convert(DeviceStream& stream, const MatrixBatch& from, const MatrixBatch& to) const {
    if (to.rows == 0 || to.cols == 0) return absl::OkStatus();
    const Attributes attributes = Attributes().Set("dtype", to.dtype);
    return table_.at({"astype", from.dtype})
        .run(stream, {.count = count_, .operands = {&from, 1}, .results = {&to, 1}, .attributes = &attributes});
  }

  const KernelTable& table_;
  const KernelCall& call_;
  const Kernel& kernel_;
  int64_t count_;
  AlignedScratch<256> memory_{call_.scratch};
  MatrixBatch operand_ = TakeWide(call_.operands[0]);
  absl::InlinedVector<MatrixBatch, 3> results_;
  std::byte* scratch_ = nullptr;
};

}  // namespace

void ComputeInDouble(KernelTable& table, std::string_view operation, int64_t group_bytes) {
  Kernel kernel;
  kernel.run = [&table, operation, group_bytes](DeviceStream& stream, const KernelCall& call) {
    return GroupedCall(table, operation, call, group_bytes).Run(stream);
  };
  kernel.scratch_bytes = [&table, operation, group_bytes](const KernelCall& call) {
    return GroupedCall(table, operation, call, group_bytes).scratch_bytes();
  };
  for (const DType dtype : {DType::kFloat32, DType::kComplex64}) table[{operation, dtype}] = kernel;
}

}  // namespace linalg
