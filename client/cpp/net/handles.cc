#include "client/cpp/net/handles.h"

#include <algorithm>

namespace linalgd::internal {
namespace {

constexpr std::chrono::seconds kPatience{2};
constexpr int kMostInACall = 1000;

CallContext Briefly(const std::stop_token& stop) {
  return CallContext{.stop = stop, .retry_for = kPatience}.LimitedTo(kPatience);
}

}  // namespace

void Handles::Own(const std::string& handle, bool temporary) {
  const std::lock_guard lock(mutex_);
  owned_.insert(handle);
  if (temporary) temporaries_.insert(handle);
}

bool Handles::Owns(const std::string& handle) const {
  const std::lock_guard lock(mutex_);
  return owned_.contains(handle);
}

void Handles::Release(const std::string& handle) {
  std::unique_lock lock(mutex_);
  if (owned_.erase(handle) == 0) return;
  temporaries_.erase(handle);
  unsent_.push_back(handle);
  // Many tensors often go at once, and each would wait as long.
  if (!is_behind_) SendReleases(lock);
}

void Handles::ReleaseAll() {
  std::unique_lock lock(mutex_);
  unsent_.insert(unsent_.end(), owned_.begin(), owned_.end());
  owned_.clear();
  temporaries_.clear();
  SendReleases(lock);
}

void Handles::ReleaseLater(const std::string& handle, int64_t bytes) {
  constexpr int64_t kLeastCharge = 4 << 10;
  const std::lock_guard lock(mutex_);
  if (owned_.erase(handle) == 0) return;
  unsent_.push_back(handle);
  unsent_bytes_ += std::max(bytes, kLeastCharge);
}

void Handles::Settle(int64_t least_bytes) {
  std::unique_lock lock(mutex_);
  if (is_behind_ || unsent_bytes_ < least_bytes) return;
  lock.unlock();
  const std::lock_guard settling(settling_);
  lock.lock();
  SendReleases(lock);
}

void Handles::Renew(const std::stop_token& stop) {
  std::unique_lock settling(settling_);
  std::unique_lock lock(mutex_);
  SendReleases(lock, stop);
  settling.unlock();
  const std::vector<std::string> temporaries(temporaries_.begin(), temporaries_.end());
  lock.unlock();
  for (auto next = temporaries.begin(); next != temporaries.end();) {
    linalg::v1::ReleaseRequest request;
    while (next != temporaries.end() && request.renew_size() < kMostInACall) request.add_renew(*next++);
    if (!send_(request, CallContext{.stop = stop}.LimitedTo(kTemporaryExpiry)).ok()) return;
  }
}

void Handles::SendReleases(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  while (!unsent_.empty()) {
    linalg::v1::ReleaseRequest request;
    for (; !unsent_.empty() && request.handles_size() < kMostInACall; unsent_.pop_back()) {
      request.add_handles(std::move(unsent_.back()));
    }
    lock.unlock();
    const absl::Status status = send_(request, Briefly(stop));
    lock.lock();
    is_behind_ = absl::IsDeadlineExceeded(status) || absl::IsUnavailable(status) || absl::IsCancelled(status);
    if (!is_behind_) continue;
    unsent_.insert(unsent_.end(), request.handles().begin(), request.handles().end());
    return;
  }
  unsent_bytes_ = 0;
}

}  // namespace linalgd::internal
