#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "client/cpp/net/daemon.h"
#include "linalgd/resident.h"

namespace linalgd::internal {

// A handle on a daemon, released when this is destroyed.
class Lease {
 public:
  Lease(std::shared_ptr<Daemon> daemon, std::string handle, bool temporary)
      : daemon_(std::move(daemon)), handle_(std::move(handle)) {
    daemon_->handles().Own(handle_, temporary);
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (is_deferred() && !daemon_->abandoned()) daemon_->handles().ReleaseLater(handle_, deferred_bytes_);
    daemon_->handles().Release(handle_);
  }

  // Lazy arrays go many at a time, and none should wait for a round trip.
  void DeferRelease(int64_t bytes) { deferred_bytes_ = bytes; }
  bool is_deferred() const { return deferred_bytes_ >= 0; }

  const std::shared_ptr<Daemon>& daemon() const { return daemon_; }
  const std::string& handle() const { return handle_; }
  bool released() const { return !daemon_->handles().Owns(handle_); }

 private:
  const std::shared_ptr<Daemon> daemon_;
  const std::string handle_;
  std::atomic<int64_t> deferred_bytes_ = -1;
};

}  // namespace linalgd::internal
