#include "server/calls/grpc_call.h"

#include <grpcpp/support/method_handler.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "linalg/v1/program.pb.h"
#include "proto/wire/status.h"
#include "proto/wire/stopping.h"
#include "proto/wire/unknown_fields.h"
#include "server/auth/call_identity.h"
#include "server/calls/message_stream.h"
#include "server/log.h"

namespace linalg {
namespace {

using google::protobuf::Message;

constexpr char kRequestIdHeader[] = "x-request-id";
// --max-calls bounds what requests this small hold. Leaving them uncharged keeps bulk requests from crowding them out.
constexpr int64_t kUnchargedBytes = 16 << 10;

// What ties a call's error to its entry in the log: the caller's own id, if it gave one that is fit to be sent back.
std::string RequestIdOf(const grpc::ServerContext& context) {
  constexpr size_t kLongest = 64;
  std::string id;
  const auto given = context.client_metadata().find(kRequestIdHeader);
  if (given != context.client_metadata().end()) id.assign(given->second.data(), given->second.size());
  if (!id.empty() && id.size() <= kLongest && std::ranges::all_of(id, absl::ascii_isprint)) return id;
  static std::atomic<uint64_t> next = uint64_t{std::random_device()()} << 32;
  return fmt::format("{:016x}", next++);
}

Clock::time_point DeadlineOf(const grpc::ServerContext& context) {
  constexpr std::chrono::years kNever{10};
  const auto left = context.deadline() - std::chrono::system_clock::now();
  return left > kNever ? Clock::time_point::max() : Clock::now() + left;
}

// A request that finds `share` full is refused, since waiting would hold the very bytes that there is no room for.
absl::StatusOr<RequestBody> ChargeAndDecode(const grpc::ByteBuffer& bytes, MemoryBudget& share, const Caller& caller,
                                            Message& request) {
  RequestBody body;
  if (const auto size = static_cast<int64_t>(bytes.Length()); size > kUnchargedBytes) {
    const int64_t left_for_small = size > kSmallCallBytes ? share.capacity() / 20 : 0;
    LINALG_ASSIGN_OR_RETURN(body.memory,
                            share.ReserveNow(size, caller, {.left_for_others = left_for_small, .first_is_free = true}));
  }
  LINALG_ASSIGN_OR_RETURN(body.payloads, wire::Decode(bytes, request));
  LINALG_RETURN_IF_ERROR(wire::CheckAllKnown(request));
  return body;
}

// A method, and the terms on which it is served.
struct Route {
  std::string_view name() const { return std::string_view(path).substr(path.rfind('/') + 1); }

  std::string path;
  Method method;
  Audience audience;
};

// What a call holds until gRPC has sent all of it, which is after its method has returned.
struct CallHold {
  OpenCalls::Place place;
  Watchdog::Watch watch;
};

// Puts the steps of a call in order; its members do them.
class GrpcCall final : public Call {
 public:
  GrpcCall(const Route& route, grpc::ServerContext& context, RawStream& stream, CallHold& hold, CallServices& services)
      : route_(route),
        context_(context),
        hold_(hold),
        services_(services),
        caller_{.deadline = DeadlineOf(context),
                .cancelled = [this] { return messages_.IsCancelled() || !identity_.Recheck().ok(); },
                .on_planned = [this] { slot_.Release(); },
                .has_rivals = services.access.has_several_names()},
        identity_(services.access, context, caller_.name),
        labels_{.method = route.name()},
        messages_(context, stream, hold.watch, services.pollers) {}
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
    context_.AddTrailingMetadata(kRequestIdHeader, request_id());
    return wire::ToGrpc(status);
  }

  const Caller& caller() const override { return caller_; }
  bool is_unauthenticated() const override { return !identity_.authentication().ok(); }

  std::optional<absl::StatusOr<RequestBody>> Read(Message& request) override {
    grpc::ByteBuffer bytes;
    slot_.Release();
    AwaitTurn();
    // Only a call's first message is known to be on its way, so a later one gets its slot after it has arrived.
    const bool is_first = !std::exchange(has_read_, true);
    const bool is_work = route_.audience == Audience::kAuthenticated;
    if (is_work && is_first) LINALG_RETURN_IF_ERROR(slot_.Take(caller_));
    if (!identity_.standing().ok() || !messages_.Read(bytes)) return std::nullopt;
    if (metrics_ != nullptr) metrics_->CountBytes(bytes.Length(), Direction::kReceived, /*shared_memory=*/false);
    labels_.shared_memory |= messages_.used_mailbox();
    if (!identity_.Recheck().ok()) return std::nullopt;
    if (is_work && services_.max_call_time.count() > 0)
      caller_.time_limit = TimeLimit::FromNow(services_.max_call_time);
    if (is_work && !is_first) {
      services_.intake.NoteRequest(caller_);
      if (std::cmp_greater(bytes.Length(), kUnchargedBytes)) LINALG_RETURN_IF_ERROR(slot_.Take(caller_));
    }
    slot_.NoteReceived(static_cast<int64_t>(bytes.Length()));
    BookTurn(bytes);
    return ChargeAndDecode(bytes, services_.receive_memory, caller_, request);
  }

  absl::Status Write(const Message& reply, const wire::Attachments& attachments, bool last) override {
    slot_.Release();
    const grpc::ByteBuffer bytes = wire::Encode(reply, attachments);
    LINALG_RETURN_IF_ERROR(identity_.Recheck());
    BookTurn(bytes);
    AwaitTurn();
    if (metrics_ != nullptr) metrics_->CountBytes(bytes.Length(), Direction::kSent, /*shared_memory=*/false);
    return messages_.Write(bytes, last);
  }

  absl::StatusOr<Reservation> Charge(int64_t bytes) override {
    // So that no program is too long for a small server.
    MemoryBudget& share = services_.receive_memory;
    return share.ReserveNow(std::min(bytes, share.capacity() / 4), caller_, {.left_for_others = share.capacity() / 20});
  }

  absl::StatusOr<Buffer> FindShared(const v1::SharedBytes& bytes, Direction direction) override {
    LINALG_ASSIGN_OR_RETURN(Buffer found, RangeOf(bytes));
    labels_.shared_memory = true;
    if (metrics_ != nullptr) metrics_->CountBytes(found.size(), direction, /*shared_memory=*/true);
    return found;
  }

  absl::Status UseMailboxes(const v1::Mailboxes& mailboxes) override {
    LINALG_ASSIGN_OR_RETURN(Buffer requests, RangeOf(mailboxes.requests()));
    LINALG_ASSIGN_OR_RETURN(Buffer replies, RangeOf(mailboxes.replies()));
    if (std::min(requests.size(), replies.size()) < wire::Mailbox::kHeaderBytes) {
      return Error(Reason::kInvalidParameter, "a mailbox needs at least {} bytes", wire::Mailbox::kHeaderBytes);
    }
    messages_.UseMailboxes({std::move(requests), mailboxes.tag()}, {std::move(replies), mailboxes.tag()});
    return absl::OkStatus();
  }

  void NoteProgram(const Program& program, const absl::StatusOr<Outcome>& outcome) override {
    if (metrics_ != nullptr) metrics_->CountProgram(program, outcome, labels_);
    if (outcome.ok() && outcome->is_small && !outcome->replayed) services_.pacer.NoteSmallCall(Clock::now());
  }

  void NoteAnswer(const absl::Status& status) override {
    answered_ = true;
    if (metrics_ != nullptr) metrics_->CountCall(labels_, status.code());
    labels_ = {.method = route_.name()};
    if (!status.ok()) ReportFailure(status);
  }

 private:
  // A call that succeeds never pays for one.
  const std::string& request_id() { return request_id_.empty() ? request_id_ = RequestIdOf(context_) : request_id_; }

  absl::StatusOr<Buffer> RangeOf(const v1::SharedBytes& bytes) const {
    return services_.regions.Find(caller_.name, bytes.region(), bytes.offset(), bytes.size());
  }

  absl::Status Attempt() {
    if (route_.audience != Audience::kAnyone) LINALG_RETURN_IF_ERROR(identity_.authentication());
    if (route_.audience == Audience::kAuthenticated && services_.draining.HasBeenNotified() &&
        !context_.client_metadata().contains(wire::kUnderWayHeader)) {
      return Error(Reason::kOverloaded, "{}", wire::kStoppingMessage);
    }
    LINALG_RETURN_IF_ERROR(hold_.place.Take(caller_));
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
      return Error(Reason::kCancelled,
                   "the caller made no headway for {} s in sending or reading a message (--stall-timeout)",
                   services_.watchdog.patience().count());
    }
    if (messages_.WasCutShort()) return Error(Reason::kCancelled, "the call was cancelled");
    if (!identity_.standing().ok()) return identity_.standing();
    return returned;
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
    if (metrics_ != nullptr) metrics_->CountPaced(wait);
    std::this_thread::sleep_for(wait);
  }

  void ReportFailure(const absl::Status& status) {
    const bool device_lost = HasReason(status, Reason::kDeviceLost);
    auto level = hold_.watch.stalled() ? spdlog::level::warn : spdlog::level::debug;
    if (device_lost || HasReason(status, Reason::kInternal)) level = spdlog::level::err;
    if (spdlog::should_log(level)) {
      LogWithFields(level, fmt::format("failed with {}: {}", ReasonName(status), std::string(status.message())),
                    {{"request_id", request_id()},
                     {"method", std::string(route_.name())},
                     {"caller", caller_.name},
                     {"peer", hold_.watch.peer()}});
    }
    if (device_lost) services_.give_up("the GPU failed, and only a new process can use it");
  }

  const Route& route_;
  grpc::ServerContext& context_;
  CallHold& hold_;
  CallServices& services_;
  Caller caller_;
  CallIdentity identity_;
  std::string request_id_;
  Metrics* const metrics_ = services_.metrics;
  Metrics::CallLabels labels_;
  MessageStream messages_;
  std::optional<Clock::time_point> turn_;
  Intake::Slot slot_{services_.intake};
  bool has_read_ = false;
  bool answered_ = false;
};

class RouteHandler final : public grpc::internal::MethodHandler {
 public:
  RouteHandler(Route route, CallServices& services) : route_(std::move(route)), services_(services) {}

  const char* path() const { return route_.path.c_str(); }

  void RunHandler(const HandlerParameter& parameter) override {
    CallHold hold{
        .place = OpenCalls::Place(route_.audience == Audience::kAuthenticated ? services_.open_calls : own_calls_),
        .watch = Watchdog::Watch(services_.watchdog, parameter.server_context->peer(),
                                 /*may_be_slow=*/route_.audience == Audience::kAuthenticated,
                                 [&] { parameter.server_context->TryCancel(); })};
    const auto serve = [&](grpc::ServerContext* context, RawStream* stream) {
      return GrpcCall(route_, *context, *stream, hold, services_).Serve();
    };
    grpc::internal::TemplatedBidiStreamingHandler<RawStream, /*WriteNeeded=*/false>(serve).RunHandler(parameter);
  }

 private:
  const Route route_;
  CallServices& services_;
  OpenCalls own_calls_{services_.open_calls.limit()};
};

}  // namespace

std::unique_ptr<grpc::internal::RpcServiceMethod> NewRoute(std::string path, Method method, Audience audience,
                                                           CallServices& services) {
  auto* const handler =
      new RouteHandler({std::move(path), std::move(method), audience}, services);  // The entry owns it.
  return std::make_unique<grpc::internal::RpcServiceMethod>(handler->path(), grpc::internal::RpcMethod::BIDI_STREAMING,
                                                            handler);
}

}  // namespace linalg
