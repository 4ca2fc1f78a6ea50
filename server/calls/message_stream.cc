#include "server/calls/message_stream.h"

#include "absl/cleanup/cleanup.h"
#include "core/engine/admission/resources.h"

namespace linalg {

bool MessageStream::Read(grpc::ByteBuffer& bytes) {
  watch_.BeginWaiting();
  input_ended_ = !stream_.Read(&bytes);
  watch_.EndWaiting();
  if (!input_ended_) last_heard_ = Clock::now();
  return !input_ended_;
}

absl::Status MessageStream::Write(const grpc::ByteBuffer& bytes, bool last) {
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

// Asking gRPC polls the sockets, which takes longer than a small call's work.
bool MessageStream::IsCancelled() {
  const Clock::time_point now = Clock::now();
  if (now - last_heard_ < std::chrono::milliseconds(1)) return false;
  if (context_.IsCancelled()) return true;
  last_heard_ = now;
  return false;
}

}  // namespace linalg
