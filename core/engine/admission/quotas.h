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

  absl::StatusOr<Reservation> Reserve(const std::string& owner, int64_t bytes);

  // Of every owner that has ever held any.
  std::map<std::string, int64_t> UsedBytes() const;

 private:
  const int64_t bytes_each_;
  mutable std::mutex mutex_;
  std::map<std::string, MemoryBudget> budgets_;  // Owners are named by the operator, so they are few.
};

}  // namespace linalg
