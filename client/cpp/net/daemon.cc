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

void Daemon::Own(const std::string& handle) {
  const std::lock_guard lock(mutex_);
  handles_.insert(handle);
}

bool Daemon::Owns(const std::string& handle) const {
  const std::lock_guard lock(mutex_);
  return handles_.contains(handle);
}

void Daemon::Release(const std::string& handle) {
  if (const std::lock_guard lock(mutex_); handles_.erase(handle) == 0) return;
  v1::ReleaseRequest request;
  request.add_handles(handle);
  SendRelease(request);
}

void Daemon::ReleaseAll() {
  constexpr int kMostInACall = 1000;
  while (true) {
    v1::ReleaseRequest request;
    for (const std::lock_guard lock(mutex_); !handles_.empty() && request.handles_size() < kMostInACall;) {
      request.add_handles(handles_.extract(handles_.begin()).value());
    }
    if (request.handles().empty()) break;
    SendRelease(request);
  }
  for (WarmStreams& streams : warm_) streams.CloseIdle();
  for (Connection& connection : quick_) connection.Disconnect();
  for (Connection& connection : bulk_) connection.Disconnect();
}

void Daemon::SendRelease(const v1::ReleaseRequest& request) {
  constexpr std::chrono::seconds kPatience{2};
  // Many tensors often go at once, and each would wait as long.
  if (Clock::now() - release_timed_out_at_.load() < kPatience) return;
  v1::ReleaseResponse reply;
  const CallContext call_context = CallContext{.retry_for = kPatience}.LimitedTo(kPatience);
  const absl::Status status =
      WhileOverloaded(call_context, [&] { return Quick().Call("Release", call_context, request, reply).status(); });
  if (absl::IsDeadlineExceeded(status)) release_timed_out_at_ = Clock::now();
}

}  // namespace linalgd::internal
