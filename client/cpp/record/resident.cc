#include "client/cpp/net/lease.h"

namespace linalgd {

using linalg::Error;
using linalg::FormatDims;

// If the daemon cannot be told, the tensor's idle expiry frees it.
internal::Lease::~Lease() {
  constexpr std::chrono::seconds kPatience{2};
  // Many tensors often go at once, and each would wait as long.
  if (Clock::now() - daemon_->release_timed_out_at() < kPatience) return;
  v1::ReleaseRequest request;
  request.add_handles(handle_);
  v1::ReleaseResponse reply;
  const CallContext call_context = CallContext{.retry_for = kPatience}.LimitedTo(kPatience);
  const absl::Status status = WhileOverloaded(
      call_context, [&] { return daemon_->Quick().Call("Release", call_context, request, reply).status(); });
  if (absl::IsDeadlineExceeded(status)) daemon_->NoteReleaseTimedOut();
}

absl::Status internal::CheckNotEmpty(const Resident& tensor) {
  if (!tensor.empty()) return absl::OkStatus();
  return Error(Reason::kInvalidTensor, "this Resident holds no tensor; fill it with Put, or as a call's output");
}

// Not inline, where GCC takes the unused room of the view for uninitialized values.
Resident::Resident() = default;

std::string Resident::handle() const { return empty() ? "" : lease_->handle(); }

absl::StatusOr<Resident> Resident::Slice(int64_t begin, int64_t end) const {
  LINALG_RETURN_IF_ERROR(internal::CheckNotEmpty(*this));
  if (view_.rank() == 0 || begin < 0 || begin > end || end > view_.shape[0]) {
    return Error(Reason::kInvalidParameter, "[{}, {}) is not a slice of the first axis of shape {}", begin, end,
                 FormatDims(view_.shape));
  }
  return Resident(lease_, view_.Sliced(0, {begin, end}));
}

absl::StatusOr<Resident> Resident::Transposed() const {
  LINALG_RETURN_IF_ERROR(internal::CheckNotEmpty(*this));
  if (view_.rank() < 2) {
    return Error(Reason::kShapeMismatch, "a transpose needs two axes, but the shape is {}", FormatDims(view_.shape));
  }
  return Resident(lease_, view_.Transposed());
}

}  // namespace linalgd
