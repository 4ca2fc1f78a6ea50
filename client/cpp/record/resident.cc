#include "client/cpp/lazy/lazy_graph.h"
#include "client/cpp/net/lease.h"

namespace linalgd {

using linalg::Error;
using linalg::FormatDims;

namespace {

std::shared_ptr<internal::Lease> LeaseOf(const Resident& tensor) {
  if (tensor.empty()) return nullptr;
  const auto lock = tensor.value()->Lock();
  return tensor.value()->lease;
}

}  // namespace

absl::Status internal::CheckNotReleased(const Resident& tensor) {
  LINALG_RETURN_IF_ERROR(tensor.status());
  if (!tensor.released()) return absl::OkStatus();
  return Error(Reason::kUnknownHandle, "the resident tensor was released, or its client closed");
}

// Not inline, where GCC takes the unused room of the view for uninitialized values.
Resident::Resident() = default;

Resident::Resident(std::shared_ptr<internal::Lease> lease, linalg::View view)
    : value_(std::make_shared<internal::ArrayValue>()), view_(std::move(view)) {
  value_->dtype = view_.dtype;
  value_->shape = view_.shape;
  value_->lease = std::move(lease);
}

Resident Resident::Refused(absl::Status mistake) {
  Resident refused;
  refused.mistake_ = std::move(mistake);
  return refused;
}

absl::Status Resident::status() const {
  if (!empty() || !mistake_.ok()) return mistake_;
  return Error(Reason::kInvalidTensor, "this Resident holds no tensor; fill it with Put, or as a call's output");
}

const std::shared_ptr<internal::Lease>& Resident::lease() const { return value_->lease; }

std::string Resident::handle() const {
  const auto lease = LeaseOf(*this);
  return lease ? lease->handle() : "";
}

std::string Resident::address() const {
  const auto lease = LeaseOf(*this);
  return lease ? lease->daemon()->address() : "";
}

bool Resident::released() const {
  if (empty()) return false;
  const auto lock = value_->Lock();
  return value_->IsReleased();
}

void Resident::Release() const {
  if (empty()) return;
  if (value_->graph) value_->graph->Forget(*value_);
  if (const auto lease = LeaseOf(*this)) lease->daemon()->handles().Release(lease->handle());
}

absl::StatusOr<Resident> Resident::Slice(int64_t begin, int64_t end) const {
  LINALG_RETURN_IF_ERROR(status());
  if (view_.rank() == 0 || begin < 0 || begin > end || end > view_.shape[0]) {
    return Error(Reason::kInvalidParameter, "[{}, {}) is not a slice of the first axis of shape {}", begin, end,
                 FormatDims(view_.shape));
  }
  return Resident(value_, view_.Sliced(0, {begin, end}));
}

absl::StatusOr<Resident> Resident::Transposed() const {
  LINALG_RETURN_IF_ERROR(status());
  if (view_.rank() < 2) {
    return Error(Reason::kShapeMismatch, "a transpose needs two axes, but the shape is {}", FormatDims(view_.shape));
  }
  return Resident(value_, view_.Transposed());
}

}  // namespace linalgd
