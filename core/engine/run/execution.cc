#include "core/engine/run/execution.h"

#include <utility>

#include "core/engine/fusion/grouping.h"
#include "core/engine/store/transfer.h"

namespace linalg {
namespace {

// Fetching so much from the GPU is quicker than searching it there.
constexpr int64_t kLargestUnsearchedBytes = 128 << 10;

class Execution {
 public:
  Execution(const Plan& plan, const Placement& placement, bool is_repeatable, const Resources& resources,
            const Caller& caller, Outcome& outcome)
      : plan_(plan),
        placement_(placement),
        is_repeatable_(is_repeatable),
        resources_(resources),
        caller_(caller),
        outcome_(outcome) {}

  absl::StatusOr<KeptTensors> Run(CostModel& costs) && {
    for (const StepRun& run : placement_.schedule.runs) {
      const Clock::time_point start = phase_start_;
      const absl::Status status = RunPhases(run);
      const double seconds = std::chrono::duration<double>(phase_start_ - start).count();
      if (run.work && status.ok()) {
        costs.Note(*run.work, run.device, seconds);
      } else if (run.work && !caller_.CheckStop().ok()) {
        costs.NoteUnfinished(*run.work, run.device, seconds);
      }
      LINALG_RETURN_IF_ERROR(status);
    }
    return std::move(kept_);
  }

 private:
  // The first run's time includes what comes before the steps, and the last run's what comes after them.
  absl::Status RunPhases(const StepRun& run) {
    Timing& timing = outcome_.timing;
    if (&run == &placement_.schedule.runs.front()) {
      LINALG_RETURN_IF_ERROR(EndPhase(timing.queue, Admit()));
      // Gathering is the slow part, so it is done before a stream is taken.
      LINALG_RETURN_IF_ERROR(EndPhase(timing.copy, AllocateAndGather()));
    }
    LINALG_RETURN_IF_ERROR(EndPhase(timing.copy, CopyIn(run)));
    LINALG_RETURN_IF_ERROR(EndPhase(timing.compute, Compute(run)));
    return &run == &placement_.schedule.runs.back() ? EndPhase(timing.copy, Deliver()) : absl::OkStatus();
  }

  absl::Status EndPhase(std::chrono::nanoseconds& total, absl::Status status) {
    const Clock::time_point now = Clock::now();
    total += now - std::exchange(phase_start_, now);
    return status;
  }

  Device HomeOf(size_t buffer) const { return placement_.schedule.homes[buffer]; }

  // The devices whose memory the call takes.
  std::span<const Device> devices() const { return std::span(kDevices).first(placement_.schedule.uses_gpu() ? 2 : 1); }

  // A call holds one stream at a time. Only the GPU's reach both memories, so a run on the CPU borrows one for its
  // copies, and does not hold it while it computes.
  absl::Status UseStreamOf(Device device) {
    if (lease_ && stream_device_ == device) return absl::OkStatus();
    LINALG_RETURN_IF_ERROR(WaitForStream());
    lease_.reset();
    const Clock::time_point start = Clock::now();
    LINALG_ASSIGN_OR_RETURN(lease_, resources_.on(device).streams(placement_.size).Acquire(caller_));
    stream_device_ = device;
    lease_->TakeWaited();
    CountAsQueued(Clock::now() - start);
    return absl::OkStatus();
  }

  void CountAsQueued(Clock::duration waited) {
    outcome_.timing.queue += waited;
    phase_start_ += waited;
  }

  absl::Status WaitForStream() { return lease_ ? lease_->stream().Wait() : absl::OkStatus(); }

  // Every call takes the budgets in the same order and then a stream, so none can wait for another in a circle.
  absl::Status Admit() {
    if (caller_.on_planned) caller_.on_planned();
    const PerDevice<DeviceMemory>& memory = placement_.memory.on;
    for (const Device device : devices()) {
      LINALG_ASSIGN_OR_RETURN(kept_memory_[device], resources_.ReserveResident(device, memory[device].kept_bytes));
    }
    for (const Device device : devices()) {
      LINALG_ASSIGN_OR_RETURN(
          working_memory_[device],
          resources_.on(device).working(placement_.size).Reserve(memory[device].working_bytes, caller_));
    }
    return caller_.CheckStop();
  }

  absl::Status AllocateAndGather() {
    for (const Device device : kDevices) buffers_[device].resize(plan_.buffers.size());
    for (size_t i = 0; i < plan_.buffers.size(); ++i) {
      if (plan_.buffers[i].resident) buffers_[HomeOf(i)][i] = plan_.buffers[i].ResidentBytes();
    }
    for (const Device device : devices()) {
      const DeviceMemory& memory = placement_.memory.on[device];
      auto& allocations = allocations_[device];
      for (const size_t i : memory.separate) {
        LINALG_ASSIGN_OR_RETURN(allocations.emplace_back(), AllocateSeparately(plan_.buffers[i], device));
      }
      LINALG_ASSIGN_OR_RETURN(allocations.emplace_back(), resources_.on(device).backend().Allocate(memory.arena_bytes));
      for (size_t i = 0; i < plan_.buffers.size(); ++i) {
        if (memory.addresses[i]) buffers_[device][i] = BytesAt(device, *memory.addresses[i], plan_.buffers[i].bytes);
      }
    }
    return absl::OkStatus();
  }

  Buffer BytesAt(Device device, Address address, int64_t bytes) const {
    return allocations_[device][address.allocation].Slice(address.offset, bytes);
  }

  absl::StatusOr<Buffer> AllocateSeparately(const PlannedBuffer& planned, Device device) {
    const bool is_staged = planned.inline_data != nullptr && placement_.schedule.uses_gpu();
    LINALG_ASSIGN_OR_RETURN(const Buffer buffer, is_staged ? resources_.gpu->backend().AllocateStaging(planned.bytes)
                                                           : resources_.on(device).backend().Allocate(planned.bytes));
    if (planned.inline_data != nullptr && planned.bytes > 0) planned.inline_data->gather(buffer.data());
    if (planned.kept) return kept_memory_[device].Cover(buffer, ResidentCharge(planned.bytes));
    return planned.returned ? working_memory_[device].Cover(buffer, planned.bytes) : buffer;
  }

  absl::Status CopyIn(const StepRun& run) {
    for (const size_t i : run.copies) {
      const int64_t bytes = plan_.buffers[i].bytes;
      if (bytes == 0) continue;
      LINALG_RETURN_IF_ERROR(UseStreamOf(Device::kGpu));
      const std::byte* source = buffers_[HomeOf(i)][i].data();
      if (source == nullptr) source = plan_.buffers[i].inline_data->shared;  // It was not gathered.
      LINALG_RETURN_IF_ERROR(lease_->stream().Copy(buffers_[run.device][i].data(), source, bytes));
    }
    return WaitForStream();
  }

  absl::Status Compute(const StepRun& run) {
    // Each run has a throttle of its own, which does not look before its first tile.
    if (run.begin > 0) LINALG_RETURN_IF_ERROR(caller_.CheckStop());
    LINALG_RETURN_IF_ERROR(UseStreamOf(run.device));
    Throttle throttle(lease_->stream(), [this] { return caller_.CheckStop(); });
    KernelCall common{.check_stop = &throttle.check_stop(), .is_repeatable = is_repeatable_};
    LINALG_ASSIGN_OR_RETURN(common.index_guard.first, ClearBadIndex(run));
    for (size_t i = run.begin; i < run.end; ++i) {
      const TiledStep& step = placement_.steps[i];
      common.scratch = BytesAt(run.device, placement_.memory.scratch[i], step.scratch_bytes()).data();
      common.index_guard.step = static_cast<int64_t>(i);
      LINALG_RETURN_IF_ERROR(WithContext(step.Run(throttle, buffers_[run.device], common), plan_.steps[i].context));
    }
    CountAsQueued(lease_->TakeWaited());
    LINALG_RETURN_IF_ERROR(lease_->stream().Wait());
    return common.index_guard.first != nullptr ? CheckBadIndex(run.device) : absl::OkStatus();
  }

  // Kernels check the indices of arrays as they go, and the run is asked once, at its end. Null if it has none.
  absl::StatusOr<BadIndex*> ClearBadIndex(const StepRun& run) {
    const auto has_indices = [](const PlannedStep& step) {
      if (step.fused) return step.fused->can_fail;
      return step.operation->takes_arrays() && FindParameter(step.operation->signature.operands, "indices");
    };
    if (std::ranges::none_of(std::span(plan_.steps).subspan(run.begin, run.end - run.begin), has_indices))
      return nullptr;
    static constexpr BadIndex kNone;
    Buffer& slot = bad_index_[run.device];
    LINALG_ASSIGN_OR_RETURN(slot, resources_.on(run.device).backend().Allocate(sizeof(kNone)));
    LINALG_RETURN_IF_ERROR(lease_->stream().Copy(slot.data(), reinterpret_cast<const std::byte*>(&kNone), slot.size()));
    return reinterpret_cast<BadIndex*>(slot.data());
  }

  absl::Status CheckBadIndex(Device device) {
    BadIndex bad;
    LINALG_RETURN_IF_ERROR(
        lease_->stream().Copy(reinterpret_cast<std::byte*>(&bad), bad_index_[device].data(), sizeof(bad)));
    LINALG_RETURN_IF_ERROR(lease_->stream().Wait());
    if (bad.step == BadIndex::kNone) return absl::OkStatus();
    const PlannedStep& step = plan_.steps[bad.step];
    return WithContext(Error(Reason::kIndexOutOfRange, "{}: index {} is out of range for an axis of size {}",
                             step.operation->name, bad.index, bad.size),
                       step.context);
  }

  Buffer BytesOf(const Value& value) const {
    const Range reach = value.view.ByteReach();
    return buffers_[HomeOf(value.buffer_index)][value.buffer_index].Slice(reach.begin, reach.size());
  }

  absl::Status Deliver() {
    kept_.resize(plan_.outputs.size());
    bool writes_touch_gpu = false;
    for (size_t i = 0; i < plan_.outputs.size(); ++i) {
      const PlannedOutput& output = plan_.outputs[i];
      if (std::holds_alternative<ReturnOutput>(output.request.destination)) {
        LINALG_RETURN_IF_ERROR(Return(output, outcome_.outputs[i].data));
      } else if (std::holds_alternative<KeepOutput>(output.request.destination)) {
        kept_[i] = Keep(output.value);
      }
      if (!output.target) continue;
      writes_touch_gpu |= output.target->device == Device::kGpu || HomeOf(output.value.buffer_index) == Device::kGpu;
    }
    if (writes_touch_gpu) LINALG_RETURN_IF_ERROR(UseStreamOf(Device::kGpu));
    LINALG_RETURN_IF_ERROR(lease_->stream().Wait());
    // What outlasts the call comes last, and only if someone is still there to be told of it.
    LINALG_RETURN_IF_ERROR(caller_.CheckStop());
    for (const PlannedOutput& output : plan_.outputs) {
      if (!output.target) continue;
      const Buffer bytes = BytesOf(output.value);
      const int64_t begin = std::get<WriteOutput>(output.request.destination).offset * SizeOf(output.value.view.dtype);
      LINALG_RETURN_IF_ERROR(WriteOnce(lease_->stream(), bytes.data(), *output.target, {begin, begin + bytes.size()}));
    }
    return absl::OkStatus();
  }

  absl::Status Return(const PlannedOutput& output, Buffer& returned) {
    const Buffer bytes = BytesOf(output.value);
    if (bytes.size() == 0) return absl::OkStatus();
    if (HomeOf(output.value.buffer_index) == Device::kCpu) {
      returned = output.doubles_bytes > 0 ? working_memory_.cpu.Cover(bytes, output.doubles_bytes) : bytes;
      return absl::OkStatus();
    }
    const auto& wanted = std::get<ReturnOutput>(output.request.destination);
    if (wanted.nonzeros && plan_.buffers[output.value.buffer_index].is_zero) return absl::OkStatus();
    if (wanted.nonzeros && bytes.size() > kLargestUnsearchedBytes) {
      LINALG_RETURN_IF_ERROR(UseStreamOf(Device::kGpu));
      const MatrixBatch elements{
          .data = bytes.data(), .dtype = DType::kInt32, .rows = output.value.view.count(), .cols = 1, .row_stride = 1};
      LINALG_ASSIGN_OR_RETURN(const auto nonzero, lease_->stream().FindIndexFault(elements, 1, 0, 0));
      if (!nonzero) return absl::OkStatus();
    }
    if (wanted.shared) {
      returned = *wanted.shared;
    } else {
      LINALG_ASSIGN_OR_RETURN(const Buffer staging, resources_.gpu->backend().AllocateStaging(bytes.size()));
      returned = working_memory_.cpu.Cover(staging.Slice(0, bytes.size()), bytes.size() + output.doubles_bytes);
    }
    LINALG_RETURN_IF_ERROR(UseStreamOf(Device::kGpu));
    return lease_->stream().Copy(returned.data(), bytes.data(), bytes.size());
  }

  std::shared_ptr<ResidentTensor> Keep(const Value& value) const {
    const Device device = HomeOf(value.buffer_index);
    auto tensor = std::make_shared<ResidentTensor>(value.view, device, buffers_[device][value.buffer_index]);
    tensor->written.Write({0, value.view.bytes()}, [](const auto&) { return absl::OkStatus(); }).IgnoreError();
    return tensor;
  }

  const Plan& plan_;
  const Placement& placement_;
  bool is_repeatable_;
  const Resources& resources_;
  const Caller& caller_;
  Outcome& outcome_;
  Clock::time_point phase_start_ = Clock::now();

  // Destroyed from the bottom up: the stream drains, then memory is freed, then its accounting.
  PerDevice<Reservation> kept_memory_;
  PerDevice<Reservation> working_memory_;
  PerDevice<absl::InlinedVector<Buffer, 8>> allocations_;
  PerDevice<absl::InlinedVector<Buffer, 8>> buffers_;
  PerDevice<Buffer> bad_index_;
  KeptTensors kept_;
  StreamPool::Lease lease_;
  Device stream_device_ = Device::kCpu;
};

}  // namespace

absl::StatusOr<KeptTensors> Execute(const Plan& plan, const Placement& placement, bool is_repeatable,
                                    const Resources& resources, const Caller& caller, CostModel& costs,
                                    Outcome& outcome) {
  return Execution(plan, placement, is_repeatable, resources, caller, outcome).Run(costs);
}

}  // namespace linalg
