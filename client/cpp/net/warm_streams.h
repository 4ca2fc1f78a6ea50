#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "client/cpp/net/connection.h"
#include "linalg/v1/program.pb.h"

namespace linalgd::internal {

// Streams that carry brief calls which follow one another closely, since a message on an open stream costs half of a
// call. Each has a deadline a moment away, since one that is left idle still counts among a daemon's calls.
// Thread-safe.
class WarmStreams {
 public:
  explicit WarmStreams(const Connection& connection);
  ~WarmStreams();

  // Nothing if the request should go as a call of its own: calls are too rare, or the stream ran out of time. The
  // request must be safe to repeat. At most `most_open` streams are open at once.
  std::optional<absl::StatusOr<Payloads>> Run(const CallContext& call_context, const linalg::v1::StreamRequest& request,
                                              linalg::v1::RunResponse& reply, const Attachments& attachments,
                                              int64_t most_open);

  void CloseIdle();

 private:
  struct Stream;

  std::unique_ptr<Stream> Take(const CallContext& call_context, int64_t most_open);

  const Connection& connection_;
  std::atomic<Clock::time_point> last_call_;
  std::atomic<int64_t> open_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Stream>> idle_;
};

}  // namespace linalgd::internal
