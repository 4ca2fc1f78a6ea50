#include "core/engine/plan/prepared_plan.h"

#include "core/graph/key_writer.h"

namespace linalg {

std::optional<PlanArguments> PlanArguments::Of(const Program& program, const ProgramLimits& limits,
                                               const std::string& owner, ResidentStore& store) {
  if (!program.packed || program.dry_run || !program.release.empty()) return std::nullopt;
  PlanArguments arguments;
  KeyWriter key;
  key.Add(program.packed.get(), owner, program.device ? static_cast<int>(*program.device) : -1, program.omit_info,
          program.reply_as_doubles, program.inputs.size());
  for (const Input& input : program.inputs) {
    if (std::holds_alternative<RefSource>(input.tensor.source) || !limits.CheckRank(input.tensor.shape.size()).ok())
      return std::nullopt;
    absl::StatusOr<StoredTensor> stored = FindStored(input.tensor, owner, store, /*dry_run=*/false);
    if (!stored.ok()) return std::nullopt;
    const std::shared_ptr<ResidentTensor>& resident = stored->buffer.resident;
    if (resident && resident->pattern) return std::nullopt;
    key.Add(input.name, stored->view, stored->buffer.bytes, resident ? static_cast<int>(resident->device) : -1);
    arguments.inputs.push_back(std::move(stored->buffer));
  }
  for (const Output& output : program.outputs) {
    key.Add(output.ref, output.layout, output.layout_only_if_matrices, output.destination.index());
    if (const auto* keep = std::get_if<KeepOutput>(&output.destination)) {
      if (!CheckIdleExpiry(keep->idle_expiry).ok()) return std::nullopt;
    } else if (const auto* returned = std::get_if<ReturnOutput>(&output.destination)) {
      key.Add(returned->nonzeros, returned->shared ? returned->shared->size() : -1);
    } else {
      return std::nullopt;
    }
  }
  arguments.key = std::move(key.text());
  return arguments;
}

// Binding gives the program's inputs the first buffers, and its outputs come before the infos.
PreparedPlan::PreparedPlan(const Program& program, Plan plan, const StepRun& run, Effort unfused_effort,
                           std::shared_ptr<const Groupings::Entry> groups)
    : device(run.device),
      work(run.work),
      effort(unfused_effort),
      fusion(std::move(groups)),
      packed_(program.packed),
      plan_(std::move(plan)) {
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    plan_.buffers[i].inline_data = nullptr;
    plan_.buffers[i].resident = nullptr;
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) plan_.outputs[i].request.destination = ReturnOutput();
}

Plan PreparedPlan::For(const Program& program, const PlanArguments& arguments) const {
  Plan plan = plan_;
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    const bool returned = plan.buffers[i].returned;
    plan.buffers[i] = arguments.inputs[i];
    plan.buffers[i].returned = returned;
  }
  for (size_t i = 0; i < program.outputs.size(); ++i)
    plan.outputs[i].request.destination = program.outputs[i].destination;
  return plan;
}

}  // namespace linalg
