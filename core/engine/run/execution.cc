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
        buffers_(plan.buffers.size()),
        staged_(plan.buffers.size()) {
    executed_.returned.resize(plan.outputs.size());
    executed_.kept.resize(plan.outputs.size());
  }

  absl::StatusOr<Executed> Run() && {
    Timing& timing = executed_.timing;
    LINALG_RETURN_IF_ERROR(Timed(timing.queue, &Execution::Admit));
    // Gathering is the slow part, so it is done before a stream is taken.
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

  // A call holds one stream at a time. Only the GPU's reach both memories, so a call on the CPU borrows one for its
  // copies, and does not hold it while it computes.
  absl::Status UseStreamOf(Device device) {
    if (stream_ && stream_device_ == device) return absl::OkStatus();
    LINALG_RETURN_IF_ERROR(WaitForStream());
    stream_.reset();
    const Clock::time_point start = Clock::now();
    LINALG_ASSIGN_OR_RETURN(stream_, resources_.on(device).streams(placement_.size).Acquire(caller_));
    stream_device_ = device;
    const Clock::duration waited = Clock::now() - start;
    executed_.timing.queue += waited;
    phase_start_ += waited;
    return absl::OkStatus();
  }

  absl::Status WaitForStream() { return stream_ ? stream_->Wait() : absl::OkStatus(); }

  // Every call takes the budgets in the same order and then a stream, so none can wait for another in a circle.
  absl::Status Admit() {
    LINALG_ASSIGN_OR_RETURN(kept_memory_, where_.resident().ReserveNow(placement_.kept_bytes, Reason::kResidentFull));
    LINALG_ASSIGN_OR_RETURN(host_memory_,
                            resources_.cpu->working(placement_.size).Reserve(placement_.host_bytes, caller_));
    LINALG_ASSIGN_OR_RETURN(device_memory_, where_.working(placement_.size).Reserve(placement_.device_bytes, caller_));
    return caller_.CheckStop();
  }

  absl::Status AllocateAndGather() {
    Backend& backend = where_.backend();
    for (size_t i = 0; i < buffers_.size(); ++i) {
      const PlannedBuffer& planned = plan_.buffers[i];
      if (planned.resident && !IsElsewhere(planned.resident)) {
        buffers_[i] = planned.resident->buffer.Slice(planned.resident_begin, planned.bytes);
        continue;
      }
      LINALG_ASSIGN_OR_RETURN(buffers_[i], backend.Allocate(planned.bytes));
      if (planned.kept) {
        buffers_[i] = kept_memory_.Cover(buffers_[i], ResidentCharge(planned.bytes));
      } else if (planned.returned && !on_gpu()) {
        buffers_[i] = host_memory_.Cover(buffers_[i], planned.bytes);
      }
      if (planned.inline_data == nullptr || planned.bytes == 0) continue;
      if (on_gpu()) {
        LINALG_ASSIGN_OR_RETURN(staged_[i], backend.AllocateStaging(planned.bytes));
      }
      planned.inline_data->gather((on_gpu() ? staged_ : buffers_)[i].data());
    }
    LINALG_ASSIGN_OR_RETURN(scratch_, backend.Allocate(placement_.scratch_bytes));
    return absl::OkStatus();
  }

  absl::Status CopyIn() {
    for (size_t i = 0; i < buffers_.size(); ++i) {
      const PlannedBuffer& planned = plan_.buffers[i];
      const std::byte* source =
          IsElsewhere(planned.resident) ? planned.resident->buffer.data() + planned.resident_begin : staged_[i].data();
      if (source != nullptr && planned.bytes > 0) {
        LINALG_RETURN_IF_ERROR(UseStreamOf(Device::kGpu));
        LINALG_RETURN_IF_ERROR(stream_->Copy(buffers_[i].data(), source, planned.bytes));
      }
    }
    return WaitForStream();
  }

  absl::Status Compute() {
    LINALG_RETURN_IF_ERROR(UseStreamOf(placement_.device));
    Throttle throttle(*stream_, [this] { return caller_.CheckStop(); });
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      LINALG_RETURN_IF_ERROR(
          WithContext(placement_.steps[i].Run(throttle, buffers_, scratch_.data()), plan_.steps[i].context));
    }
    return stream_->Wait();
  }

  Buffer BytesOf(const Value& value) const {
    const Range reach = value.view.ByteReach();
    return buffers_[value.buffer_index].Slice(reach.begin, reach.size());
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
    if (writes_elsewhere) LINALG_RETURN_IF_ERROR(UseStreamOf(Device::kGpu));
    LINALG_RETURN_IF_ERROR(stream_->Wait());
    // What outlasts the call comes last, and only if someone is still there to be told of it.
    LINALG_RETURN_IF_ERROR(caller_.CheckStop());
    for (const PlannedOutput& output : plan_.outputs) {
      if (!output.target) continue;
      const Buffer bytes = BytesOf(output.value);
      const int64_t begin = std::get<WriteOutput>(output.request.destination).offset * SizeOf(output.value.view.dtype);
      LINALG_RETURN_IF_ERROR(WriteOnce(*stream_, bytes.data(), *output.target, {begin, begin + bytes.size()}));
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
    return stream_->Copy(returned.data(), bytes.data(), bytes.size());
  }

  std::shared_ptr<ResidentTensor> Keep(const Value& value) const {
    auto tensor = std::make_shared<ResidentTensor>(value.view, placement_.device, buffers_[value.buffer_index]);
    tensor->written.Write({0, value.view.bytes()}, [](const auto&) { return absl::OkStatus(); }).IgnoreError();
    return tensor;
  }

  const Plan& plan_;
  const Placement& placement_;
  const Resources& resources_;
  const Caller& caller_;
  DeviceResources& where_;
  Clock::time_point phase_start_ = Clock::now();

  // Destroyed from the bottom up: the stream drains, then memory is freed, then its accounting.
  Reservation kept_memory_;
  Reservation host_memory_;
  Reservation device_memory_;
  std::vector<Buffer> buffers_;
  std::vector<Buffer> staged_;  // On the GPU, the host copies of the inline buffers.
  Buffer scratch_;
  Executed executed_;
  StreamPool::Lease stream_;
  Device stream_device_ = Device::kCpu;
};

}  // namespace

absl::StatusOr<Executed> Execute(const Plan& plan, const Placement& placement, const Resources& resources,
                                 const Caller& caller) {
  return Execution(plan, placement, resources, caller).Run();
}

absl::Status WriteOnce(DeviceStream& stream, const std::byte* source, ResidentTensor& tensor, Range range) {
  return tensor.written.Write(range, [&](const std::vector<Range>& gaps) {
    absl::Status status;
    for (const Range gap : gaps) {
      status.Update(stream.Copy(tensor.buffer.data() + gap.begin, source + (gap.begin - range.begin), gap.size()));
    }
    status.Update(stream.Wait());
    return status;
  });
}

}  // namespace linalg
