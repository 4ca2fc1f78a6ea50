#include "core/engine/engine.h"

#include <algorithm>

#include "core/engine/plan/bind.h"
#include "core/engine/plan/effort.h"
#include "core/engine/plan/simplify.h"
#include "core/engine/plan/tensor_source.h"
#include "core/engine/run/execution.h"
#include "core/engine/store/transfer.h"
#include "core/ops/registry.h"

namespace linalg {
namespace {

absl::Status CheckLimits(const Plan& plan, const Effort& effort, const EngineOptions& options) {
  if (plan.reply_bytes > options.max_reply_bytes) {
    return Error(Reason::kOutputTooLarge,
                 "a reply may carry {} of tensors (--max-message), but this would carry {}; split the batch, or keep "
                 "the result and Download it",
                 FormatBytes(options.max_reply_bytes), FormatBytes(plan.reply_bytes));
  }
  if (effort.flops + effort.spare_flops > options.max_flops) {
    return Error(Reason::kTooLarge, "a call may take {:.3g} flops (--max-flops), but this takes {:.3g}{}",
                 options.max_flops, effort.flops + effort.spare_flops,
                 effort.spare_flops > 0 ? " if it uses all of max_iterations" : "");
  }
  return absl::OkStatus();
}

// An outcome with shapes and costs but no results.
Outcome Estimate(const Plan& plan, const Effort& effort, const Placement& placement) {
  const auto& [host, gpu] = placement.memory.on;
  Outcome outcome{.device = placement.schedule.uses_gpu() ? Device::kGpu : Device::kCpu,
                  .cost = {.flops = effort.flops,
                           .working_bytes = host.working_bytes + gpu.working_bytes,
                           .resident_bytes = host.kept_bytes + gpu.kept_bytes,
                           .reply_bytes = plan.reply_bytes}};
  for (const PlannedOutput& output : plan.outputs) {
    OutputTensor& tensor = outcome.outputs.emplace_back(OutputTensor{output.request.ref, output.value.view});
    const auto* write = std::get_if<WriteOutput>(&output.request.destination);
    tensor.view.offset = write != nullptr ? write->offset : 0;
  }
  return outcome;
}

// The plan's outputs are the program's own, then the infos.
Outcome SplitOffInfos(Outcome outcome, const Program& program) {
  const auto first_info = outcome.outputs.begin() + std::ssize(program.outputs);
  outcome.infos.assign(std::make_move_iterator(first_info), std::make_move_iterator(outcome.outputs.end()));
  outcome.outputs.erase(first_info, outcome.outputs.end());
  return outcome;
}

int64_t Padded(int64_t bytes) { return (bytes + kHostAlignment - 1) / kHostAlignment * kHostAlignment; }

// A remembered reply must not pin working memory, so it moves into `memory`, which is charged as resident.
void MoveToReplayMemory(std::vector<Buffer>& returned, const Buffer& memory) {
  int64_t used = 0;
  for (Buffer& buffer : returned) {
    std::copy_n(buffer.data(), buffer.size(), memory.data() + used);
    buffer = memory.Slice(used, buffer.size());
    used += Padded(buffer.size());
  }
}

// Of the results that a reply carries.
int64_t ReplayBytes(const Plan& plan) {
  int64_t bytes = 0;
  for (const PlannedOutput& output : plan.outputs) {
    if (std::holds_alternative<ReturnOutput>(output.request.destination)) bytes += Padded(output.value.view.bytes());
  }
  return bytes;
}

// A kept output's own charge covers its description.
int64_t ReplayCharge(const Plan& plan) {
  const auto described = std::count_if(plan.outputs.begin(), plan.outputs.end(), [](const PlannedOutput& output) {
    return !std::holds_alternative<KeepOutput>(output.request.destination);
  });
  return ReplayBytes(plan) + described * ResidentCharge(0);
}

absl::StatusOr<Buffer> AllocateForReplay(const Plan& plan, const Resources& resources, Reservation& quota) {
  const int64_t charge = ReplayCharge(plan);
  LINALG_ASSIGN_OR_RETURN(Reservation memory, resources.cpu->resident().ReserveNow(charge, Reason::kResidentFull));
  LINALG_ASSIGN_OR_RETURN(const Buffer buffer, AllocateHost(ReplayBytes(plan)));
  return quota.Cover(memory.Cover(buffer, charge), charge);
}

// The converted arrays pass through a program with the values, so that all are kept, limited and replayed as one.
Program ConversionProgram(const ConvertSpec& spec, PatternSpec converted) {
  Program program = spec.settings;
  const auto give = [&](std::string ref) { program.outputs.emplace_back(spec.output).ref = std::move(ref); };
  const auto pass = [&](std::string_view name, const TensorSpec& array) -> absl::StatusOr<bool> {
    give(program.inputs.emplace_back(Input{std::string(name), array}).name);
    return true;
  };
  converted.Map<bool>(pass).IgnoreError();
  if (spec.values) {
    Step& step = program.steps.emplace_back(Step{.name = "repack", .operation = &OperationNamed("sparse_repack")});
    step.operands = {spec.values, std::nullopt, std::nullopt};
    SetOperand(step, "a.pattern", spec.pattern);
    SetOperand(step, "onto", std::move(converted));
    give("repack.values");
  }
  return program;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(std::unique_ptr<Backend> cpu, std::unique_ptr<Backend> gpu,
                                                       const EngineOptions& options) {
  Resources resources;
  LINALG_ASSIGN_OR_RETURN(resources.cpu, DeviceResources::Create(Device::kCpu, std::move(cpu),
                                                                 options.host_memory_bytes, options.max_queued));
  if (gpu) {
    const int64_t memory_bytes = gpu->info().device_memory_bytes;
    LINALG_ASSIGN_OR_RETURN(resources.gpu,
                            DeviceResources::Create(Device::kGpu, std::move(gpu), memory_bytes, options.max_queued));
  }
  return std::make_unique<Engine>(std::move(resources), options);
}

Engine::Engine(Resources resources, const EngineOptions& options)
    : options_(options),
      resources_(std::move(resources)),
      quotas_(options.resident_quota_bytes),
      store_(options.store) {}

absl::StatusOr<Outcome> Engine::Run(const Caller& caller, const Program& program) {
  const bool creates_handles =
      !program.dry_run && std::any_of(program.outputs.begin(), program.outputs.end(), [](const Output& output) {
        return std::holds_alternative<KeepOutput>(output.destination);
      });
  if (!creates_handles || program.request_id.empty()) return RunAfresh(caller, program, nullptr);
  return replays_.Once(caller, program.request_id, Fingerprint::Of(program),
                       [&](const std::shared_ptr<const void>& record) { return RunAfresh(caller, program, record); });
}

absl::StatusOr<Outcome> Engine::RunAfresh(const Caller& caller, const Program& program,
                                          const std::shared_ptr<const void>& record) {
  const auto analyze = [&](const PatternSpec& spec) { return AnalyzerFor(caller).Analyze(spec, program.device); };
  LINALG_ASSIGN_OR_RETURN(Plan plan, BindProgram(program, options_.limits, caller.name, store_, std::ref(analyze)));
  FoldViews(plan);
  DropDeadSteps(plan);
  const Effort effort = EffortOf(plan.steps);
  if (!program.dry_run) LINALG_RETURN_IF_ERROR(CheckLimits(plan, effort, options_));
  LINALG_ASSIGN_OR_RETURN(const Placement placement, Place(plan, program.device, resources_, costs_));
  Outcome outcome = Estimate(plan, effort, placement);
  if (record) outcome.cost.resident_bytes += ReplayCharge(plan);
  if (program.dry_run) return SplitOffInfos(std::move(outcome), program);

  LINALG_RETURN_IF_ERROR(CheckFits(placement, resources_));
  LINALG_ASSIGN_OR_RETURN(Reservation quota, quotas_.Reserve(caller.name, outcome.cost.resident_bytes));
  LINALG_ASSIGN_OR_RETURN(const Buffer replay, record ? AllocateForReplay(plan, resources_, quota) : Buffer());
  LINALG_ASSIGN_OR_RETURN(Executed executed, Execute(plan, placement, resources_, caller, costs_));

  // Nothing below can fail.
  if (record) MoveToReplayMemory(executed.returned, replay);
  outcome.timing = executed.timing;
  outcome.is_small = placement.size == CallSize::kSmall;
  for (size_t i = 0; i < plan.outputs.size(); ++i) {
    OutputTensor& tensor = outcome.outputs[i];
    tensor.data = std::move(executed.returned[i]);
    const auto& destination = plan.outputs[i].request.destination;
    if (const auto* keep = std::get_if<KeepOutput>(&destination)) {
      executed.kept[i]->quota = quota.Split(ResidentCharge(tensor.view.bytes()));
      tensor.handle = store_.Add(caller.name, std::move(executed.kept[i]), keep->idle_expiry, record);
    } else if (const auto* write = std::get_if<WriteOutput>(&destination)) {
      tensor.handle = write->handle;
    }
  }
  // Another call may have released one of them meanwhile.
  for (const std::string& handle : program.release) store_.Release(caller.name, handle).IgnoreError();
  return SplitOffInfos(std::move(outcome), program);
}

absl::StatusOr<Outcome> Engine::Allocate(const Caller& caller, const AllocateSpec& spec) {
  LINALG_RETURN_IF_ERROR(options_.limits.CheckRank(spec.shape.size()));
  LINALG_RETURN_IF_ERROR(CheckShape(spec.shape));
  LINALG_RETURN_IF_ERROR(CheckIdleExpiry(spec.idle_expiry));
  LINALG_RETURN_IF_ERROR(caller.CheckStop());
  const View view = View::Dense(spec.dtype, spec.shape, spec.layout);
  const auto allocate = [&](const std::shared_ptr<const void>& record) -> absl::StatusOr<Outcome> {
    LINALG_ASSIGN_OR_RETURN(Reservation quota, quotas_.Reserve(caller.name, ResidentCharge(view.bytes())));
    LINALG_ASSIGN_OR_RETURN(std::shared_ptr<ResidentTensor> tensor, AllocateResident(view, spec.device, resources_));
    tensor->quota = std::move(quota);
    Outcome outcome{.device = tensor->device};
    outcome.outputs.push_back({.view = view, .handle = store_.Add(caller.name, tensor, spec.idle_expiry, record)});
    return outcome;
  };
  return replays_.Once(caller, spec.request_id, Fingerprint::Of(spec), allocate);
}

absl::StatusOr<Outcome> Engine::AnalyzePattern(const Caller& caller, const AnalyzeSpec& spec) {
  LINALG_RETURN_IF_ERROR(CheckIdleExpiry(spec.idle_expiry));
  const auto analyze = [&](const std::shared_ptr<const void>& record) -> absl::StatusOr<Outcome> {
    const Clock::time_point start = Clock::now();
    LINALG_ASSIGN_OR_RETURN(const auto tensor, AnalyzerFor(caller).Analyze(spec.pattern, spec.device));
    LINALG_RETURN_IF_ERROR(caller.CheckStop());
    Outcome outcome{.device = tensor->device, .timing = {.compute = Clock::now() - start}, .pattern = tensor->pattern};
    outcome.outputs.push_back(
        {.view = tensor->view, .handle = store_.Add(caller.name, tensor, spec.idle_expiry, record)});
    return outcome;
  };
  return spec.request_id.empty() ? analyze(nullptr)
                                 : replays_.Once(caller, spec.request_id, Fingerprint::Of(spec), analyze);
}

absl::StatusOr<Outcome> Engine::ConvertSparse(const Caller& caller, const ConvertSpec& spec) {
  const auto convert = [&](const std::shared_ptr<const void>& record) -> absl::StatusOr<Outcome> {
    absl::StatusOr<std::shared_ptr<ResidentTensor>> analysis = AnalysisOf(caller, spec.pattern);
    if (!analysis.ok()) return WithContext(analysis.status(), "a.pattern");
    const PatternInfo pattern = *(*analysis)->pattern;
    LINALG_ASSIGN_OR_RETURN(PatternSpec converted, AnalyzerFor(caller).Convert(**analysis, spec.target));
    analysis->reset();
    LINALG_ASSIGN_OR_RETURN(Outcome outcome, RunAfresh(caller, ConversionProgram(spec, std::move(converted)), record));
    outcome.pattern = pattern;
    return outcome;
  };
  const std::string& request_id = spec.settings.request_id;
  if (request_id.empty() || !std::holds_alternative<KeepOutput>(spec.output.destination)) return convert(nullptr);
  return replays_.Once(caller, request_id, Fingerprint::Of(spec), convert);
}

absl::StatusOr<std::shared_ptr<ResidentTensor>> Engine::AnalysisOf(const Caller& caller, const PatternSource& source) {
  if (const auto* described = std::get_if<PatternSpec>(&source)) {
    return AnalyzerFor(caller).Analyze(*described, Device::kCpu);
  }
  const auto& spec = std::get<TensorSpec>(source);
  std::shared_ptr<ResidentTensor> analysis;
  if (const auto* handle = std::get_if<HandleSource>(&spec.source)) {
    LINALG_ASSIGN_OR_RETURN(analysis, store_.Find(caller.name, handle->handle));
  }
  const bool whole = analysis && NamesWhole(spec, analysis->view);
  LINALG_RETURN_IF_ERROR(CheckIsAnalysis(analysis.get(), whole ? analysis->view : View()));
  return analysis;
}

}  // namespace linalg
