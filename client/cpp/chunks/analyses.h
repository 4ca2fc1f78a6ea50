#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <vector>

#include "client/cpp/chunks/transfer.h"
#include "core/sparse/format.h"

namespace linalgd::internal {

using OwnedPattern = linalg::DescribedPattern<std::vector<int32_t>>;

// The analyses of one sparse pattern, one for each daemon. Thread-safe.
class Analyses {
 public:
  // `pattern` must outlive it.
  explicit Analyses(const OwnedPattern& pattern) : pattern_(pattern) {}

  // Makes one if there is none, while other callers for that daemon wait. It may have been lost since it was made.
  absl::StatusOr<std::shared_ptr<Lease>> On(const std::shared_ptr<Daemon>& daemon,
                                            const ResidentOptions& resident_options, const Budgets& budgets,
                                            const CallContext& call_context);

  // Does nothing if another has already taken its place.
  void Forget(const std::shared_ptr<Lease>& analysis);

 private:
  // Removes the analyses of clients that are gone, which would keep their connections open.
  std::vector<std::shared_ptr<Lease>> TakeAbandoned();

  const OwnedPattern& pattern_;
  std::mutex mutex_;
  std::condition_variable attempt_ended_;
  std::map<const Daemon*, std::shared_ptr<Lease>> leases_;  // Null while it is being made.
};

}  // namespace linalgd::internal
