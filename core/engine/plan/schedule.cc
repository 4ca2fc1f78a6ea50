#include "core/engine/plan/schedule.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/hash/hash.h"
#include "core/engine/admission/resources.h"

namespace linalg {
namespace {

// Round figures for a server core and a data-centre GPU, which the cost model corrects.
struct Rates {
  double flops_per_second;
  double bytes_per_second;
  double seconds_per_step;
};
constexpr PerDevice<Rates> kRates{.cpu = {2e10, 1e10, 1e-6}, .gpu = {1e13, 1e12, 1.5e-5}};
constexpr double kTransferBytesPerSecond = 3e10;
constexpr double kSecondsPerTransfer = 1e-5;

double ComputeSeconds(std::span<const PlannedStep> steps, Device device, int cpu_streams) {
  const Effort effort = EffortOf(steps);
  const Rates& rates = kRates[device];
  double seconds = effort.flops / rates.flops_per_second + effort.touched_bytes / rates.bytes_per_second;
  // Threads take a while to start, so short work cannot count on all of them.
  constexpr double kShortWorkSeconds = 5e-4;
  if (device == Device::kCpu && seconds > kShortWorkSeconds) {
    seconds = std::max(kShortWorkSeconds, seconds / cpu_streams);
  }
  return seconds + rates.seconds_per_step * (steps.size() + 1);
}

// Two to an octave. A power of two is the last of its class, as it is for the kernels.
int SizeClassOf(int64_t size) { return size == 0 ? -1 : static_cast<int>(std::ceil(2 * std::log2(size))); }

size_t KindOf(const PlannedStep& step) {
  size_t kind = absl::HashOf(step.operation, step.binding.dtype, SizeClassOf(ElementCount(step.binding.batch)));
  for (const int64_t size : step.binding.sizes) {
    if (size > 0) kind = absl::HashOf(kind, SizeClassOf(size));
  }
  return kind;
}

// Builds a schedule run by run, following where each buffer is.
class Scheduler {
 public:
  explicit Scheduler(const Plan& plan)
      : plan_(plan), is_on_both_(plan.buffers.size()), schedule_{.dataflow = DataflowOf(plan)} {
    schedule_.homes.reserve(plan.buffers.size());
    for (const PlannedBuffer& buffer : plan.buffers) {
      schedule_.homes.push_back(buffer.resident ? buffer.resident->device : Device::kCpu);
    }
  }

  void Add(StepRun run) {
    for (size_t i = run.begin; i < run.end; ++i) {
      for (const size_t buffer : schedule_.dataflow.steps[i].reads) {
        if (IsOn(buffer, run.device)) continue;
        run.copies.push_back(buffer);
        is_on_both_[buffer] = true;
      }
      for (const size_t buffer : schedule_.dataflow.steps[i].writes) schedule_.homes[buffer] = run.device;
    }
    schedule_.runs.push_back(std::move(run));
  }

  DeviceSchedule Finish() && { return std::move(schedule_); }

  // Of the run that is added next, whose successor is on the CPU and ends at `next_end`. Absent if where it should go
  // does not depend on how long it takes.
  std::optional<Work> WorkOf(const StepRun& run, size_t next_end, int cpu_streams) const {
    std::set<size_t> operands;
    std::set<size_t> results;
    for (size_t i = run.begin; i < run.end; ++i) {
      for (const size_t buffer : schedule_.dataflow.steps[i].reads) {
        if (!results.contains(buffer)) operands.insert(buffer);
      }
      for (const size_t buffer : schedule_.dataflow.steps[i].writes) {
        if (plan_.buffers[buffer].kept && plan_.buffers[buffer].bytes > kLargestHostResidentBytes) return std::nullopt;
        results.insert(buffer);
      }
    }

    // A kind is a set of facts, so runs that repeat the same steps about as often, in any order, share their times.
    const auto steps = std::span(plan_.steps).subspan(run.begin, run.end - run.begin);
    std::set<size_t> facts;
    for (const PlannedStep& step : steps) facts.insert(KindOf(step));
    PerDevice<double> seconds;
    const auto add_transfer = [&](int64_t bytes, Device unless_on, bool is_operand) {
      seconds[unless_on == Device::kGpu ? Device::kCpu : Device::kGpu] +=
          kSecondsPerTransfer + bytes / kTransferBytesPerSecond;
      facts.insert(absl::HashOf(SizeClassOf(bytes), unless_on, is_operand));
    };
    double gather_seconds = 0;
    for (const size_t buffer : operands) {
      const PlannedBuffer& planned = plan_.buffers[buffer];
      if (planned.inline_data != nullptr) gather_seconds += planned.bytes / kRates.cpu.bytes_per_second;
      if (!is_on_both_[buffer]) add_transfer(planned.bytes, schedule_.homes[buffer], true);
    }
    for (const PlannedOutput& output : plan_.outputs) {
      if (!steps.empty() && !results.contains(output.value.buffer_index)) continue;
      add_transfer(output.value.view.bytes(), output.target ? output.target->device : Device::kCpu, false);
    }
    for (size_t i = run.end; i < next_end; ++i) {
      for (const size_t buffer : schedule_.dataflow.steps[i].reads) {
        if (results.erase(buffer) > 0) add_transfer(plan_.buffers[buffer].bytes, Device::kCpu, false);
      }
    }
    for (const Device device : kDevices) seconds[device] += gather_seconds + ComputeSeconds(steps, device, cpu_streams);
    return Work{absl::HashOf(facts, SizeClassOf(std::ssize(steps))), seconds.cpu, seconds.gpu};
  }

 private:
  bool IsOn(size_t buffer, Device device) const { return is_on_both_[buffer] || schedule_.homes[buffer] == device; }

  const Plan& plan_;
  std::vector<bool> is_on_both_;  // By buffer.
  DeviceSchedule schedule_;
};

}  // namespace

bool DeviceSchedule::uses_gpu() const {
  return std::any_of(runs.begin(), runs.end(), [](const StepRun& run) { return run.device == Device::kGpu; });
}

DeviceSchedule ScheduleOn(const Plan& plan, Device device) {
  Scheduler scheduler(plan);
  scheduler.Add({.end = plan.steps.size(), .device = device});
  return std::move(scheduler).Finish();
}

DeviceSchedule ScheduleByRuns(const Plan& plan, const KernelTable& gpu, int cpu_streams,
                              absl::FunctionRef<Device(const Work&)> choose) {
  const auto skip = [&](size_t i, bool with_kernel) {
    for (; i < plan.steps.size(); ++i) {
      if (gpu.contains({plan.steps[i].operation->name, plan.steps[i].binding.dtype}) != with_kernel) break;
    }
    return i;
  };
  Scheduler scheduler(plan);
  size_t begin = 0;
  do {
    const size_t middle = skip(begin, true);
    const size_t end = skip(middle, false);
    if (begin < middle || plan.steps.empty()) {
      StepRun run{begin, middle};
      run.work = scheduler.WorkOf(run, end, cpu_streams);
      run.device = run.work ? choose(*run.work) : Device::kGpu;
      scheduler.Add(std::move(run));
    }
    if (middle < end) scheduler.Add({middle, end, Device::kCpu});
    begin = end;
  } while (begin < plan.steps.size());
  return std::move(scheduler).Finish();
}

}  // namespace linalg
