#include <algorithm>
#include <functional>
#include <numeric>

#include "core/engine/fusion/grouping.h"
#include "core/engine/plan/plan.h"

namespace linalg {
namespace {

// How many items of `operand` differ, counting those that broadcasting repeats once.
double DistinctItems(const View& operand) {
  double count = 1;
  for (size_t axis = 0; axis + 2 < operand.rank(); ++axis) {
    count *= operand.strides[axis] == 0 ? std::min<int64_t>(operand.shape[axis], 1) : operand.shape[axis];
  }
  return count;
}

// As a double, since an operand broadcast over the batch may have more elements than 64 bits can count.
double LogicalBytes(DType dtype, std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0 * SizeOf(dtype), std::multiplies<>());
}

}  // namespace

Effort EffortOf(std::span<const PlannedStep> steps) {
  Effort effort;
  for (const PlannedStep& step : steps) {
    if (step.fused) {
      effort.flops += step.fused->summary.flops;
      effort.touched_bytes += step.fused->summary.bytes;
      continue;
    }
    const Binding& binding = step.binding;
    for (size_t i = 0; i < binding.operands.size(); ++i) {
      if (!binding.operands[i]) continue;
      const View& view = binding.operands[i]->view;
      // A pattern stays in the caches from one item to the next.
      const bool is_pattern = step.operation->signature.operand(i).type == Parameter::Type::kPattern;
      effort.touched_bytes += LogicalBytes(view.dtype, std::span(view.shape).last(is_pattern ? 2 : view.rank()));
    }
    for (const Value& result : step.results) effort.touched_bytes += result.view.bytes();
    effort.spare_flops += binding.spare_item_flops * ElementCount(binding.batch);
    effort.flops += binding.first_operand_flops * DistinctItems(binding.operands[0]->view) +
                    (binding.item_flops - binding.first_operand_flops) * ElementCount(binding.batch);
  }
  return effort;
}

}  // namespace linalg
