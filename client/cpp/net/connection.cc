#include "client/cpp/net/connection.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cpp/net/heap_fence.h"
#include "client/cpp/net/link_faults.h"
#include "core/tensor/error.h"
#include "proto/wire/status.h"
#include "proto/wire/stopping.h"

namespace linalgd::internal {
namespace {

using linalg::Error;
using linalg::Reason;

constexpr const char* kLikelyCause = "; likely cause: ";

std::string PathOf(std::string_view method) { return std::string("/linalg.v1.LinearAlgebra/").append(method); }

grpc::ChannelArguments Arguments(std::chrono::milliseconds ping_timeout) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Otherwise channels to one address would share one socket.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // The client retries by itself, and gRPC's retries would hold on to the caller's memory.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A web proxy from the environment is no way to a daemon, and a lookup of its service config only delays.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Pings find a daemon that has vanished without closing its sockets.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, static_cast<int>(ping_timeout.count()));
  // Later versions of gRPC time their other pings too.
  arguments.SetInt("grpc.http2.ping_timeout_ms", static_cast<int>(ping_timeout.count()));
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

std::shared_ptr<grpc::Channel> NewChannel(const Endpoint& endpoint, std::chrono::seconds ping_timeout) {
  const Credentials& own = endpoint.credentials;
  grpc::ChannelArguments arguments = Arguments(ping_timeout);
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, endpoint.name);
  if (!own.tls) return grpc::CreateCustomChannel(endpoint.address, grpc::InsecureChannelCredentials(), arguments);
  const grpc::SslCredentialsOptions pem{
      .pem_root_certs = own.ca, .pem_private_key = own.key, .pem_cert_chain = own.cert};
  return grpc::CreateCustomChannel(endpoint.address, grpc::SslCredentials(pem), arguments);
}

bool FailsAtOnce(grpc::Channel& channel, const CallContext& call_context) {
  const Clock::time_point until = call_context.LimitedTo(std::chrono::milliseconds(100)).deadline;
  grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/true);
  while ((state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING) && channel.WaitForStateChange(state, until)) {
    state = channel.GetState(/*try_to_connect=*/false);
  }
  return state == GRPC_CHANNEL_TRANSIENT_FAILURE;
}

void AwaitEvent(grpc::CompletionQueue& queue, const CallContext& call_context, void*& tag, bool& ok) {
  if (call_context.while_waiting == nullptr) {
    queue.Next(&tag, &ok);
    return;
  }
  do {
    call_context.NoteWaiting();
  } while (queue.AsyncNext(&tag, &ok, Clock::now() + kWaitSlice) != grpc::CompletionQueue::GOT_EVENT);
}

// What about TLS may lie behind gRPC's text of a failure; or nothing.
std::string LikelyCause(const Endpoint& endpoint, std::string text) {
  absl::AsciiStrToLower(&text);
  std::replace(text.begin(), text.end(), '_', ' ');
  const auto says = [&](const char* part) { return absl::StrContains(text, part); };
  const Credentials& own = endpoint.credentials;
  if (!text.starts_with("failed to connect")) return "";
  if (says("certificate verify failed")) {
    return "its TLS certificate has expired, or is not signed by the ca given, or with none by an authority that the "
           "system trusts";
  }
  if (says("not in peer certificate") || says("hostname verification")) {
    return "its TLS certificate is not for the host of " + endpoint.name;
  }
  if (says("wrong version number")) return "it does not use TLS; give no ca, cert or tls";
  // A daemon that does not like a handshake just hangs up.
  if (!says("socket closed") && !says("reset by peer") && !says("broken pipe") && !says("handshake failed")) return "";
  if (!own.tls) return "it expects TLS; give ca or tls; or else it is at its --max-connections";
  return own.cert.empty() ? "it expects a TLS client certificate; give cert and key"
                          : "it does not trust this client's TLS certificate";
}

}  // namespace

bool NeverConnected(const absl::Status& status) { return absl::StrContains(status.message(), ": failed to connect"); }

bool BlamesTls(const absl::Status& status) { return absl::StrContains(status.message(), kLikelyCause); }

class Connection::Context {
 public:
  Context(const Connection& connection, const CallContext& call_context)
      : endpoint_(connection.endpoint_), call_context_(call_context), on_stop_(call_context.stop, Cancel{&grpc_}) {
    grpc_.set_deadline(call_context.deadline);
    grpc_.AddMetadata("linalg-affinity", connection.affinity_);
    if (call_context.record != nullptr && call_context.record->IsUnderWay(connection.link())) {
      grpc_.AddMetadata(linalg::wire::kUnderWayHeader, "1");
    }
    // gRPC's own call credentials would refuse to travel without TLS.
    const std::string& token = endpoint_.credentials.token;
    if (!token.empty()) grpc_.AddMetadata("authorization", "Bearer " + token);
  }

  grpc::ClientContext& grpc() { return grpc_; }
  const CallContext& call_context() const { return call_context_; }
  void set_ping_timeout(std::chrono::seconds timeout) { ping_timeout_ = timeout; }

  grpc::ByteBuffer Encode(const Message& request, const Attachments& attachments) const {
    grpc::ByteBuffer bytes = linalg::wire::Encode(request, attachments);
    endpoint_.traffic->sent += static_cast<int64_t>(bytes.Length());
    return bytes;
  }

  absl::StatusOr<Payloads> Decode(const grpc::ByteBuffer& bytes, Message& reply) const {
    endpoint_.traffic->received += static_cast<int64_t>(bytes.Length());
    return linalg::wire::Decode(bytes, reply);
  }

  // Gives gRPC's own errors a reason.
  absl::Status Explain(const grpc::Status& ended) const {
    absl::Status status = linalg::wire::FromGrpc(ended);
    if (status.ok()) return status;
    LINALG_RETURN_IF_ERROR(call_context_.Check());
    const bool from_daemon = !linalg::ReasonName(status).empty();
    if (const auto fault = from_daemon ? std::nullopt : ExplainLinkFault(status, endpoint_.address)) {
      if (IsPingTimeout(*fault)) endpoint_.link->NotePingTimeout(ping_timeout_);
      return *fault;
    }
    if (absl::IsUnauthenticated(status)) {
      return Error(Reason::kUnauthenticated, "linalgd at {} refused {}: {}", endpoint_.address,
                   endpoint_.credentials.token.empty() ? "a call without a token" : "the token", ended.error_message());
    }
    // A daemon that is stopping cancels the calls that it cannot finish.
    if (absl::IsCancelled(status) ||
        (!from_daemon && (absl::IsUnavailable(status) || absl::IsUnknown(status) || absl::IsInternal(status)))) {
      const std::string cause = LikelyCause(endpoint_, ended.error_message());
      return Error(Reason::kUnreachable, "cannot reach linalgd at {}: {}{}{}", endpoint_.address, ended.error_message(),
                   cause.empty() ? "" : kLikelyCause, cause);
    }
    if (from_daemon) return status;
    if (absl::IsDeadlineExceeded(status)) return CallContext{.deadline = Clock::time_point::min()}.Check();
    if (absl::IsUnimplemented(status)) {
      return absl::UnimplementedError(endpoint_.address +
                                      ": another kind of gRPC server is there, or an older linalgd");
    }
    return linalg::WithContext(status, endpoint_.address);
  }

 private:
  struct Cancel {
    void operator()() const { context->TryCancel(); }
    grpc::ClientContext* context;
  };

  const Endpoint& endpoint_;
  const CallContext& call_context_;
  std::chrono::seconds ping_timeout_{0};  // Of its channel.
  grpc::ClientContext grpc_;
  std::stop_callback<Cancel> on_stop_;
};

Connection::Connection(const Endpoint& endpoint, std::string affinity)
    : endpoint_(endpoint), affinity_(std::move(affinity)) {}

// A channel that once failed to connect refuses calls for seconds after its daemon is back. A new one tries at once.
std::shared_ptr<grpc::Channel> Connection::Channel(Context& context) const {
  const std::lock_guard lock(mutex_);
  if (const std::chrono::seconds timeout = link().ping_timeout(); std::exchange(ping_timeout_, timeout) != timeout)
    channel_.reset();
  context.set_ping_timeout(ping_timeout_);
  if (!channel_ || channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    channel_ = NewChannel(endpoint_, ping_timeout_);
    // gRPC 1.51 reads the errno of connect() only after other calls, which on rare occasions replace it. A sound
    // connection then fails, so only a second failure is believed.
    if (FailsAtOnce(*channel_, context.call_context())) channel_ = NewChannel(endpoint_, ping_timeout_);
  }
  return channel_;
}

absl::StatusOr<Payloads> Connection::Call(std::string_view method, const CallContext& call_context,
                                          const Message& request, Message& reply,
                                          const Attachments& attachments) const {
  grpc::CompletionQueue queue;
  Context context(*this, call_context);
  const auto call =
      grpc::GenericStub(Channel(context))
          .PrepareUnaryCall(&context.grpc(), PathOf(method), context.Encode(request, attachments), &queue);
  grpc::ByteBuffer bytes;
  grpc::Status status;
  void* tag = &status;
  bool ok = false;
  call->StartCall();
  call->Finish(&bytes, &status, tag);
  AwaitEvent(queue, call_context, tag, ok);
  LINALG_RETURN_IF_ERROR(context.Explain(status));
  return context.Decode(bytes, reply);
}

void Connection::Disconnect() {
  const std::lock_guard lock(mutex_);
  channel_.reset();
}

struct Duplex::State {
  State(const Connection& connection, const CallContext& call_context) : context(connection, call_context) {}

  void StartWrite(const grpc::ByteBuffer& request, bool last) {
    writing = started = true;
    closed = last;
    grpc::WriteOptions options;
    if (last) options.set_last_message();
    stream->Write(request, options, &writing);
  }

  // Each operation's tag is the flag that says it is under way. Returns that flag, or null if the operation failed.
  bool* Await(PollClock::time_point poll_until = {}) {
    void* tag = nullptr;
    bool ok = false;
    bool found = false;
    while (!found && PollClock::now() < poll_until) {
      found = queue.AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) == grpc::CompletionQueue::GOT_EVENT;
    }
    if (!found) AwaitEvent(queue, context.call_context(), tag, ok);
    *static_cast<bool*>(tag) = false;
    return ok ? static_cast<bool*>(tag) : nullptr;
  }

  std::shared_ptr<HeapFence> fence;  // From the first large reply on.
  grpc::CompletionQueue queue;
  Connection::Context context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  grpc::ByteBuffer reply;
  bool writing = false;
  bool reading = false;
  bool started = false;
  bool closed = false;  // No more can be written.
  bool finished = false;
};

Duplex::Duplex(const Connection& connection, std::string_view method, const CallContext& call_context)
    : state_(std::make_unique<State>(connection, call_context)) {
  // The headers leave with the first request, so starting has no event of its own.
  state_->context.grpc().set_initial_metadata_corked(true);
  state_->stream = grpc::GenericStub(connection.Channel(state_->context))
                       .PrepareCall(&state_->context.grpc(), PathOf(method), &state_->queue);
  state_->stream->StartCall(nullptr);
}

Duplex::~Duplex() {
  if (state_->started && !state_->finished) {
    state_->context.grpc().TryCancel();
    state_->closed = true;
    Finish().IgnoreError();
  }
  state_->queue.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; state_->queue.Next(&tag, &ok);) continue;
}

bool Duplex::writing() const { return state_->writing; }
bool Duplex::reading() const { return state_->reading; }

void Duplex::StartWrite(const Message& request, const Attachments& attachments, bool last) {
  state_->StartWrite(state_->context.Encode(request, attachments), last);
}

void Duplex::PutOrStartWrite(const Message& request, const Attachments& attachments, const Mailbox& mailbox) {
  const grpc::ByteBuffer bytes = state_->context.Encode(request, attachments);
  if (!Put(mailbox, bytes)) return state_->StartWrite(bytes, /*last=*/false);
  state_->context.call_context().NoteShared(static_cast<int64_t>(bytes.Length()));
}

bool Duplex::ReadFrom(const Mailbox& mailbox, PollClock::time_point until) {
  if (!Take(mailbox, until, state_->reply)) return false;
  state_->context.call_context().NoteShared(static_cast<int64_t>(state_->reply.Length()));
  return true;
}

void Duplex::StartRead() {
  state_->reading = true;
  state_->stream->Read(&state_->reply, &state_->reading);
}

Duplex::Event Duplex::Next(PollClock::time_point poll_until) {
  const bool* done = state_->Await(poll_until);
  if (done != nullptr) return done == &state_->writing ? Event::kWritten : Event::kRead;
  state_->closed = true;
  return Event::kEnded;
}

absl::StatusOr<Payloads> Duplex::TakeReply(Message& reply) {
  grpc::ByteBuffer bytes;
  bytes.Swap(&state_->reply);
  constexpr size_t kLargeReplyBytes = 128 << 10;
  if (bytes.Length() > kLargeReplyBytes) {
    if (!state_->fence) state_->fence = HeapFence::Shared();
    state_->fence->RaiseAbove(bytes);
  }
  return state_->context.Decode(bytes, reply);
}

absl::Status Duplex::Finish() {
  State& state = *state_;
  if (!state.started) return absl::OkStatus();
  while (state.writing) state.Await();
  if (!state.closed) {
    state.writing = true;
    state.stream->WritesDone(&state.writing);
  }
  while (state.writing || state.reading) state.Await();
  // gRPC withholds the status until every reply has been read.
  do {
    StartRead();
  } while (state.Await() != nullptr);
  grpc::Status status;
  state.stream->Finish(&status, &state.reading);
  state.Await();
  state.finished = true;
  return state.context.Explain(status);
}

absl::Status Duplex::FinishEarly() {
  LINALG_RETURN_IF_ERROR(Finish());
  return Error(Reason::kInternal, "the daemon ended a call without error, but with replies missing");
}

}  // namespace linalgd::internal
