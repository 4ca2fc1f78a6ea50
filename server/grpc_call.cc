#include "server/grpc_call.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "proto/wire/status.h"
#include "proto/wire/unknown_fields.h"
#include "server/log.h"

namespace linalg {
namespace {

using google::protobuf::Message;

// --max-calls bounds what these hold. Leaving them uncharged keeps bulk requests from crowding them out.
constexpr int64_t kUnchargedRequestBytes = 16 << 10;

constexpr char kRequestIdHeader[] = "x-request-id";

std::string NewRequestId() {
  static std::atomic<uint64_t> next = uint64_t{std::random_device()()} << 32;
  return fmt::format("{:016x}", next++);
}

absl::Status Withdrawn() { return Error(Reason::kUnauthenticated, "the token was withdrawn during the call"); }

std::string_view OperationLabel(const Program& program) {
  if (program.steps.empty()) return "copy";
  return program.steps.size() == 1 ? program.steps[0].operation->name : "program";
}

Clock::time_point DeadlineOf(const grpc::ServerContext& context) {
  constexpr std::chrono::years kNever{10};
  const auto left = context.deadline() - std::chrono::system_clock::now();
  return left > kNever ? Clock::time_point::max() : Clock::now() + left;
}

class GrpcCall final : public Call {
 public:
  GrpcCall(std::string_view method, grpc::ServerContext& context, RawStream& stream, Watchdog::Watch& watch,
           CallServices& services)
      : labels_{.method = method.substr(method.rfind('/') + 1)},
        context_(context),
        stream_(stream),
        watch_(watch),
        services_(services),
        caller_{.deadline = DeadlineOf(context), .cancelled = [this] { return IsCancelled(); }} {}
  GrpcCall(const GrpcCall&) = delete;
  GrpcCall& operator=(const GrpcCall&) = delete;

  grpc::Status Serve(const Method& method) {
    absl::Status status = Attempt(method);
    // A method cannot tell the end of its input from the loss of its caller.
    if (input_ended_ && context_.IsCancelled()) status = Error(Reason::kCancelled, "the call was cancelled");
    if (watch_.stalled()) {
      status =
          Error(Reason::kCancelled, "the caller took more than {} s to send or to read a message (--stall-timeout)",
                services_.watchdog.patience().count());
    }
    if (!status.ok() || !answered_) NoteAnswer(status);
    // A server that drains closes a connection with its last call, and what the system has yet to send may be lost.
    if (sent_bulk_ && services_.draining) std::this_thread::sleep_for(kTimeToDeliver / 2);
    watch_.BeginWaiting();  // For gRPC to send the status.
    if (status.ok()) return grpc::Status::OK;
    context_.AddTrailingMetadata(wire::kReasonTrailer, ReasonName(status));
    context_.AddTrailingMetadata(kRequestIdHeader, RequestId());
    return wire::ToGrpc(status);
  }

  const Caller& caller() const override { return caller_; }

  std::optional<absl::StatusOr<RequestBody>> Read(Message& request) override {
    grpc::ByteBuffer bytes;
    watch_.BeginWaiting();
    const bool arrived = !revoked_ && stream_.Read(&bytes);
    watch_.EndWaiting();
    if (!arrived) {
      input_ended_ = true;
      return std::nullopt;
    }
    last_heard_ = Clock::now();
    if (services_.metrics != nullptr) services_.metrics->CountReceived(static_cast<int64_t>(bytes.Length()));
    if (IsRevoked()) return std::nullopt;
    return Admit(bytes, request);
  }

  absl::Status Write(const Message& reply, const wire::Attachments& attachments) override {
    return Send(wire::Encode(reply, attachments), /*last=*/false);
  }

  absl::Status WriteLast(const Message& reply, const wire::Attachments& attachments) override {
    return Send(wire::Encode(reply, attachments), /*last=*/true);
  }

  void NoteProgram(const Program& program, const absl::StatusOr<Outcome>& outcome) override {
    labels_.operation = OperationLabel(program);
    if (!outcome.ok() || program.dry_run) return;
    labels_.device = LabelOf(outcome->device);
    if (services_.metrics != nullptr) services_.metrics->CountWork(*outcome);
  }

  void NoteAnswer(const absl::Status& status) override {
    answered_ = true;
    if (services_.metrics != nullptr) services_.metrics->CountCall(labels_, status.code());
    labels_ = {.method = labels_.method};
    if (status.ok()) return;
    const bool device_lost = HasReason(status, Reason::kDeviceLost);
    auto level = watch_.stalled() ? spdlog::level::warn : spdlog::level::debug;
    if (device_lost || HasReason(status, Reason::kInternal)) level = spdlog::level::err;
    if (spdlog::should_log(level)) {
      const LoggedCall logged({RequestId(), std::string(labels_.method), caller_.name, context_.peer()});
      spdlog::log(level, "failed with {}: {}", ReasonName(status), std::string(status.message()));
    }
    if (device_lost) services_.give_up("the GPU failed, and only a new process can use it");
  }

 private:
  // The caller's own, if it gave one that is fit to be sent back.
  const std::string& RequestId() {
    constexpr size_t kLongest = 64;
    if (!request_id_.empty()) return request_id_;
    const auto given = context_.client_metadata().find(kRequestIdHeader);
    if (given != context_.client_metadata().end()) request_id_.assign(given->second.data(), given->second.size());
    if (request_id_.empty() || request_id_.size() > kLongest ||
        !std::all_of(request_id_.begin(), request_id_.end(), absl::ascii_isprint)) {
      request_id_ = NewRequestId();
    }
    return request_id_;
  }

  absl::Status Authenticate() {
    access_generation_ = services_.access.generation();
    LINALG_ASSIGN_OR_RETURN(caller_.name, services_.access.Authenticate(context_));
    return absl::OkStatus();
  }

  bool IsRevoked() {
    if (!revoked_ && access_generation_ != services_.access.generation()) {
      const std::string name = caller_.name;
      revoked_ = !Authenticate().ok() || caller_.name != name;
    }
    return revoked_;
  }

  // Asking gRPC polls the sockets, which takes longer than a small call's work.
  bool IsCancelled() {
    const Clock::time_point now = Clock::now();
    if (now - last_heard_ < std::chrono::milliseconds(1)) return false;
    if (context_.IsCancelled()) return true;
    last_heard_ = now;
    return false;
  }

  absl::Status Send(const grpc::ByteBuffer& bytes, bool last) {
    if (IsRevoked()) return Withdrawn();
    sent_bulk_ = sent_bulk_ || bytes.Length() > kSmallCallBytes;
    if (services_.metrics != nullptr) services_.metrics->CountSent(static_cast<int64_t>(bytes.Length()));
    watch_.BeginWaiting();
    const absl::Cleanup done = [this] { watch_.EndWaiting(); };
    if (last && !sent_bulk_) {
      stream_.WriteLast(bytes, {});
    } else if (!stream_.Write(bytes)) {
      return Error(Reason::kCancelled, "the caller went away before its reply was sent");
    }
    return absl::OkStatus();
  }

  absl::Status Attempt(const Method& method) {
    LINALG_RETURN_IF_ERROR(Authenticate());
    const absl::Cleanup leave = [this] { --services_.admitted_calls; };
    // A call whose last reply is unread still has its thread. Some leeway keeps those that are just ending from
    // counting.
    constexpr int64_t kLeeway = 64;
    if (++services_.admitted_calls > services_.max_calls ||
        services_.watchdog.watched() > 2 * int64_t{services_.max_calls} + kLeeway) {
      return Error(Reason::kOverloaded, "the server has {} calls open, its limit (--max-calls)", services_.max_calls);
    }
    try {
      const absl::Status status = method(*this);
      return revoked_ ? Withdrawn() : status;
    } catch (const std::bad_alloc&) {
      return Error(Reason::kOutOfMemory, "the host ran out of memory");
    } catch (const std::exception& error) {
      return Error(Reason::kInternal, "the server failed unexpectedly: {}", Quoted(error.what()));
    }
  }

  // A request that finds its share full is refused, since waiting would hold the very bytes that there is no room for.
  absl::StatusOr<RequestBody> Admit(const grpc::ByteBuffer& bytes, Message& request) {
    RequestBody body;
    if (const auto size = static_cast<int64_t>(bytes.Length()); size > kUnchargedRequestBytes) {
      MemoryBudget& share = services_.receive_memory;
      const int64_t left_for_small = size > kSmallCallBytes ? share.capacity() / 20 : 0;
      LINALG_ASSIGN_OR_RETURN(body.memory, share.ReserveNow(size, Reason::kOverloaded, left_for_small));
    }
    LINALG_ASSIGN_OR_RETURN(body.payloads, wire::Decode(bytes, request));
    LINALG_RETURN_IF_ERROR(wire::CheckAllKnown(request));
    return body;
  }

  Metrics::CallLabels labels_;
  grpc::ServerContext& context_;
  RawStream& stream_;
  Watchdog::Watch& watch_;
  CallServices& services_;
  Caller caller_;
  std::string request_id_;  // Empty until it is needed.
  int access_generation_ = 0;
  Clock::time_point last_heard_;  // When the caller was last known to be there.
  bool sent_bulk_ = false;
  bool answered_ = false;
  bool revoked_ = false;
  bool input_ended_ = false;
};

}  // namespace

grpc::Status ServeCall(const Methods::value_type& method, grpc::ServerContext& context, RawStream& stream,
                       Watchdog::Watch& watch, CallServices& services) {
  return GrpcCall(method.first, context, stream, watch, services).Serve(method.second);
}

}  // namespace linalg
