#include "core/engine/placement.h"

#include <algorithm>

namespace linalg {
namespace {

// Round figures for a server core and a data-centre GPU. Only their ratios matter.
struct Rates {
  double flops_per_second;
  double bytes_per_second;
  double seconds_per_step;
};
constexpr Rates kCpuCore{1e10, 5e9, 0};
constexpr Rates kGpu{1e13, 1e12, 1e-5};
constexpr double kTransferBytesPerSecond = 3e10;
constexpr double kSecondsPerTransfer = 1e-5;

double EstimateSeconds(const Plan& plan, Device device, const Resources& resources) {
  const auto transfer = [](int64_t bytes) { return kSecondsPerTransfer + bytes / kTransferBytesPerSecond; };
  double seconds = 0;
  for (const Slot& slot : plan.slots) {
    if (!slot.is_computed() && (slot.resident ? slot.resident->device : Device::kCpu) != device) {
      seconds += transfer(slot.bytes);
    }
  }
  for (const PlannedOutput& output : plan.outputs) {
    if ((output.target ? output.target->device : Device::kCpu) != device) {
      seconds += transfer(output.value.view.bytes());
    }
  }
  const Rates& rates = device == Device::kGpu ? kGpu : kCpuCore;
  // Streams share the cores, so only long work can count on more than one.
  constexpr double kLongWorkSeconds = 0.01;
  double work = plan.flops / rates.flops_per_second + plan.touched_bytes / rates.bytes_per_second;
  if (device == Device::kCpu && work > kLongWorkSeconds) {
    work = std::max(kLongWorkSeconds, work / resources.cpu->backend().info().lanes);
  }
  return seconds + work + rates.seconds_per_step * plan.steps.size();
}

absl::StatusOr<Placement> PlaceOn(const Plan& plan, Device device, const Resources& resources) {
  LINALG_RETURN_IF_ERROR(resources.CheckExists(device));
  DeviceResources& where = resources.on(device);
  Placement placement{.device = device};
  const int64_t scratch_limit = where.working(CallSize::kLarge).capacity() / 8;
  for (const PlannedStep& step : plan.steps) {
    LINALG_ASSIGN_OR_RETURN(TiledStep tiled, TiledStep::Create(step, where.backend(), scratch_limit));
    placement.scratch_bytes = std::max(placement.scratch_bytes, tiled.scratch_bytes());
    placement.steps.push_back(std::move(tiled));
  }

  int64_t working_bytes = placement.scratch_bytes;
  int64_t staging_bytes = plan.returned_bytes;
  for (const Slot& slot : plan.slots) {
    if (slot.kept) {
      placement.kept_bytes += ResidentCharge(slot.bytes);
    } else if (!slot.resident || slot.resident->device != device) {
      working_bytes += slot.bytes;
    }
    if (slot.inline_data != nullptr) staging_bytes += slot.bytes;
  }
  placement.host_bytes = device == Device::kGpu ? staging_bytes : working_bytes;
  placement.device_bytes = device == Device::kGpu ? working_bytes : 0;
  for (const PlannedOutput& output : plan.outputs) placement.host_bytes += output.doubles_bytes;
  placement.size = resources.SizeOf(
      std::max<double>({plan.touched_bytes, 1.0 * placement.host_bytes, 1.0 * placement.device_bytes}), plan.flops);
  return placement;
}

// From worst to best.
enum class Fit { kNever, kAfterARelease, kNow };

Fit FitOf(const absl::StatusOr<Placement>& placement, const Resources& resources) {
  if (!placement.ok() || !CheckFits(*placement, resources).ok()) return Fit::kNever;
  if (placement->kept_bytes == 0) return Fit::kNow;
  const BudgetUsage resident = resources.on(placement->device).resident().usage();
  return resident.used_bytes + placement->kept_bytes <= resident.capacity_bytes ? Fit::kNow : Fit::kAfterARelease;
}

}  // namespace

absl::StatusOr<Placement> Place(const Plan& plan, std::optional<Device> asked, const Resources& resources) {
  if (asked || !resources.gpu) return PlaceOn(plan, asked.value_or(Device::kCpu), resources);
  const bool prefers_gpu =
      std::any_of(plan.slots.begin(), plan.slots.end(), [](const Slot& slot) { return slot.kept; }) ||
      EstimateSeconds(plan, Device::kGpu, resources) < EstimateSeconds(plan, Device::kCpu, resources);
  absl::StatusOr<Placement> preferred = PlaceOn(plan, prefers_gpu ? Device::kGpu : Device::kCpu, resources);
  const Fit fit = FitOf(preferred, resources);
  if (fit == Fit::kNow) return preferred;
  absl::StatusOr<Placement> other = PlaceOn(plan, prefers_gpu ? Device::kCpu : Device::kGpu, resources);
  return FitOf(other, resources) > fit ? other : preferred;
}

absl::Status CheckFits(const Placement& placement, const Resources& resources) {
  DeviceResources& where = resources.on(placement.device);
  LINALG_RETURN_IF_ERROR(where.resident().CheckCapacity(placement.kept_bytes));
  LINALG_RETURN_IF_ERROR(where.working(placement.size).CheckCapacity(placement.device_bytes));
  return resources.cpu->working(placement.size).CheckCapacity(placement.host_bytes);
}

}  // namespace linalg
