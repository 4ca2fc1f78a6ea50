#include "server/calls/grpc_call.h"

#include <spdlog/spdlog.h>

#include <thread>
#include <utility>

#include "proto/wire/status.h"
#include "proto/wire/unknown_fields.h"
#include "server/auth/call_identity.h"
#include "server/calls/call_account.h"
#include "server/calls/request_id.h"
#include "server/log.h"

namespace linalg {
namespace {

using google::protobuf::Message;

Clock::time_point DeadlineOf(const grpc::ServerContext& context) {
  constexpr std::chrono::years kNever{10};
  const auto left = context.deadline() - std::chrono::system_clock::now();
  return left > kNever ? Clock::time_point::max() : Clock::now() + left;
}

// A request that finds `share` full is refused, since waiting would hold the very bytes that there is no room for.
absl::StatusOr<RequestBody> ChargeAndDecode(const grpc::ByteBuffer& bytes, MemoryBudget& share, Message& request) {
  // --max-calls bounds what these hold. Leaving them uncharged keeps bulk requests from crowding them out.
  constexpr int64_t kUnchargedBytes = 16 << 10;
  RequestBody body;
  if (const auto size = static_cast<int64_t>(bytes.Length()); size > kUnchargedBytes) {
    const int64_t left_for_small = size > kSmallCallBytes ? share.capacity() / 20 : 0;
    LINALG_ASSIGN_OR_RETURN(body.memory, share.ReserveNow(size, Reason::kOverloaded, left_for_small));
  }
  LINALG_ASSIGN_OR_RETURN(body.payloads, wire::Decode(bytes, request));
  LINALG_RETURN_IF_ERROR(wire::CheckAllKnown(request));
  return body;
}

// Puts the steps of a call in order; its members do them.
class GrpcCall final : public Call {
 public:
  GrpcCall(const Route& route, grpc::ServerContext& context, RawStream& stream, CallHold& hold, CallServices& services)
      : route_(route),
        context_(context),
        hold_(hold),
        services_(services),
        caller_{.deadline = DeadlineOf(context), .cancelled = [this] { return messages_.IsCancelled(); }},
        identity_(services.access, context, caller_.name),
        peer_(context.peer()),
        request_id_(context),
        account_(services.metrics, route.name()),
        messages_(context, stream, hold.watch) {}
  GrpcCall(const GrpcCall&) = delete;
  GrpcCall& operator=(const GrpcCall&) = delete;

  grpc::Status Serve() {
    const absl::Status status = Verdict(Attempt());
    hold_.place.BeginEnding();
    // Clients close an idle stream by cancelling it, which fails no program.
    const bool closed_by_caller = status.ok() || (messages_.WasCutShort() && !hold_.watch.stalled());
    if (!answered_ || !closed_by_caller) NoteAnswer(status);
    // A server that drains closes a connection with its last call, and what the system has yet to send may be lost.
    if (messages_.sent_bulk() && services_.draining.HasBeenNotified()) std::this_thread::sleep_for(kTimeToDeliver / 2);
    hold_.watch.BeginWaiting();  // For gRPC to send the status.
    if (status.ok()) return grpc::Status::OK;
    context_.AddTrailingMetadata(wire::kReasonTrailer, ReasonName(status));
    context_.AddTrailingMetadata(kRequestIdHeader, request_id_.Get());
    return wire::ToGrpc(status);
  }

  const Caller& caller() const override { return caller_; }
  bool is_unauthenticated() const override { return !identity_.authentication().ok(); }

  std::optional<absl::StatusOr<RequestBody>> Read(Message& request) override {
    grpc::ByteBuffer bytes;
    AwaitTurn();
    if (!identity_.standing().ok() || !messages_.Read(bytes)) return std::nullopt;
    account_.CountReceived(bytes.Length());
    if (!identity_.Recheck().ok()) return std::nullopt;
    BookTurn(bytes);
    return ChargeAndDecode(bytes, services_.receive_memory, request);
  }

  absl::Status Write(const Message& reply, const wire::Attachments& attachments) override {
    return Send(wire::Encode(reply, attachments), /*last=*/false);
  }

  absl::Status WriteLast(const Message& reply, const wire::Attachments& attachments) override {
    return Send(wire::Encode(reply, attachments), /*last=*/true);
  }

  void NoteProgram(const Program& program, const absl::StatusOr<Outcome>& outcome) override {
    account_.CountProgram(program, outcome);
    if (outcome.ok() && outcome->is_small && !outcome->replayed) services_.pacer.NoteSmallCall(Clock::now());
  }

  void NoteAnswer(const absl::Status& status) override {
    answered_ = true;
    account_.CountAnswer(status.code());
    if (!status.ok()) ReportFailure(status);
  }

 private:
  absl::Status Attempt() {
    if (route_.audience == Audience::kAuthenticated) LINALG_RETURN_IF_ERROR(identity_.authentication());
    if (!hold_.place.Take()) {
      return Error(Reason::kOverloaded, "the server has {} calls open, its limit (--max-calls)",
                   route_.open_calls.limit());
    }
    try {
      return route_.method(*this);
    } catch (const std::bad_alloc&) {
      return Error(Reason::kOutOfMemory, "the host ran out of memory");
    } catch (const std::exception& error) {
      return Error(Reason::kInternal, "the server failed unexpectedly: {}", Quoted(error.what()));
    }
  }

  // A method cannot tell why its input ended, so these causes overrule what it returned.
  absl::Status Verdict(absl::Status returned) const {
    if (hold_.watch.stalled()) {
      return Error(Reason::kCancelled, "the caller took more than {} s to send or to read a message (--stall-timeout)",
                   services_.watchdog.patience().count());
    }
    if (messages_.WasCutShort()) return Error(Reason::kCancelled, "the call was cancelled");
    if (!identity_.standing().ok()) return identity_.standing();
    return returned;
  }

  absl::Status Send(const grpc::ByteBuffer& bytes, bool last) {
    LINALG_RETURN_IF_ERROR(identity_.Recheck());
    account_.CountSent(bytes.Length());
    BookTurn(bytes);
    AwaitTurn();
    return messages_.Write(bytes, last);
  }

  // A request's turn is awaited only before the next message, when the call no longer holds that request's memory.
  void BookTurn(const grpc::ByteBuffer& message) {
    const auto bytes = static_cast<int64_t>(message.Length());
    if (bytes > kSmallCallBytes) turn_ = services_.pacer.Book(bytes, Clock::now());
  }

  void AwaitTurn() {
    if (!turn_) return;
    // Half of what is left before the deadline, so that pacing alone does not make the call miss it.
    const Clock::time_point now = Clock::now();
    const Clock::duration wait = std::min(*std::exchange(turn_, std::nullopt) - now, (caller_.deadline - now) / 2);
    if (wait <= Clock::duration::zero() || messages_.IsCancelled()) return;
    account_.CountPaced(wait);
    std::this_thread::sleep_for(wait);
  }

  void ReportFailure(const absl::Status& status) {
    const bool device_lost = HasReason(status, Reason::kDeviceLost);
    auto level = hold_.watch.stalled() ? spdlog::level::warn : spdlog::level::debug;
    if (device_lost || HasReason(status, Reason::kInternal)) level = spdlog::level::err;
    if (spdlog::should_log(level)) {
      const LoggedCall logged({request_id_.Get(), std::string(route_.name()), caller_.name, peer_});
      spdlog::log(level, "failed with {}: {}", ReasonName(status), std::string(status.message()));
    }
    if (device_lost) services_.give_up("the GPU failed, and only a new process can use it");
  }

  const Route& route_;
  grpc::ServerContext& context_;
  CallHold& hold_;
  CallServices& services_;
  Caller caller_;
  CallIdentity identity_;
  const std::string peer_;  // gRPC forgets it when the call is cancelled.
  RequestId request_id_;
  CallAccount account_;
  MessageStream messages_;
  std::optional<Clock::time_point> turn_;
  bool answered_ = false;
};

}  // namespace

grpc::Status ServeCall(const Route& route, grpc::ServerContext& context, RawStream& stream, CallHold& hold,
                       CallServices& services) {
  return GrpcCall(route, context, stream, hold, services).Serve();
}

}  // namespace linalg
