// The pass that gives each step a device.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/backend/backend.h"
#include "core/engine/plan/cost_model.h"
#include "core/engine/plan/plan.h"

namespace linalg {

inline constexpr std::array kDevices = {Device::kCpu, Device::kGpu};

template <class T>
struct PerDevice {
  T& operator[](Device device) { return device == Device::kGpu ? gpu : cpu; }
  const T& operator[](Device device) const { return device == Device::kGpu ? gpu : cpu; }

  T cpu{};
  T gpu{};
};

// Consecutive steps, from `begin` to before `end`, that go to one device.
struct StepRun {
  size_t begin = 0;
  size_t end = 0;
  Device device = Device::kCpu;
  std::vector<size_t> copies;  // The buffers that are copied from the other device before the first step.
  std::optional<Work> work;    // Set if the cost model should be told how long the run took.
};

struct DeviceSchedule {
  bool uses_gpu() const;

  std::vector<StepRun> runs;  // At least one, even if there are no steps.
  std::vector<Device> homes;  // By buffer: where it is gathered, resident or computed. No buffer is copied twice.
  Dataflow dataflow;          // The plan's.
};

// With all the steps in one run.
DeviceSchedule ScheduleOn(const Plan& plan, Device device);

// Cuts the steps into runs that `gpu` has kernels for, and runs that it has none for, which go to the CPU. Of the
// former, one that keeps a large tensor goes to the GPU, since later calls will want it there, and `choose` places each
// of the others.
DeviceSchedule ScheduleByRuns(const Plan& plan, const KernelTable& gpu, int cpu_streams,
                              absl::FunctionRef<Device(const Work&)> choose);

}  // namespace linalg
