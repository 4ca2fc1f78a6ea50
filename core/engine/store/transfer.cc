#include "core/engine/store/transfer.h"

#include "core/engine/run/execution.h"

namespace linalg {
namespace {

absl::StatusOr<std::shared_ptr<ResidentTensor>> AllocateOn(const View& view, Device device,
                                                           const Resources& resources) {
  LINALG_RETURN_IF_ERROR(resources.CheckExists(device));
  DeviceResources& where = resources.on(device);
  const int64_t charge = ResidentCharge(view.bytes());
  LINALG_ASSIGN_OR_RETURN(Reservation memory, where.resident().ReserveNow(charge, Reason::kResidentFull));
  LINALG_ASSIGN_OR_RETURN(const Buffer buffer, where.backend().Allocate(view.bytes()));
  return std::make_shared<ResidentTensor>(view, device, memory.Cover(buffer, charge));
}

absl::StatusOr<Buffer> AdmitStaging(int64_t bytes, Device device, const Resources& resources, const Caller& caller) {
  LINALG_ASSIGN_OR_RETURN(Reservation memory,
                          resources.cpu->working(resources.SizeOf(bytes, 0)).Reserve(bytes, caller));
  LINALG_ASSIGN_OR_RETURN(const Buffer staging, resources.on(device).backend().AllocateStaging(bytes));
  return memory.Cover(staging.Slice(0, bytes), bytes);
}

absl::StatusOr<StreamPool::Lease> StreamFor(int64_t bytes, Device device, const Resources& resources,
                                            const Caller& caller) {
  return resources.on(device).streams(resources.SizeOf(bytes, 0)).Acquire(caller);
}

}  // namespace

absl::StatusOr<std::shared_ptr<ResidentTensor>> AllocateResident(const View& view, std::optional<Device> asked,
                                                                 const Resources& resources) {
  if (asked || !resources.gpu) return AllocateOn(view, asked.value_or(Device::kCpu), resources);
  const bool prefers_gpu = view.bytes() > kLargestHostResidentBytes;
  auto preferred = AllocateOn(view, prefers_gpu ? Device::kGpu : Device::kCpu, resources);
  if (preferred.status().code() != absl::StatusCode::kResourceExhausted) return preferred;
  auto other = AllocateOn(view, prefers_gpu ? Device::kCpu : Device::kGpu, resources);
  return HasReason(other.status(), Reason::kTooLarge) ? preferred : other;
}

absl::StatusOr<Range> ByteRangeOf(const ResidentTensor& tensor, int64_t offset, std::optional<int64_t> count) {
  const int64_t size = tensor.view.bytes();
  if (offset < 0 || offset > size) {
    return Error(Reason::kInvalidParameter, "byte_offset must be from 0 to the tensor's {} bytes, but is {}", size,
                 offset);
  }
  if (count && (*count < 0 || *count > size - offset)) {
    return Error(Reason::kInvalidParameter, "{} bytes at byte_offset {} do not fit a tensor of {} bytes", *count,
                 offset, size);
  }
  return Range{offset, count ? offset + *count : size};
}

absl::Status UploadChunk(ResidentTensor& tensor, int64_t offset, const InlineData& data, const Resources& resources,
                         const Caller& caller) {
  LINALG_ASSIGN_OR_RETURN(const Range range, ByteRangeOf(tensor, offset, data.bytes));
  if (tensor.device == Device::kCpu) {
    // The usual chunk is all new, and is gathered straight into place.
    bool overlaps = false;
    absl::Status status = tensor.written.Write(range, [&](const std::vector<Range>& gaps) {
      overlaps = gaps[0] != range;
      if (overlaps) return absl::AlreadyExistsError("");
      data.gather(tensor.buffer.data() + range.begin);
      return absl::OkStatus();
    });
    if (!overlaps) return status;
  }
  if (range.size() == 0) return absl::OkStatus();
  LINALG_ASSIGN_OR_RETURN(const Buffer staging, AdmitStaging(range.size(), tensor.device, resources, caller));
  data.gather(staging.data());
  LINALG_ASSIGN_OR_RETURN(const StreamPool::Lease stream, StreamFor(range.size(), tensor.device, resources, caller));
  return WriteOnce(*stream, staging.data(), tensor, range);
}

absl::StatusOr<Buffer> DownloadChunk(const ResidentTensor& tensor, Range range, const Resources& resources,
                                     const Caller& caller) {
  LINALG_RETURN_IF_ERROR(tensor.written.CheckWritten(range));
  Buffer bytes = tensor.buffer.Slice(range.begin, range.size());
  if (tensor.device == Device::kCpu) return bytes;
  LINALG_ASSIGN_OR_RETURN(Buffer staging, AdmitStaging(range.size(), tensor.device, resources, caller));
  LINALG_ASSIGN_OR_RETURN(const StreamPool::Lease stream, StreamFor(range.size(), tensor.device, resources, caller));
  LINALG_RETURN_IF_ERROR(stream->Copy(staging.data(), bytes.data(), bytes.size()));
  LINALG_RETURN_IF_ERROR(stream->Wait());
  return staging;
}

}  // namespace linalg
