#include "core/engine/admission/memory_budget.h"

#include <algorithm>

namespace linalg {

void Reservation::GiveBack::operator()(MemoryBudget* budget) const {
  const std::lock_guard lock(budget->mutex_);
  budget->used_ -= bytes;
  budget->waiting_.WakeNext();
}

Reservation Reservation::Split(int64_t bytes) {
  if (!budget_) return {};
  int64_t& left = budget_.get_deleter().bytes;
  bytes = std::min(bytes, left);
  left -= bytes;
  return {budget_.get(), bytes};
}

Buffer Reservation::Cover(const Buffer& buffer, int64_t bytes) {
  return budget_ ? buffer.Holding(std::make_shared<Reservation>(Split(bytes))) : buffer;
}

absl::Status MemoryBudget::CheckCapacity(int64_t bytes) const {
  if (bytes <= capacity_) return absl::OkStatus();
  return Error(Reason::kTooLarge, "the call needs {} of {} memory, but the server has {} (its share of {})",
               FormatBytes(bytes), name_, FormatBytes(capacity_), flag_);
}

absl::StatusOr<Reservation> MemoryBudget::Reserve(int64_t bytes, const Caller& caller) {
  if (bytes == 0) return Reservation();
  LINALG_RETURN_IF_ERROR(CheckCapacity(bytes));
  std::unique_lock lock(mutex_);
  const auto fits = [&] { return used_ + bytes <= capacity_; };
  if (waiting_.size() >= max_waiting_ && (waiting_.size() > 0 || !fits()) && !waiting_.MakeRoomFor(caller)) {
    return Error(Reason::kOverloaded, "{} calls already wait for {} memory, which is the limit (--max-queued)",
                 waiting_.size(), name_);
  }
  LINALG_RETURN_IF_ERROR(waiting_.WaitForTurn(caller, lock, fits));
  used_ += bytes;
  return Reservation(this, bytes);
}

absl::StatusOr<Reservation> MemoryBudget::ReserveNow(int64_t bytes, Reason when_full, int64_t left_for_others) {
  if (bytes == 0) return Reservation();
  LINALG_RETURN_IF_ERROR(CheckCapacity(bytes));
  const std::lock_guard lock(mutex_);
  const int64_t free = std::max<int64_t>(capacity_ - used_ - left_for_others, 0);
  if (used_ > 0 && bytes > free) {
    return Error(when_full, "the call needs {} of {} memory, but only {} of {} is free (its share of {})",
                 FormatBytes(bytes), name_, FormatBytes(free), FormatBytes(capacity_), flag_);
  }
  used_ += bytes;
  return Reservation(this, bytes);
}

BudgetUsage MemoryBudget::usage() const {
  const std::lock_guard lock(mutex_);
  return {name_, used_, capacity_, waiting_.size()};
}

}  // namespace linalg
