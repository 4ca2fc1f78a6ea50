#include "core/engine/fusion/groupings.h"

#include <algorithm>

#include "core/graph/key_writer.h"

namespace linalg {
namespace {

// Steps with fewer elements than this are not worth a look.
constexpr int64_t kFewestElements = 1024;
// About what a grouping holds for each step.
constexpr size_t kStepBytes = 2048;

// All of a plan that its grouping depends on.
std::string KeyOf(const Plan& plan, const Fuser& fuser, const std::string& caller) {
  KeyWriter key;
  key.Add(&fuser, caller, plan.steps.size());
  for (const PlannedStep& step : plan.steps) {
    key.Add(step.operation, step.binding.attributes, static_cast<uint8_t>(step.operand_buffers.size()));
    for (size_t i = 0; i < step.operand_buffers.size(); ++i) {
      key.Add(step.binding.operands[i].has_value());
      if (step.binding.operands[i]) key.Add(step.operand_buffers[i], step.binding.operands[i]->view);
    }
    for (const Value& result : step.results) key.Add(result.buffer_index, result.view);
  }
  for (const PlannedOutput& output : plan.outputs) key.Add(output.value.buffer_index);
  return std::move(key.text());
}

bool HasSolver(const Grouping& grouping) {
  return std::ranges::any_of(grouping,
                             [](const auto& step) { return step.index() == 1 && std::get<1>(step)->has_solver; });
}

}  // namespace

std::shared_ptr<const Groupings::Entry> Groupings::Find(const Plan& plan, Fuser& fuser, const std::string& caller,
                                                        bool is_repeatable) {
  const auto is_large = [](const PlannedStep& step) { return step.results[0].view.count() >= kFewestElements; };
  if (plan.steps.size() < 2 || std::ranges::none_of(plan.steps, is_large)) return nullptr;
  std::string key = KeyOf(plan, fuser, caller);
  std::shared_ptr<const Entry> entry = FindOrGroup(key + 'y', plan, fuser, /*with_solvers=*/true);
  if (entry->is_doubted && !is_repeatable && HasSolver(entry->grouping)) {
    entry = FindOrGroup(std::move(key) + 'n', plan, fuser, /*with_solvers=*/false);
  }
  return entry->grouping.empty() ? nullptr : entry;
}

std::shared_ptr<const Groupings::Entry> Groupings::FindOrGroup(std::string key, const Plan& plan, Fuser& fuser,
                                                               bool with_solvers) {
  if (std::shared_ptr<const Entry> known = recent_.Find(key)) return known;
  const auto entry = std::make_shared<Entry>();
  entry->grouping = GroupSteps(plan, fuser, with_solvers);
  recent_.Add(std::move(key), entry, plan.steps.size() * kStepBytes);
  return entry;
}

absl::StatusOr<bool> Groupings::Prepare(const Grouping& grouping, const Caller& caller, bool waits) {
  using State = FusedKernel::State;
  for (std::chrono::milliseconds patience{0};; patience = std::chrono::milliseconds(5)) {
    bool is_ready = true;
    for (const auto& step : grouping) {
      if (step.index() == 0) continue;
      const State state = std::get<1>(step)->kernel->Prepare(caller.name, is_ready ? patience : patience.zero());
      if (state == State::kFailed) return false;
      is_ready &= state == State::kReady;
    }
    if (is_ready || !waits) return is_ready;
    LINALG_RETURN_IF_ERROR(caller.CheckStop());
  }
}

}  // namespace linalg
