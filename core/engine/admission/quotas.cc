#include "core/engine/admission/quotas.h"

namespace linalg {

absl::StatusOr<Reservation> Quotas::Reserve(const std::string& owner, int64_t bytes) {
  if (bytes == 0) return Reservation();
  const std::lock_guard lock(mutex_);
  MemoryBudget& budget =
      budgets_.try_emplace(owner, "this caller's resident", "--resident-quota", bytes_each_, 0).first->second;
  return budget.ReserveNow(bytes, Reason::kResidentFull);
}

std::map<std::string, int64_t> Quotas::UsedBytes() const {
  std::map<std::string, int64_t> used;
  const std::lock_guard lock(mutex_);
  for (const auto& [owner, budget] : budgets_) used[owner] = budget.usage().used_bytes;
  return used;
}

}  // namespace linalg
