// The synchronous API, because the callback API of gRPC 1.51 delays a call by up to 100 ms after a second of quiet.
// Every method is registered as a stream of raw bytes, so that a call can be refused before its body is read.
#include "server/transport.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/method_handler.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <future>
#include <list>
#include <thread>

#include "proto/wire/status.h"
#include "proto/wire/unknown_fields.h"

namespace linalg {
namespace {

using google::protobuf::Message;
using RawStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

constexpr char kServiceName[] = "linalg.v1.LinearAlgebra";

// --max-calls bounds what these hold. Leaving them uncharged keeps bulk requests from crowding them out.
constexpr int64_t kUnchargedRequestBytes = 16 << 10;

constexpr std::chrono::milliseconds kTimeToDeliver{1000};  // For replies that are still in the system's buffers.

// What all calls share.
struct CallLimits {
  MemoryBudget& receive_memory;
  const int max_calls;
  const std::function<void()> on_device_lost;
  std::atomic<int> open_calls = 0;
  std::atomic<int> unfinished_calls = 0;  // Also those whose method has returned and whose last reply is on its way.
  std::atomic<bool> draining = false;
};

Clock::time_point DeadlineOf(const grpc::ServerContext& context) {
  constexpr std::chrono::years kNever{10};
  const auto left = context.deadline() - std::chrono::system_clock::now();
  return left > kNever ? Clock::time_point::max() : Clock::now() + left;
}

class GrpcCall final : public Call {
 public:
  GrpcCall(std::string_view method, grpc::ServerContext& context, RawStream& stream, CallLimits& limits)
      : method_(method),
        context_(context),
        stream_(stream),
        limits_(limits),
        admitted_(++limits.open_calls <= limits.max_calls),
        caller_{.deadline = DeadlineOf(context), .cancelled = [this] { return IsCancelled(); }} {}
  GrpcCall(const GrpcCall&) = delete;
  GrpcCall& operator=(const GrpcCall&) = delete;
  ~GrpcCall() override { --limits_.open_calls; }

  grpc::Status Serve(const Method& method) {
    const absl::Status status = Attempt(method);
    // A server that drains closes a connection with its last call, and what the system has yet to send may be lost.
    if (sent_bulk_ && limits_.draining) std::this_thread::sleep_for(kTimeToDeliver / 2);
    if (status.ok()) return grpc::Status::OK;
    NoteFailure(status);
    context_.AddTrailingMetadata(wire::kReasonTrailer, ReasonName(status));
    return wire::ToGrpc(status);
  }

  const Caller& caller() const override { return caller_; }

  std::optional<absl::StatusOr<RequestBody>> Read(Message& request) override {
    grpc::ByteBuffer bytes;
    if (!stream_.Read(&bytes)) return std::nullopt;
    last_heard_ = Clock::now();
    return Admit(bytes, request);
  }

  absl::Status Write(const Message& reply, const wire::Attachments& attachments) override {
    return Send(wire::Encode(reply, attachments), /*last=*/false);
  }

  absl::Status WriteLast(const Message& reply, const wire::Attachments& attachments) override {
    return Send(wire::Encode(reply, attachments), /*last=*/true);
  }

  void NoteFailure(const absl::Status& status) override {
    const bool device_lost = HasReason(status, Reason::kDeviceLost);
    const auto level = device_lost || HasReason(status, Reason::kInternal) ? spdlog::level::err : spdlog::level::debug;
    if (spdlog::should_log(level)) {
      spdlog::log(level, "{} from {} failed with {}: {}", method_, context_.peer(), ReasonName(status),
                  std::string(status.message()));
    }
    if (device_lost) limits_.on_device_lost();
  }

 private:
  // Asking gRPC polls the sockets, which takes longer than a small call's work.
  bool IsCancelled() {
    const Clock::time_point now = Clock::now();
    if (now - last_heard_ < std::chrono::milliseconds(1)) return false;
    if (context_.IsCancelled()) return true;
    last_heard_ = now;
    return false;
  }

  absl::Status Send(const grpc::ByteBuffer& bytes, bool last) {
    sent_bulk_ = sent_bulk_ || bytes.Length() > kSmallCallBytes;
    if (last && !sent_bulk_) {
      stream_.WriteLast(bytes, {});
    } else if (!stream_.Write(bytes)) {
      return Error(Reason::kCancelled, "the caller went away before its reply was sent");
    }
    return absl::OkStatus();
  }

  absl::Status Attempt(const Method& method) {
    if (!admitted_) {
      return Error(Reason::kOverloaded, "the server has {} calls open, its limit (--max-calls)", limits_.max_calls);
    }
    try {
      return method(*this);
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
      MemoryBudget& share = limits_.receive_memory;
      const int64_t left_for_small = size > kSmallCallBytes ? share.capacity() / 20 : 0;
      LINALG_ASSIGN_OR_RETURN(body.memory, share.ReserveNow(size, Reason::kOverloaded, left_for_small));
    }
    LINALG_ASSIGN_OR_RETURN(body.payloads, wire::Decode(bytes, request));
    LINALG_RETURN_IF_ERROR(wire::CheckAllKnown(request));
    return body;
  }

  const std::string_view method_;
  grpc::ServerContext& context_;
  RawStream& stream_;
  CallLimits& limits_;
  const bool admitted_;
  const Caller caller_;
  Clock::time_point last_heard_;  // When the caller was last known to be there.
  bool sent_bulk_ = false;
};

// Counts a call until gRPC has sent all of it.
class CountingHandler final : public grpc::internal::MethodHandler {
 public:
  using Serve = std::function<grpc::Status(grpc::ServerContext*, RawStream*)>;

  CountingHandler(Serve serve, std::atomic<int>& count) : handler_(std::move(serve)), count_(count) {}

  void RunHandler(const HandlerParameter& parameter) override {
    ++count_;
    handler_.RunHandler(parameter);
    --count_;
  }

 private:
  grpc::internal::TemplatedBidiStreamingHandler<RawStream, /*WriteNeeded=*/false> handler_;
  std::atomic<int>& count_;
};

class RawService : public grpc::Service {
 public:
  RawService(Methods methods, CallLimits& limits) : methods_(std::move(methods)) {
    for (const Methods::value_type& method : methods_) {
      const auto serve = [&method, &limits](grpc::ServerContext* context, RawStream* stream) {
        return GrpcCall(method.first, *context, *stream, limits).Serve(method.second);
      };
      const std::string& path = paths_.emplace_back(fmt::format("/{}/{}", kServiceName, method.first));
      AddMethod(new grpc::internal::RpcServiceMethod(path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING,
                                                     new CountingHandler(serve, limits.unfinished_calls)));
    }
  }

 private:
  const Methods methods_;
  std::list<std::string> paths_;  // gRPC keeps pointers to them.
};

void Configure(grpc::ServerBuilder& builder, const Settings& settings) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(settings.max_message_bytes));
  // gRPC inflates a message whole before it looks at its size, and floating-point numbers hardly shrink anyway.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  // Otherwise a second daemon would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients ping to notice a server that has vanished in the middle of a long call.
  constexpr int kShortestPingIntervalMs = 5000;
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kShortestPingIntervalMs);
  // With the default of 2, most calls of a busy server would start a thread and end it.
  constexpr int kIdleThreads = 64;
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);
  // A backstop for messages that are still arriving, and so not yet charged.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(settings.host_memory_bytes));
}

class GrpcTransport final : public Transport {
 public:
  GrpcTransport(const Settings& settings, Methods methods, MemoryBudget& receive_memory,
                std::function<void()> on_device_lost)
      : limits_{receive_memory, settings.max_calls, std::move(on_device_lost)}, service_(std::move(methods), limits_) {}

  absl::Status Listen(const Settings& settings) {
    // Protobuf would write to standard error for each request that has a string which is not UTF-8.
    google::protobuf::SetLogHandler([](google::protobuf::LogLevel level, const char*, int, const std::string& text) {
      spdlog::log(level == google::protobuf::LOGLEVEL_FATAL ? spdlog::level::critical : spdlog::level::debug, "{}",
                  text);
    });
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    Configure(builder, settings);
    builder.RegisterService(&service_);
    std::vector<int> ports(settings.listen.size());
    for (size_t i = 0; i < ports.size(); ++i) {
      LINALG_RETURN_IF_ERROR(settings.listen[i].CheckAvailable());
      builder.AddListeningPort(settings.listen[i].text(), grpc::InsecureServerCredentials(), &ports[i]);
    }
    server_ = builder.BuildAndStart();
    for (size_t i = 0; i < ports.size(); ++i) {
      if (ports[i] == 0) {
        return absl::UnavailableError(
            fmt::format("cannot listen on {}: it is in use, or not this process's to bind", settings.listen[i].text()));
      }
      addresses_.push_back(settings.listen[i].Bound(ports[i]));
    }
    if (!server_) return absl::InternalError("gRPC could not start its server");
    server_->GetHealthCheckService()->SetServingStatus(kServiceName, true);
    return absl::OkStatus();
  }

  const std::vector<std::string>& addresses() const override { return addresses_; }

  void Drain(std::chrono::seconds grace) override {
    limits_.draining = true;
    server_->GetHealthCheckService()->Shutdown();
    const std::future<void> stopped =
        std::async(std::launch::async, [&] { server_->Shutdown(std::chrono::system_clock::now() + grace); });
    // gRPC would also wait for those who watch health, and up to 20 s for each idle client to answer a ping.
    constexpr std::chrono::milliseconds kPollInterval{50};
    Clock::time_point last_busy = Clock::now();
    while (stopped.wait_for(kPollInterval) != std::future_status::ready) {
      if (limits_.unfinished_calls > 0) last_busy = Clock::now();
      if (Clock::now() - last_busy > kTimeToDeliver) grpc_server_cancel_all_calls(server_->c_server());
    }
  }

 private:
  CallLimits limits_;
  RawService service_;
  std::vector<std::string> addresses_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> Transport::Start(const Settings& settings, Methods methods,
                                                            MemoryBudget& receive_memory,
                                                            std::function<void()> on_device_lost) {
  auto transport =
      std::make_unique<GrpcTransport>(settings, std::move(methods), receive_memory, std::move(on_device_lost));
  LINALG_RETURN_IF_ERROR(transport->Listen(settings));
  return transport;
}

}  // namespace linalg
