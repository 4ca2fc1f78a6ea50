#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "client/cpp/net/call_context.h"
#include "linalg/v1/resident.pb.h"

namespace linalgd::internal {

// Of what the client puts on a daemon for itself. It renews these while it has them, so they end soon after it dies.
inline constexpr std::chrono::seconds kTemporaryExpiry{8};

// The handles that a client holds on one daemon, and the releases that it still owes. Thread-safe.
class Handles {
 public:
  using Send = std::function<absl::Status(const linalg::v1::ReleaseRequest&, const CallContext&)>;

  explicit Handles(Send send) : send_(std::move(send)) {}

  void Own(const std::string& handle, bool temporary);
  bool Owns(const std::string& handle) const;
  // Does nothing for one that is not owned. If the daemon cannot be told now, Renew() tells it.
  void Release(const std::string& handle);
  void ReleaseAll();
  // As Release(), but the daemon is told with others, by Settle() or Renew().
  void ReleaseLater(const std::string& handle, int64_t bytes);
  // Tells it of those, if they come to so many bytes.
  void Settle(int64_t least_bytes);

  // Call every second or so.
  void Renew(const std::stop_token& stop);

 private:
  void SendReleases(std::unique_lock<std::mutex>& lock, const std::stop_token& stop = {});

  const Send send_;

  mutable std::mutex mutex_;
  std::unordered_set<std::string> owned_;
  std::unordered_set<std::string> temporaries_;  // Of those.
  std::vector<std::string> unsent_;
  int64_t unsent_bytes_ = 0;
  std::mutex settling_;     // So that no thread takes releases that are still on their way for done.
  bool is_behind_ = false;  // The last release did not get through.
};

}  // namespace linalgd::internal
