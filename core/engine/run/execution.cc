#include "core/engine/run/execution.h"

#include <utility>

namespace linalg {
namespace {

class Execution {
 public:
  Execution(const Plan& plan, const Placement& placement, const Resources& resources, const Caller& caller)
      : plan_(plan),
        placement_(placement),
        resources_(resources),
        caller_(caller),
        where_(resources.on(placement.device)),
        slots_(plan.slots.size()),
        staged_(plan.slots.size()) {
    executed_.returned.resize(plan.outputs.size());
    executed_.kept.resize(plan.outputs.size());
  }

  absl::StatusOr<Executed> Run() && {
    Timing& timing = executed_.timing;
    LINALG_RETURN_IF_ERROR(Timed(timing.queue, &Execution::Admit));
    // Gathering is the slow part, so it is done before a lane is taken.
    LINALG_RETURN_IF_ERROR(Timed(timing.copy, &Execution::AllocateAndGather));
    LINALG_RETURN_IF_ERROR(Timed(timing.copy, &Execution::CopyIn));
    LINALG_RETURN_IF_ERROR(Timed(timing.compute, &Execution::Compute));
    LINALG_RETURN_IF_ERROR(Timed(timing.copy, &Execution::Deliver));
    return std::move(executed_);
  }

 private:
  absl::Status Timed(std::chrono::nanoseconds& total, absl::Status (Execution::*phase)()) {
    absl::Status status = (this->*phase)();
    const Clock::time_point now = Clock::now();
    total += now - std::exchange(phase_start_, now);
    return status;
  }

  bool on_gpu() const { return placement_.device == Device::kGpu; }
  bool IsElsewhere(const std::shared_ptr<ResidentTensor>& tensor) const {
    return tensor && tensor->device != placement_.device;
  }

  // A call holds one lane at a time. Only the GPU's reach both memories, so a call on the CPU borrows one for its
  // copies, and does not hold it while it computes.
  absl::Status UseLaneOf(Device device) {
    if (lane_ && lane_device_ == device) return absl::OkStatus();
    LINALG_RETURN_IF_ERROR(WaitForLane());
    lane_.reset();
    const Clock::time_point start = Clock::now();
    LINALG_ASSIGN_OR_RETURN(lane_, resources_.on(device).lanes(placement_.size).Acquire(caller_));
    lane_device_ = device;
    const Clock::duration waited = Clock::now() - start;
    executed_.timing.queue += waited;
    phase_start_ += waited;
    return absl::OkStatus();
  }

  absl::Status WaitForLane() { return lane_ ? lane_->Wait() : absl::OkStatus(); }

  // Every call takes the budgets in the same order and then a lane, so none can wait for another in a circle.
  absl::Status Admit() {
    LINALG_ASSIGN_OR_RETURN(kept_memory_, where_.resident().ReserveNow(placement_.kept_bytes, Reason::kResidentFull));
    LINALG_ASSIGN_OR_RETURN(host_memory_,
                            resources_.cpu->working(placement_.size).Reserve(placement_.host_bytes, caller_));
    LINALG_ASSIGN_OR_RETURN(device_memory_, where_.working(placement_.size).Reserve(placement_.device_bytes, caller_));
    return caller_.CheckStop();
  }

  absl::Status AllocateAndGather() {
    Backend& backend = where_.backend();
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = plan_.slots[i];
      if (slot.resident && !IsElsewhere(slot.resident)) {
        slots_[i] = slot.resident->buffer.Slice(slot.resident_begin, slot.bytes);
        continue;
      }
      LINALG_ASSIGN_OR_RETURN(slots_[i], backend.Allocate(slot.bytes));
      if (slot.kept) {
        slots_[i] = kept_memory_.Cover(slots_[i], ResidentCharge(slot.bytes));
      } else if (slot.returned && !on_gpu()) {
        slots_[i] = host_memory_.Cover(slots_[i], slot.bytes);
      }
      if (slot.inline_data == nullptr || slot.bytes == 0) continue;
      if (on_gpu()) {
        LINALG_ASSIGN_OR_RETURN(staged_[i], backend.AllocateStaging(slot.bytes));
      }
      slot.inline_data->gather((on_gpu() ? staged_ : slots_)[i].data());
    }
    LINALG_ASSIGN_OR_RETURN(scratch_, backend.Allocate(placement_.scratch_bytes));
    return absl::OkStatus();
  }

  absl::Status CopyIn() {
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = plan_.slots[i];
      const std::byte* source =
          IsElsewhere(slot.resident) ? slot.resident->buffer.data() + slot.resident_begin : staged_[i].data();
      if (source != nullptr && slot.bytes > 0) {
        LINALG_RETURN_IF_ERROR(UseLaneOf(Device::kGpu));
        LINALG_RETURN_IF_ERROR(lane_->Copy(slots_[i].data(), source, slot.bytes));
      }
    }
    return WaitForLane();
  }

  absl::Status Compute() {
    LINALG_RETURN_IF_ERROR(UseLaneOf(placement_.device));
    Pace pace(*lane_, [this] { return caller_.CheckStop(); });
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      LINALG_RETURN_IF_ERROR(
          WithContext(placement_.steps[i].Run(pace, slots_, scratch_.data()), plan_.steps[i].context));
    }
    return lane_->Wait();
  }

  Buffer BytesOf(const Value& value) const {
    const Range reach = value.view.ByteReach();
    return slots_[value.slot].Slice(reach.begin, reach.size());
  }

  absl::Status Deliver() {
    bool writes_elsewhere = false;
    for (size_t i = 0; i < plan_.outputs.size(); ++i) {
      const PlannedOutput& output = plan_.outputs[i];
      if (std::holds_alternative<ReturnOutput>(output.request.destination)) {
        LINALG_RETURN_IF_ERROR(Return(output, executed_.returned[i]));
      } else if (std::holds_alternative<KeepOutput>(output.request.destination)) {
        executed_.kept[i] = Keep(output.value);
      }
      writes_elsewhere = writes_elsewhere || IsElsewhere(output.target);
    }
    if (writes_elsewhere) LINALG_RETURN_IF_ERROR(UseLaneOf(Device::kGpu));
    LINALG_RETURN_IF_ERROR(lane_->Wait());
    // What outlasts the call comes last, and only if someone is still there to be told of it.
    LINALG_RETURN_IF_ERROR(caller_.CheckStop());
    for (const PlannedOutput& output : plan_.outputs) {
      if (!output.target) continue;
      const Buffer bytes = BytesOf(output.value);
      const int64_t begin = std::get<WriteOutput>(output.request.destination).offset * SizeOf(output.value.view.dtype);
      LINALG_RETURN_IF_ERROR(WriteOnce(*lane_, bytes.data(), *output.target, {begin, begin + bytes.size()}));
    }
    return absl::OkStatus();
  }

  absl::Status Return(const PlannedOutput& output, Buffer& returned) {
    const Buffer bytes = BytesOf(output.value);
    if (bytes.size() == 0) return absl::OkStatus();
    if (!on_gpu()) {
      returned = output.doubles_bytes > 0 ? host_memory_.Cover(bytes, output.doubles_bytes) : bytes;
      return absl::OkStatus();
    }
    LINALG_ASSIGN_OR_RETURN(const Buffer staging, where_.backend().AllocateStaging(bytes.size()));
    returned = host_memory_.Cover(staging.Slice(0, bytes.size()), bytes.size() + output.doubles_bytes);
    return lane_->Copy(returned.data(), bytes.data(), bytes.size());
  }

  std::shared_ptr<ResidentTensor> Keep(const Value& value) const {
    auto tensor = std::make_shared<ResidentTensor>(value.view, placement_.device, slots_[value.slot]);
    tensor->written.Write({0, value.view.bytes()}, [](const auto&) { return absl::OkStatus(); }).IgnoreError();
    return tensor;
  }

  const Plan& plan_;
  const Placement& placement_;
  const Resources& resources_;
  const Caller& caller_;
  DeviceResources& where_;
  Clock::time_point phase_start_ = Clock::now();

  // Destroyed from the bottom up: the lane drains, then memory is freed, then its accounting.
  Reservation kept_memory_;
  Reservation host_memory_;
  Reservation device_memory_;
  std::vector<Buffer> slots_;
  std::vector<Buffer> staged_;  // On the GPU, the host copies of the inline slots.
  Buffer scratch_;
  Executed executed_;
  LanePool::Lease lane_;
  Device lane_device_ = Device::kCpu;
};

}  // namespace

absl::StatusOr<Executed> Execute(const Plan& plan, const Placement& placement, const Resources& resources,
                                 const Caller& caller) {
  return Execution(plan, placement, resources, caller).Run();
}

absl::Status WriteOnce(Lane& lane, const std::byte* source, ResidentTensor& tensor, Range range) {
  return tensor.written.Write(range, [&](const std::vector<Range>& gaps) {
    absl::Status status;
    for (const Range gap : gaps) {
      status.Update(lane.Copy(tensor.buffer.data() + gap.begin, source + (gap.begin - range.begin), gap.size()));
    }
    status.Update(lane.Wait());
    return status;
  });
}

}  // namespace linalg
