#include "core/engine/plan/placement.h"

#include <algorithm>
#include <cmath>

#include "absl/hash/hash.h"

namespace linalg {
namespace {

// Round figures for a server core and a data-centre GPU, which the cost model corrects.
struct Rates {
  double flops_per_second;
  double bytes_per_second;
  double seconds_per_step;
};
constexpr Rates kCpuCore{2e10, 1e10, 1e-6};
constexpr Rates kGpu{1e13, 1e12, 1.5e-5};
constexpr double kTransferBytesPerSecond = 3e10;
constexpr double kSecondsPerTransfer = 1e-5;

double GuessSeconds(const Plan& plan, Device device, const Resources& resources) {
  const auto transfer = [](int64_t bytes) { return kSecondsPerTransfer + bytes / kTransferBytesPerSecond; };
  double seconds = 0;
  for (const PlannedBuffer& planned : plan.buffers) {
    if (planned.inline_data != nullptr) seconds += planned.bytes / kCpuCore.bytes_per_second;
    if (!planned.is_computed() && (planned.resident ? planned.resident->device : Device::kCpu) != device) {
      seconds += transfer(planned.bytes);
    }
  }
  for (const PlannedOutput& output : plan.outputs) {
    if ((output.target ? output.target->device : Device::kCpu) != device) {
      seconds += transfer(output.value.view.bytes());
    }
  }
  const Rates& rates = device == Device::kGpu ? kGpu : kCpuCore;
  // Threads take a while to start, so short work cannot count on all of them.
  constexpr double kShortWorkSeconds = 5e-4;
  double work = plan.flops / rates.flops_per_second + plan.touched_bytes / rates.bytes_per_second;
  if (device == Device::kCpu && work > kShortWorkSeconds) {
    work = std::max(kShortWorkSeconds, work / resources.cpu->backend().info().streams);
  }
  return seconds + work + rates.seconds_per_step * (plan.steps.size() + 1);
}

// Two to an octave. A power of two is the last of its class, as it is for the kernels.
int SizeClassOf(int64_t size) { return size == 0 ? -1 : static_cast<int>(std::ceil(2 * std::log2(size))); }

size_t KindOf(const Plan& plan) {
  size_t kind = 0;
  const auto mix = [&kind](const auto&... facts) { kind = absl::HashOf(kind, facts...); };
  for (const PlannedStep& step : plan.steps) {
    mix(step.operation, step.binding.dtype, SizeClassOf(ElementCount(step.binding.batch)));
    for (const int64_t size : step.binding.sizes) {
      if (size > 0) mix(SizeClassOf(size));
    }
  }
  for (const PlannedBuffer& planned : plan.buffers) {
    mix(SizeClassOf(planned.bytes), planned.resident && planned.resident->device == Device::kGpu);
  }
  for (const PlannedOutput& output : plan.outputs) mix(output.target && output.target->device == Device::kGpu);
  return kind;
}

// Absent if where the plan should run does not depend on how long it takes.
std::optional<Work> WorkOf(const Plan& plan, const Resources& resources) {
  const auto stays = [](const PlannedBuffer& planned) {
    return planned.kept && planned.bytes > kLargestHostResidentBytes;
  };
  if (std::any_of(plan.buffers.begin(), plan.buffers.end(), stays)) return std::nullopt;
  return Work{KindOf(plan), GuessSeconds(plan, Device::kCpu, resources), GuessSeconds(plan, Device::kGpu, resources)};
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
  for (const PlannedBuffer& planned : plan.buffers) {
    if (planned.kept) {
      placement.kept_bytes += ResidentCharge(planned.bytes);
    } else if (!planned.resident || planned.resident->device != device) {
      working_bytes += planned.bytes;
    }
    if (planned.inline_data != nullptr) staging_bytes += planned.bytes;
  }
  placement.host_bytes = device == Device::kGpu ? staging_bytes : working_bytes;
  placement.device_bytes = device == Device::kGpu ? working_bytes : 0;
  for (const PlannedOutput& output : plan.outputs) placement.host_bytes += output.doubles_bytes;
  placement.size =
      resources.SizeOf(std::max<double>({plan.touched_bytes, 1.0 * placement.host_bytes, 1.0 * placement.device_bytes}),
                       plan.flops + plan.spare_flops);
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

absl::StatusOr<Placement> Place(const Plan& plan, std::optional<Device> asked, const Resources& resources,
                                CostModel& costs) {
  if (asked || !resources.gpu) return PlaceOn(plan, asked.value_or(Device::kCpu), resources);
  const std::optional<Work> work = WorkOf(plan, resources);
  const bool prefers_gpu = !work || costs.Choose(*work) == Device::kGpu;
  absl::StatusOr<Placement> placement = PlaceOn(plan, prefers_gpu ? Device::kGpu : Device::kCpu, resources);
  if (const Fit fit = FitOf(placement, resources); fit != Fit::kNow) {
    absl::StatusOr<Placement> other = PlaceOn(plan, prefers_gpu ? Device::kCpu : Device::kGpu, resources);
    if (FitOf(other, resources) > fit) placement = std::move(other);
  }
  if (placement.ok()) placement->work = work;
  return placement;
}

absl::Status CheckFits(const Placement& placement, const Resources& resources) {
  DeviceResources& where = resources.on(placement.device);
  LINALG_RETURN_IF_ERROR(where.resident().CheckCapacity(placement.kept_bytes));
  LINALG_RETURN_IF_ERROR(where.working(placement.size).CheckCapacity(placement.device_bytes));
  return resources.cpu->working(placement.size).CheckCapacity(placement.host_bytes);
}

}  // namespace linalg
