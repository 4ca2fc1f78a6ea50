#pragma once

#include <map>
#include <mutex>
#include <string>

#include "core/engine/admission/memory_budget.h"

namespace linalg {

// The resident memory that each owner may hold, on all devices together. Thread-safe; outlives its reservations.
class Quotas {
 public:
  // 0 is no limit.
  explicit Quotas(int64_t bytes_each) : bytes_each_(bytes_each > 0 ? bytes_each : INT64_MAX / 2) {}

  absl::StatusOr<Reservation> Reserve(const std::string& owner, int64_t bytes) {
    if (bytes == 0) return Reservation();
    const std::lock_guard lock(mutex_);
    MemoryBudget& budget =
        budgets_.try_emplace(owner, "this caller's resident", "--resident-quota", bytes_each_, 0).first->second;
    return budget.ReserveNow(bytes, Reason::kResidentFull);
  }

  // Of every owner that has ever held any.
  std::map<std::string, int64_t> UsedBytes() const {
    std::map<std::string, int64_t> used;
    const std::lock_guard lock(mutex_);
    for (const auto& [owner, budget] : budgets_) used[owner] = budget.usage().used_bytes;
    return used;
  }

 private:
  const int64_t bytes_each_;
  mutable std::mutex mutex_;
  std::map<std::string, MemoryBudget> budgets_;  // Owners are named by the operator, so they are few.
};

}  // namespace linalg
