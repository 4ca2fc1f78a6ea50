#include "client/cpp/net/daemon.h"

#include "core/tensor/error.h"

namespace linalgd::internal {
namespace {

// gRPC handles a connection's traffic on one thread at a time, so many callers need several.
size_t ThreadNumber() {
  static std::atomic<size_t> threads_seen = 0;
  thread_local const size_t number = threads_seen++;
  return number;
}

}  // namespace

Daemon::Daemon(Endpoint endpoint, const ClientOptions& options)
    : endpoint_(std::move(endpoint)), connect_timeout_(options.connect_timeout) {
  const std::string affinity = RandomId();
  for (int i = 0; i < options.connections; ++i) {
    bulk_.emplace_back(endpoint_, affinity);
    warm_.emplace_back(quick_.emplace_back(endpoint_, affinity));
  }
}

const Connection& Daemon::Quick() const { return quick_[ThreadNumber() % quick_.size()]; }

WarmStreams& Daemon::Warm() { return warm_[ThreadNumber() % warm_.size()]; }

absl::StatusOr<v1::GetServerInfoResponse> Daemon::Probe(const CallContext& call_context) {
  v1::GetServerInfoResponse info;
  absl::Status status =
      Quick()
          .Call("GetServerInfo", call_context.LimitedTo(connect_timeout_), v1::GetServerInfoRequest(), info)
          .status();
  if (absl::IsDeadlineExceeded(status) && call_context.Check().ok()) {
    status = Error(linalg::Reason::kUnreachable, "cannot reach linalgd at {}: no answer within {} ms", address(),
                   connect_timeout_.count());
  }
  if (HasReason(status, linalg::Reason::kUnreachable)) NoteLost();
  LINALG_RETURN_IF_ERROR(status);
  const std::lock_guard lock(mutex_);
  instance_id_ = info.instance_id();
  suspect_ = false;
  return info;
}

std::string Daemon::instance_id() const {
  const std::lock_guard lock(mutex_);
  return instance_id_;
}

void Daemon::ProbeInBackground() {
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  if (probing_ || now < next_probe_) return;
  probing_ = true;
  next_probe_ = now + std::chrono::seconds(1);
  prober_ = std::jthread([this](std::stop_token stop) {
    Probe({.stop = std::move(stop)}).IgnoreError();
    probing_ = false;
  });
}

}  // namespace linalgd::internal
