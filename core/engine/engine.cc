#include "core/engine/engine.h"

#include <algorithm>

#include "core/engine/plan/planner.h"
#include "core/engine/plan/tensor_source.h"
#include "core/engine/run/execution.h"
#include "core/engine/store/transfer.h"
#include "core/ops/registry.h"

namespace linalg {
namespace {

std::unique_ptr<DeviceResources> ResourcesOf(Device device, std::unique_ptr<Backend> backend,
                                             const EngineOptions& options) {
  if (!backend) return nullptr;
  const int64_t bytes = device == Device::kCpu ? options.host_memory_bytes : backend->info().device_memory_bytes;
  return std::make_unique<DeviceResources>(device, std::move(backend), bytes, options.max_queued);
}

bool IsKept(const Output& output) { return std::holds_alternative<KeepOutput>(output.destination); }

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
                 effort.spare_flops > 0 ? ", counting any max_iterations in full and each element read as one" : "");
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
  outcome.outputs.reserve(plan.outputs.size());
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

// A remembered reply must not pin working memory, so its tensors move into memory that is charged as resident.
struct ReplayMemory {
  explicit ReplayMemory(const Plan& plan) {
    for (const PlannedOutput& output : plan.outputs) {
      if (std::holds_alternative<ReturnOutput>(output.request.destination)) bytes += Padded(output.value.view.bytes());
      if (!IsKept(output.request)) charge += ResidentCharge(0);  // A kept output's own charge covers its description.
    }
    charge += bytes;
  }

  absl::StatusOr<Buffer> Allocate(const Resources& resources, const Caller& caller) const {
    LINALG_ASSIGN_OR_RETURN(Quota quota, resources.quotas.Reserve(caller, Device::kCpu, charge, /*temporary=*/false));
    LINALG_ASSIGN_OR_RETURN(Reservation memory, resources.ReserveResident(Device::kCpu, charge));
    LINALG_ASSIGN_OR_RETURN(const Buffer buffer, AllocateHost(bytes));
    return memory.Cover(buffer, charge).Holding(std::make_shared<Quota>(std::move(quota)));
  }

  static void MoveInto(const Buffer& memory, std::vector<OutputTensor>& outputs) {
    int64_t used = 0;
    for (OutputTensor& output : outputs) {
      std::copy_n(output.data.data(), output.data.size(), memory.data() + used);
      output.data = memory.Slice(used, output.data.size());
      used += Padded(output.data.size());
    }
  }

  int64_t bytes = 0;
  int64_t charge = 0;
};

// By output; empty for one that is not kept.
absl::StatusOr<std::vector<Quota>> ReserveQuotas(const Plan& plan, const Placement& placement, Quotas& quotas,
                                                 const Caller& caller) {
  std::vector<Quota> reserved(plan.outputs.size());
  for (size_t i = 0; i < plan.outputs.size(); ++i) {
    const PlannedOutput& output = plan.outputs[i];
    const auto* keep = std::get_if<KeepOutput>(&output.request.destination);
    if (keep == nullptr) continue;
    LINALG_ASSIGN_OR_RETURN(reserved[i], quotas.Reserve(caller, placement.schedule.homes[output.value.buffer_index],
                                                        ResidentCharge(output.value.view.bytes()), keep->temporary));
  }
  return reserved;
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
  auto engine = std::make_unique<Engine>(std::move(cpu), std::move(gpu), options);
  LINALG_RETURN_IF_ERROR(engine->resources_.cpu->CreateStreams());
  if (engine->resources_.gpu) LINALG_RETURN_IF_ERROR(engine->resources_.gpu->CreateStreams());
  return engine;
}

Engine::Engine(std::unique_ptr<Backend> cpu, std::unique_ptr<Backend> gpu, const EngineOptions& options)
    : options_(options),
      resources_(ResourcesOf(Device::kCpu, std::move(cpu), options), ResourcesOf(Device::kGpu, std::move(gpu), options),
                 options.resident_quota_bytes),
      plan_caches_(std::make_unique<PlanCaches>()),
      store_(options.store) {}

Engine::~Engine() = default;

absl::StatusOr<Outcome> Engine::Run(const Caller& caller, const Program& program) {
  // Clients release tensors this way, so it is as frequent as any work.
  if (program.inputs.empty() && program.all_steps().empty() && program.outputs.empty() && program.release.size() == 1 &&
      !program.dry_run) {
    LINALG_RETURN_IF_ERROR(WithContext(store_.Release(caller.name, program.release[0]), "release"));
    return Outcome();
  }
  const bool creates_handles = !program.dry_run && std::any_of(program.outputs.begin(), program.outputs.end(), IsKept);
  return replays_.Once(caller, creates_handles ? program.request_id : "", program,
                       [&](const std::shared_ptr<const void>& record) { return RunAfresh(caller, program, record); });
}

absl::StatusOr<Outcome> Engine::RunAfresh(const Caller& caller, const Program& program,
                                          const std::shared_ptr<const void>& record) {
  const auto analyze = [&](const PatternSpec& spec) {
    return AnalyzerFor(caller).Analyze(spec, program.device, /*temporary=*/true);
  };
  const auto check = [&](const Plan& plan, const Effort& effort) {
    return program.dry_run ? absl::OkStatus() : CheckLimits(plan, effort, options_);
  };
  Planner planner(program, caller,
                  {resources_, options_.limits, store_, costs_, *plan_caches_, std::ref(analyze), std::ref(check)});
  LINALG_RETURN_IF_ERROR(planner.MakePlan());
  absl::StatusOr<Outcome> outcome = RunPlanned(caller, program, planner, record);
  if (planner.MustRunUnfused(outcome.status())) {
    LINALG_RETURN_IF_ERROR(planner.MakeUnfusedPlan());
    return RunPlanned(caller, program, planner, record);
  }
  if (outcome.ok()) std::move(planner).Remember();
  return outcome;
}

absl::StatusOr<Outcome> Engine::RunPlanned(const Caller& caller, const Program& program, const Planner& planner,
                                           const std::shared_ptr<const void>& record) {
  const Plan& plan = planner.plan();
  const Placement& placement = planner.placement();
  Outcome outcome = Estimate(plan, planner.effort(), placement);
  if (program.dry_run) outcome.groups = planner.groups();
  if (record) outcome.cost.resident_bytes += ReplayMemory(plan).charge;
  if (program.dry_run) return SplitOffInfos(std::move(outcome), program);

  LINALG_RETURN_IF_ERROR(CheckFits(placement, resources_, caller));
  LINALG_ASSIGN_OR_RETURN(std::vector<Quota> quotas, ReserveQuotas(plan, placement, resources_.quotas, caller));
  LINALG_ASSIGN_OR_RETURN(const Buffer replay, record ? ReplayMemory(plan).Allocate(resources_, caller) : Buffer());
  LINALG_ASSIGN_OR_RETURN(KeptTensors kept,
                          Execute(plan, placement, program.device.has_value(), resources_, caller, costs_, outcome));

  // Nothing below can fail.
  if (record) ReplayMemory::MoveInto(replay, outcome.outputs);
  outcome.is_small = placement.size == CallSize::kSmall;
  for (size_t i = 0; i < plan.outputs.size(); ++i) {
    OutputTensor& tensor = outcome.outputs[i];
    const auto& destination = plan.outputs[i].request.destination;
    if (const auto* keep = std::get_if<KeepOutput>(&destination)) {
      kept[i]->quota = std::move(quotas[i]);
      kept[i]->temporary = keep->temporary;
      tensor.handle = store_.Add(caller.name, std::move(kept[i]), keep->idle_expiry, record);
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
    LINALG_ASSIGN_OR_RETURN(const auto tensor, AllocateResident(view, spec.device, spec.temporary, resources_, caller));
    return Outcome{.outputs = {{.view = view, .handle = store_.Add(caller.name, tensor, spec.idle_expiry, record)}},
                   .device = tensor->device};
  };
  return replays_.Once(caller, spec.request_id, spec, allocate);
}

absl::StatusOr<Outcome> Engine::AnalyzePattern(const Caller& caller, const AnalyzeSpec& spec) {
  LINALG_RETURN_IF_ERROR(CheckIdleExpiry(spec.idle_expiry));
  const auto analyze = [&](const std::shared_ptr<const void>& record) -> absl::StatusOr<Outcome> {
    const Clock::time_point start = Clock::now();
    LINALG_ASSIGN_OR_RETURN(const auto tensor, AnalyzerFor(caller).Analyze(spec.pattern, spec.device, spec.temporary));
    LINALG_RETURN_IF_ERROR(caller.CheckStop());
    Outcome outcome{.device = tensor->device, .timing = {.compute = Clock::now() - start}, .pattern = tensor->pattern};
    outcome.outputs.push_back(
        {.view = tensor->view, .handle = store_.Add(caller.name, tensor, spec.idle_expiry, record)});
    return outcome;
  };
  return replays_.Once(caller, spec.request_id, spec, analyze);
}

absl::StatusOr<Outcome> Engine::ConvertSparse(const Caller& caller, const ConvertSpec& spec) {
  const auto convert = [&](const std::shared_ptr<const void>& record) -> absl::StatusOr<Outcome> {
    LINALG_ASSIGN_OR_RETURN(auto analysis, InContext(AnalysisOf(caller, spec.pattern), "a.pattern"));
    const PatternInfo pattern = *analysis->pattern;
    LINALG_ASSIGN_OR_RETURN(PatternSpec converted, AnalyzerFor(caller).Convert(*analysis, spec.target));
    analysis.reset();
    LINALG_ASSIGN_OR_RETURN(Outcome outcome, RunAfresh(caller, ConversionProgram(spec, std::move(converted)), record));
    outcome.pattern = pattern;
    return outcome;
  };
  return replays_.Once(caller, IsKept(spec.output) ? spec.settings.request_id : "", spec, convert);
}

absl::StatusOr<std::shared_ptr<ResidentTensor>> Engine::AnalysisOf(const Caller& caller, const PatternSource& source) {
  if (const auto* described = std::get_if<PatternSpec>(&source)) {
    return AnalyzerFor(caller).Analyze(*described, Device::kCpu, /*temporary=*/true);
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
