// The passes that take work out of a bound plan, whatever device it will run on.
#include <algorithm>
#include <map>
#include <numeric>

#include "core/engine/plan/plan.h"
#include "core/graph/fold_view.h"

namespace linalg {

Dataflow DataflowOf(const Plan& plan) {
  Dataflow dataflow{.buffer_count = plan.buffers.size()};
  dataflow.outputs.reserve(plan.outputs.size());
  for (const PlannedStep& step : plan.steps) {
    Dataflow::Step& uses = dataflow.steps.emplace_back();
    for (size_t i = 0; i < step.operand_buffers.size(); ++i) {
      if (step.fused || step.binding.operands[i]) uses.reads.push_back(step.operand_buffers[i]);
    }
    for (const Value& result : step.results) uses.writes.push_back(result.buffer_index);
    uses.can_fail = step.binding.index_rule || step.binding.triangle_check;
  }
  for (const PlannedOutput& output : plan.outputs) dataflow.outputs.push_back(output.value.buffer_index);
  return dataflow;
}

void FoldViews(Plan& plan) {
  std::map<size_t, Value> sources;  // By the buffer that is their copy.
  for (PlannedStep& step : plan.steps) {
    for (size_t i = 0; i < step.operand_buffers.size(); ++i) {
      std::optional<BoundOperand>& operand = step.binding.operands[i];
      size_t& buffer = step.operand_buffers[i];
      while (operand && sources.contains(buffer)) {
        const Value& source = sources[buffer];
        std::optional<View> folded = FoldView(operand->view, source.view);
        if (!folded) break;
        operand->view = *std::move(folded);
        buffer = source.buffer_index;
      }
    }
    if (step.copies_for_views) {
      sources[step.results[0].buffer_index] = {step.operand_buffers[0], step.binding.operands[0]->view};
    }
  }
}

void DropDeadSteps(Plan& plan) {
  const std::vector<bool> needed = NeededSteps(DataflowOf(plan));
  size_t count = 0;
  for (size_t i = 0; i < needed.size(); ++i) {
    if (needed[i] && count++ < i) plan.steps[count - 1] = std::move(plan.steps[i]);
  }
  plan.steps.resize(count);
}

bool UpdateInPlace(Plan& plan) {
  if (std::ranges::none_of(plan.steps, [](const PlannedStep& step) { return step.operation->updates; })) return false;
  const std::vector<std::optional<Lifetime>> lifetimes = Lifetimes(DataflowOf(plan));
  std::vector<size_t> renamed(plan.buffers.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    PlannedStep& step = plan.steps[i];
    const size_t old = step.operand_buffers[0];
    const auto is_whole = [&](const View& view) {
      return plan.buffers[old].bytes == view.bytes() && view.IsDense(Layout::kRowMajor);
    };
    const bool is_free = step.operation->updates && lifetimes[old]->last == i && plan.buffers[old].is_computed() &&
                         is_whole(step.binding.operands[0]->view) && std::ranges::count(step.operand_buffers, old) == 1;
    for (size_t& buffer : step.operand_buffers) buffer = renamed[buffer];
    if (!is_free) continue;
    Value& result = step.results[0];
    plan.buffers[renamed[old]] = plan.buffers[result.buffer_index];
    result.buffer_index = renamed[result.buffer_index] = renamed[old];
  }
  for (PlannedOutput& output : plan.outputs) output.value.buffer_index = renamed[output.value.buffer_index];
  return true;
}

}  // namespace linalg
