#include "core/engine/execution.h"

#include <algorithm>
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
    LINALG_RETURN_IF_ERROR(Timed(timing.queue, &Execution::TakeLanes));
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
  // Only a GPU lane reaches both memories.
  Lane& CopyLane() { return transfer_lane_ ? *transfer_lane_ : *lane_; }

  // Every call takes budgets and lanes in the same order, so none can wait for another in a circle.
  absl::Status Admit() {
    LINALG_ASSIGN_OR_RETURN(kept_memory_, where_.resident().ReserveNow(placement_.kept_bytes, Reason::kResidentFull));
    LINALG_ASSIGN_OR_RETURN(host_memory_,
                            resources_.cpu->working(placement_.size).Reserve(placement_.host_bytes, caller_));
    LINALG_ASSIGN_OR_RETURN(device_memory_, where_.working(placement_.size).Reserve(placement_.device_bytes, caller_));
    return absl::OkStatus();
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
      if (slot.kept) slots_[i] = kept_memory_.Cover(slots_[i], ResidentCharge(slot.bytes));
      if (slot.inline_data == nullptr || slot.bytes == 0) continue;
      if (on_gpu()) {
        LINALG_ASSIGN_OR_RETURN(staged_[i], backend.AllocateStaging(slot.bytes));
      }
      slot.inline_data->gather((on_gpu() ? staged_ : slots_)[i].data());
    }
    LINALG_ASSIGN_OR_RETURN(scratch_, backend.Allocate(placement_.scratch_bytes));
    return absl::OkStatus();
  }

  absl::Status TakeLanes() {
    LINALG_ASSIGN_OR_RETURN(lane_, where_.lanes(placement_.size).Acquire(caller_));
    const bool crosses =
        std::any_of(plan_.slots.begin(), plan_.slots.end(), [&](const Slot& s) { return IsElsewhere(s.resident); }) ||
        std::any_of(plan_.outputs.begin(), plan_.outputs.end(), [&](const auto& o) { return IsElsewhere(o.target); });
    if (crosses && !on_gpu()) {
      LINALG_ASSIGN_OR_RETURN(transfer_lane_, resources_.gpu->lanes(placement_.size).Acquire(caller_));
    }
    return absl::OkStatus();
  }

  absl::Status CopyIn() {
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = plan_.slots[i];
      const std::byte* source =
          IsElsewhere(slot.resident) ? slot.resident->buffer.data() + slot.resident_begin : staged_[i].data();
      if (source != nullptr && slot.bytes > 0) {
        LINALG_RETURN_IF_ERROR(CopyLane().Copy(slots_[i].data(), source, slot.bytes));
      }
    }
    return CopyLane().Wait();
  }

  absl::Status Compute() {
    const std::function<absl::Status()> check_stop = [this] { return caller_.CheckStop(); };
    double backlog = 0;
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      LINALG_RETURN_IF_ERROR(WithContext(placement_.steps[i].Run(*lane_, slots_, scratch_.data(), check_stop, backlog),
                                         plan_.steps[i].context));
    }
    return lane_->Wait();
  }

  Buffer BytesOf(const Value& value) const {
    const Range reach = value.view.ByteReach();
    return slots_[value.slot].Slice(reach.begin, reach.size());
  }

  absl::Status Deliver() {
    bool lasts = placement_.kept_bytes > 0;
    for (size_t i = 0; i < plan_.outputs.size(); ++i) {
      const PlannedOutput& output = plan_.outputs[i];
      if (std::holds_alternative<ReturnOutput>(output.request.destination)) {
        LINALG_RETURN_IF_ERROR(Return(output.value, executed_.returned[i]));
      } else if (std::holds_alternative<KeepOutput>(output.request.destination)) {
        executed_.kept[i] = Keep(output.value);
      }
      lasts = lasts || output.target;
    }
    LINALG_RETURN_IF_ERROR(lane_->Wait());
    // What outlasts the call comes last, and only if someone is still there to be told of it.
    if (lasts) LINALG_RETURN_IF_ERROR(caller_.CheckStop());
    for (const PlannedOutput& output : plan_.outputs) {
      if (!output.target) continue;
      const Buffer bytes = BytesOf(output.value);
      const int64_t begin = std::get<WriteOutput>(output.request.destination).offset * SizeOf(output.value.view.dtype);
      LINALG_RETURN_IF_ERROR(WriteOnce(CopyLane(), bytes.data(), *output.target, {begin, begin + bytes.size()}));
    }
    return absl::OkStatus();
  }

  absl::Status Return(const Value& value, Buffer& returned) {
    const Buffer bytes = BytesOf(value);
    if (bytes.size() == 0) return absl::OkStatus();
    if (!on_gpu()) {
      returned = host_memory_.Cover(bytes, plan_.slots[value.slot].bytes);
      return absl::OkStatus();
    }
    LINALG_ASSIGN_OR_RETURN(const Buffer staging, where_.backend().AllocateStaging(bytes.size()));
    returned = host_memory_.Cover(staging.Slice(0, bytes.size()), bytes.size());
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

  // Destroyed from the bottom up: the lanes drain, then memory is freed, then its accounting.
  Reservation kept_memory_;
  Reservation host_memory_;
  Reservation device_memory_;
  std::vector<Buffer> slots_;
  std::vector<Buffer> staged_;  // On the GPU, the host copies of the inline slots.
  Buffer scratch_;
  Executed executed_;
  LanePool::Lease lane_;
  LanePool::Lease transfer_lane_;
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
