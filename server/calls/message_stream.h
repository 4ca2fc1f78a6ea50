#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include "absl/cleanup/cleanup.h"
#include "core/engine/admission/resources.h"
#include "server/calls/watchdog.h"

namespace linalg {

using RawStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

// The bytes of one call's messages. Each wait for the caller is timed by `watch`.
class MessageStream {
 public:
  MessageStream(grpc::ServerContext& context, RawStream& stream, Watchdog::Watch& watch)
      : context_(context), stream_(stream), watch_(watch) {}

  // False if the caller has sent its last message, or has gone.
  bool Read(grpc::ByteBuffer& bytes) {
    watch_.BeginWaiting();
    input_ended_ = !stream_.Read(&bytes);
    watch_.EndWaiting();
    if (!input_ended_) last_heard_ = Clock::now();
    return !input_ended_;
  }

  // A small `last` message is held back, to leave with the call's status.
  absl::Status Write(const grpc::ByteBuffer& bytes, bool last) {
    sent_bulk_ = sent_bulk_ || bytes.Length() > kSmallCallBytes;
    watch_.BeginWaiting();
    const absl::Cleanup done = [this] { watch_.EndWaiting(); };
    if (last && !sent_bulk_) {
      stream_.WriteLast(bytes, {});
    } else if (!stream_.Write(bytes)) {
      return Error(Reason::kCancelled, "the caller went away before its reply was sent");
    }
    return absl::OkStatus();
  }

  // Cheap enough to ask between tiles, since it may be a millisecond late.
  // Asking gRPC polls the sockets, which takes longer than a small call's work.
  bool IsCancelled() {
    const Clock::time_point now = Clock::now();
    if (now - last_heard_ < std::chrono::milliseconds(1)) return false;
    if (context_.IsCancelled()) return true;
    last_heard_ = now;
    return false;
  }

  // Whether a Read() failed because the caller had gone.
  bool WasCutShort() const { return input_ended_ && context_.IsCancelled(); }
  bool sent_bulk() const { return sent_bulk_; }

 private:
  grpc::ServerContext& context_;
  RawStream& stream_;
  Watchdog::Watch& watch_;
  Clock::time_point last_heard_;  // When the caller was last known to be there.
  bool input_ended_ = false;
  bool sent_bulk_ = false;
};

}  // namespace linalg
