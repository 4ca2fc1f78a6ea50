#include "client/cpp/net/warm_streams.h"

#include <thread>

#include "proto/wire/status.h"

namespace linalgd::internal {
namespace {

constexpr std::chrono::milliseconds kLongestGap{10};  // Between calls that are worth a stream.
constexpr std::chrono::milliseconds kLife{500};
constexpr std::chrono::milliseconds kLeastLifeLeft{250};
constexpr std::chrono::microseconds kLongestPoll{300};

// Times one request. Waking a thread takes about as long as a near daemon's answer, so a caller that has the process
// to itself, and whose last answer came soon, polls for the next.
class Polling {
 public:
  using Clock = Duplex::PollClock;

  explicit Polling(Clock::duration& last) : last_(last), alone_(under_way++ == 0) {}
  Polling(const Polling&) = delete;
  Polling& operator=(const Polling&) = delete;
  ~Polling() {
    --under_way;
    last_ = alone_ ? Clock::now() - start_ : Clock::duration::max();
  }

  Clock::time_point poll_until() const {
    static const bool kHasCoresToSpare = std::thread::hardware_concurrency() > 2;
    return kHasCoresToSpare && alone_ && last_ < kLongestPoll ? start_ + kLongestPoll : Clock::time_point();
  }

 private:
  static inline std::atomic<int> under_way = 0;

  Clock::duration& last_;
  const bool alone_;
  const Clock::time_point start_ = Clock::now();
};

}  // namespace

struct WarmStreams::Stream {
  Stream(const Connection& connection, Clock::time_point deadline, std::atomic<int64_t>& count)
      : open(count),
        call_context{.deadline = deadline, .stop = cancel.get_token()},
        call(connection, "Stream", call_context) {
    ++open;
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { --open; }

  std::atomic<int64_t>& open;
  std::stop_source cancel;
  CallContext call_context;
  Duplex call;
  Clock::duration last_request = Clock::duration::max();
};

WarmStreams::WarmStreams(const Connection& connection) : connection_(connection) {}
WarmStreams::~WarmStreams() = default;

void WarmStreams::CloseIdle() {
  const std::lock_guard lock(mutex_);
  idle_.clear();
}

std::unique_ptr<WarmStreams::Stream> WarmStreams::Take(const CallContext& call_context, int64_t most_open) {
  const Clock::time_point now = Clock::now();
  const bool frequent = now - last_call_.exchange(now) < kLongestGap;
  // The stream's deadline stands in for the call's.
  if (call_context.deadline < now + kLife) return nullptr;
  while (true) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) break;
    std::unique_ptr<Stream> stream = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    if (stream->call_context.deadline > now + kLeastLifeLeft) return stream;
  }
  return frequent && open_ < most_open ? std::make_unique<Stream>(connection_, now + kLife, open_) : nullptr;
}

std::optional<absl::StatusOr<Payloads>> WarmStreams::Run(const CallContext& call_context,
                                                         const linalg::v1::StreamRequest& request,
                                                         linalg::v1::RunResponse& reply, const Attachments& attachments,
                                                         int64_t most_open) {
  std::unique_ptr<Stream> stream = Take(call_context, most_open);
  if (!stream) return std::nullopt;
  Duplex& call = stream->call;
  stream->call_context.while_waiting = call_context.while_waiting;
  {
    const std::stop_callback pass_on(call_context.stop, [&] { stream->cancel.request_stop(); });
    const Polling polling(stream->last_request);
    call.StartWrite(request, attachments);
    call.StartRead();
    while (call.writing() || call.reading()) {
      if (call.Next(polling.poll_until()) != Duplex::Event::kEnded) continue;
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
  stream->call_context.while_waiting = nullptr;
  const std::lock_guard lock(mutex_);
  if (!stream->cancel.stop_requested()) idle_.push_back(std::move(stream));
  return payloads;
}

}  // namespace linalgd::internal
