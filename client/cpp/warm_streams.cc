#include "client/cpp/warm_streams.h"

#include "proto/wire/status.h"

namespace linalgd::internal {
namespace {

constexpr std::chrono::milliseconds kLongestGap{10};  // Between calls that are worth a stream.
constexpr std::chrono::milliseconds kLife{500};
constexpr std::chrono::milliseconds kLeastLifeLeft{250};

}  // namespace

struct WarmStreams::Stream {
  Stream(const Connection& connection, Clock::time_point deadline, std::atomic<int64_t>& count)
      : open(count), scope{.deadline = deadline, .stop = cancel.get_token()}, call(connection, "Stream", scope) {
    ++open;
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { --open; }

  std::atomic<int64_t>& open;
  std::stop_source cancel;
  const Scope scope;
  Duplex call;
};

WarmStreams::WarmStreams(const Connection& connection) : connection_(connection) {}
WarmStreams::~WarmStreams() = default;

std::unique_ptr<WarmStreams::Stream> WarmStreams::Take(const Scope& scope, int64_t most_open) {
  const Clock::time_point now = Clock::now();
  const bool frequent = now - last_call_.exchange(now) < kLongestGap;
  // The stream's deadline stands in for the call's.
  if (scope.deadline < now + kLife) return nullptr;
  while (true) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) break;
    std::unique_ptr<Stream> stream = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    if (stream->scope.deadline > now + kLeastLifeLeft) return stream;
  }
  return frequent && open_ < most_open ? std::make_unique<Stream>(connection_, now + kLife, open_) : nullptr;
}

std::optional<absl::StatusOr<Payloads>> WarmStreams::Run(const Scope& scope, const linalg::v1::StreamRequest& request,
                                                         linalg::v1::RunResponse& reply, const Attachments& attachments,
                                                         int64_t most_open) {
  std::unique_ptr<Stream> stream = Take(scope, most_open);
  if (!stream) return std::nullopt;
  Duplex& call = stream->call;
  {
    const std::stop_callback pass_on(scope.stop, [&] { stream->cancel.request_stop(); });
    call.StartWrite(request, attachments);
    call.StartRead();
    while (call.writing() || call.reading()) {
      if (call.Next() != Duplex::Event::kEnded) continue;
      absl::Status status = call.FinishEarly();
      if (absl::IsDeadlineExceeded(status)) return std::nullopt;
      return status;
    }
  }
  linalg::v1::StreamResponse response;
  absl::StatusOr<Payloads> payloads = call.TakeReply(response);
  if (response.has_failure()) {
    absl::Status status = linalg::wire::FromFailure(response.failure());
    // The daemon may be the first to see that the stream's time is up.
    if (absl::IsDeadlineExceeded(status) || absl::IsCancelled(status)) return std::nullopt;
    return status;
  }
  reply.Swap(response.mutable_result());
  const std::lock_guard lock(mutex_);
  if (!stream->cancel.stop_requested()) idle_.push_back(std::move(stream));
  return payloads;
}

}  // namespace linalgd::internal
