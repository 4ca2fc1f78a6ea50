#include "core/backend/composed/stages.h"

#include <algorithm>
#include <utility>

#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

bool IsEmpty(const MatrixBatch& batch) { return batch.rows == 0 || batch.cols == 0; }

}  // namespace

MatrixBatch Stages::Take(DType dtype, int64_t count, int64_t rows, int64_t cols) {
  if (rows == 0 || cols == 0) return {.dtype = dtype, .rows = rows, .cols = cols};
  return memory_.TakeMatrices(dtype, count, /*rows=*/cols, /*cols=*/rows).Transposed();
}

void Stages::Add(std::string_view operation, int64_t count, Batches operands, Batches results,
                 const Attributes& attributes) {
  if (std::ranges::all_of(results, IsEmpty)) return;
  const Kernel& kernel = table_.at({operation, operands[0].dtype});
  stages_.push_back({&kernel, count, std::move(operands), std::move(results),
                     attributes.Bound(OperationNamed(operation).attributes).value()});
}

void Stages::ByElement(algorithms::ElementStep step, int64_t count, const MatrixBatch& shape, Batches operands,
                       Batches results, algorithms::ElementOptions options) {
  MatrixBatch domain = shape;
  domain.data = nullptr;
  domain.dtype = call_.operands[0].dtype;
  operands.insert(operands.begin(), domain);
  Add("by_element", count, std::move(operands), std::move(results),
      Attributes()
          .Set("step", static_cast<int>(step))
          .Set("extreme", static_cast<int>(options.extreme))
          .Set("rtol", options.rtol)
          .Set("atol", options.atol));
}

algorithms::ElementCall ElementCallOf(const KernelCall& call) {
  const Attributes& attributes = *call.attributes;
  const auto or_absent = [](auto batches, size_t i) { return i < batches.size() ? batches[i] : AbsentBatch(); };
  return {.step = static_cast<algorithms::ElementStep>(attributes.At<int>("step")),
          .options = {static_cast<algorithms::Extreme>(attributes.At<int>("extreme")), attributes.At<double>("rtol"),
                      attributes.At<double>("atol")},
          .a = or_absent(call.operands, 1),
          .b = or_absent(call.operands, 2),
          .c = or_absent(call.operands, 3),
          .x = call.results[0],
          .info = or_absent(call.results, 1)};
}

int64_t Stages::scratch_bytes() const {
  int64_t most = 0;
  for (const Stage& stage : stages_) most = std::max(most, stage.kernel->scratch_bytes(stage.Call()));
  return memory_.used_bytes() + most;
}

absl::Status Stages::Run(DeviceStream& stream) const {
  // Stages on items of this many elements are each worth a look at the caller, and a turn for others.
  constexpr int64_t kLargeItem = 1 << 22;
  const bool is_large = call_.operands[0].rows * call_.operands[0].cols >= kLargeItem;
  for (const Stage& stage : stages_) {
    if (is_large && &stage != &stages_.front()) {
      LINALG_RETURN_IF_ERROR(stream.Wait());
      if (call_.check_stop != nullptr) LINALG_RETURN_IF_ERROR((*call_.check_stop)());
      LINALG_RETURN_IF_ERROR(stream.tenant.give_way());
    }
    KernelCall call = stage.Call();
    call.scratch = call_.scratch + memory_.used_bytes();
    call.check_stop = call_.check_stop;
    LINALG_RETURN_IF_ERROR(stage.kernel->run(stream, call));
  }
  return absl::OkStatus();
}

void Compose(KernelTable& table, std::string_view operation, void (*compose)(const KernelCall&, Stages&)) {
  const auto stages_of = [&table, compose](const KernelCall& call) {
    Stages stages(table, call);
    compose(call, stages);
    return stages;
  };
  const Operation& row = OperationNamed(operation);
  for (const DType dtype : row.dtypes) {
    table[{row.name, dtype}] = {
        .run = [stages_of](DeviceStream& stream, const KernelCall& call) { return stages_of(call).Run(stream); },
        .scratch_bytes = [stages_of](const KernelCall& call) { return stages_of(call).scratch_bytes(); }};
  }
}

}  // namespace linalg
