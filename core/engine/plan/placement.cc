#include "core/engine/plan/placement.h"

#include <algorithm>

namespace linalg {
namespace {

DeviceSchedule ByRuns(const Plan& plan, const Resources& resources, absl::FunctionRef<Device(const Work&)> choose) {
  return ScheduleByRuns(plan, resources.gpu->backend().kernels(), resources.cpu->backend().info().streams, choose);
}

// From worst to best.
enum class Fit { kNever, kAfterARelease, kNow };

Fit FitOf(const absl::StatusOr<Placement>& placement, const Resources& resources, const Caller& caller) {
  if (!placement.ok() || !CheckFits(*placement, resources, caller).ok()) return Fit::kNever;
  for (const Device device : kDevices) {
    const int64_t kept_bytes = placement->memory.on[device].kept_bytes;
    if (kept_bytes == 0) continue;
    const BudgetUsage resident = resources.on(device).resident().usage();
    if (resident.used_bytes + kept_bytes > resident.capacity_bytes) return Fit::kAfterARelease;
  }
  return Fit::kNow;
}

}  // namespace

DeviceSchedule Schedule(const Plan& plan, std::optional<Device> asked, const Resources& resources, CostModel& costs) {
  if (asked || !resources.gpu) return ScheduleOn(plan, asked.value_or(Device::kCpu));
  return ByRuns(plan, resources, [&](const Work& work) { return costs.Choose(work); });
}

absl::StatusOr<Placement> PlaceBy(DeviceSchedule schedule, const Plan& plan, const Resources& resources) {
  Placement placement{std::move(schedule)};
  std::vector<int64_t> scratch_bytes;
  for (const StepRun& run : placement.schedule.runs) {
    LINALG_RETURN_IF_ERROR(resources.CheckExists(run.device));
    DeviceResources& where = resources.on(run.device);
    const int64_t scratch_limit = where.working(CallSize::kLarge).capacity() / 8;
    const bool is_contended = where.time().is_contended();
    for (size_t i = run.begin; i < run.end; ++i) {
      LINALG_ASSIGN_OR_RETURN(TiledStep tiled,
                              TiledStep::Create(plan.steps[i], where.backend(), scratch_limit, is_contended));
      scratch_bytes.push_back(tiled.scratch_bytes());
      placement.steps.push_back(std::move(tiled));
    }
  }
  placement.memory = AssignMemory(plan, placement.schedule, scratch_bytes);

  Effort effort = EffortOf(plan.steps);
  for (const PlannedOutput& output : plan.outputs)
    effort.touched_bytes += output.target ? output.value.view.bytes() : 0;
  const int64_t working_bytes = std::max(placement.memory.on.cpu.working_bytes, placement.memory.on.gpu.working_bytes);
  placement.size =
      resources.SizeOf(std::max<double>(effort.touched_bytes, working_bytes), effort.flops + effort.spare_flops);
  return placement;
}

absl::StatusOr<Placement> PlaceWhereItFits(DeviceSchedule preferred, const Plan& plan, const Resources& resources,
                                           const Caller& caller) {
  absl::StatusOr<Placement> best = PlaceBy(std::move(preferred), plan, resources);
  for (const Device device : {Device::kGpu, Device::kCpu}) {
    const Fit fit = resources.gpu ? FitOf(best, resources, caller) : Fit::kNow;
    if (fit == Fit::kNow) break;
    absl::StatusOr<Placement> other =
        PlaceBy(device == Device::kGpu ? ByRuns(plan, resources, [](const Work&) { return Device::kGpu; })
                                       : ScheduleOn(plan, Device::kCpu),
                plan, resources);
    if (FitOf(other, resources, caller) > fit) best = std::move(other);
  }
  return best;
}

bool FitsNow(const absl::StatusOr<Placement>& placement, const Resources& resources, const Caller& caller) {
  return FitOf(placement, resources, caller) == Fit::kNow;
}

absl::Status CheckFits(const Placement& placement, const Resources& resources, const Caller& caller) {
  for (const Device device : {Device::kGpu, Device::kCpu}) {
    if (device == Device::kGpu && !placement.schedule.uses_gpu()) continue;
    const DeviceMemory& memory = placement.memory.on[device];
    LINALG_RETURN_IF_ERROR(resources.on(device).resident().CheckCapacity(memory.kept_bytes, {}));
    LINALG_RETURN_IF_ERROR(resources.on(device).working(placement.size).CheckCapacity(memory.working_bytes, caller));
  }
  return absl::OkStatus();
}

}  // namespace linalg
