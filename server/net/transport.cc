// The synchronous API, because the callback API of gRPC 1.51 delays a call by up to 100 ms after a second of quiet.
// Every method is registered as a stream of raw bytes, so that a call can be refused before its body is read.
#include "server/net/transport.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/method_handler.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <climits>
#include <future>
#include <list>

#include "server/calls/grpc_call.h"
#include "server/methods/health_methods.h"
#include "server/net/grpc_receiver.h"

namespace linalg {
namespace {

// Holds a call's place and its watch until gRPC has sent all of it, which is after its method has returned.
class RouteHandler final : public grpc::internal::MethodHandler {
 public:
  RouteHandler(const Route& route, CallServices& services) : route_(route), services_(services) {}

  void RunHandler(const HandlerParameter& parameter) override {
    CallHold hold{.place = OpenCalls::Place(route_.open_calls),
                  .watch = Watchdog::Watch(services_.watchdog, [&] { parameter.server_context->TryCancel(); })};
    const auto serve = [&](grpc::ServerContext* context, RawStream* stream) {
      return ServeCall(route_, *context, *stream, hold, services_);
    };
    grpc::internal::TemplatedBidiStreamingHandler<RawStream, /*WriteNeeded=*/false>(serve).RunHandler(parameter);
  }

 private:
  const Route& route_;
  CallServices& services_;
};

class RawService : public grpc::Service {
 public:
  void Add(Route route, CallServices& services) {
    const Route& kept = routes_.emplace_back(std::move(route));
    AddMethod(new grpc::internal::RpcServiceMethod(kept.path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING,
                                                   new RouteHandler(kept, services)));
  }

 private:
  std::list<Route> routes_;  // gRPC keeps pointers into them.
};

void Configure(grpc::ServerBuilder& builder, const Settings& settings) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(settings.max_message_bytes));
  // gRPC inflates a message whole before it looks at its size, and floating-point numbers hardly shrink anyway.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  // The margin leaves room for health, and lets the daemon say why it refuses a call.
  constexpr int64_t kStreamMargin = 128;
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                             static_cast<int>(std::min<int64_t>(settings.max_calls + kStreamMargin, INT_MAX)));
  // A connection that never begins to speak is a stall too.
  const int64_t handshake_ms = settings.stall_seconds > 0 ? int64_t{1000} * settings.stall_seconds : INT_MAX;
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                             static_cast<int>(std::min<int64_t>(handshake_ms, INT_MAX)));
  // Clients ping to notice a server that has vanished in the middle of a long call.
  constexpr int kShortestPingIntervalMs = 5000;
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kShortestPingIntervalMs);
  // With the default of 2, most calls of a busy server would start a thread and end it.
  constexpr int kIdleThreads = 64;
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);
  // A backstop for messages that are still arriving, and so not yet charged.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(settings.host_memory_bytes));
}

Listener::Limits ListenerLimits(const Settings& settings) {
  // The watchdog goes first, so that the log names the call.
  constexpr std::chrono::seconds kLag{2};
  const std::chrono::seconds stall(settings.stall_seconds);
  return {.connections = settings.max_connections, .send_timeout = stall.count() > 0 ? stall + kLag : stall};
}

class GrpcTransport final : public Transport {
 public:
  GrpcTransport(const Settings& settings, const Methods& methods, Parts parts)
      : services_{.access = parts.access,
                  .receive_memory = parts.receive_memory,
                  .metrics = parts.metrics,
                  .give_up = std::move(parts.give_up),
                  .watchdog = Watchdog(std::chrono::seconds(settings.stall_seconds)),
                  .pacer = BulkPacer(settings.shared_bytes_per_second)},
        open_calls_(parts.open_calls),
        health_checks_(settings.max_calls),
        health_watches_(settings.max_calls),
        credentials_(parts.access.Credentials()) {
    for (const auto& [name, method] : methods) {
      std::string path = name.starts_with('/') ? name : fmt::format("/{}/{}", kServiceName, name);
      service_.Add({std::move(path), method, Audience::kAuthenticated, open_calls_}, services_);
    }
    service_.Add(
        {"/grpc.health.v1.Health/Check", HealthCheckMethod(services_.draining), Audience::kAnyone, health_checks_},
        services_);
    service_.Add(
        {"/grpc.health.v1.Health/Watch", HealthWatchMethod(services_.draining), Audience::kAnyone, health_watches_},
        services_);
  }

  absl::Status Listen(const Settings& settings) {
    // Protobuf would write to standard error for each request that has a string which is not UTF-8.
    google::protobuf::SetLogHandler([](google::protobuf::LogLevel level, const char*, int, const std::string& text) {
      spdlog::log(level == google::protobuf::LOGLEVEL_FATAL ? spdlog::level::critical : spdlog::level::debug, "{}",
                  text);
    });
    // gRPC would do the same for each handshake that fails.
    gpr_set_log_function([](gpr_log_func_args* entry) {
      const std::string_view text = entry->message;
      spdlog::log(text.starts_with("assertion failed") ? spdlog::level::critical : spdlog::level::debug, "gRPC: {}",
                  text);
    });
    grpc::EnableDefaultHealthCheckService(false);
    grpc::ServerBuilder builder;
    Configure(builder, settings);
    builder.RegisterService(&service_);
    LINALG_ASSIGN_OR_RETURN(listener_, Listener::Bind(settings.listen, ListenerLimits(settings)));
    addresses_ = listener_->addresses();
    Listener::Receiver receiver = AddReceiver(builder, credentials_);
    server_ = builder.BuildAndStart();
    if (!server_) return absl::InternalError("gRPC could not start its server");
    listener_->Start(std::move(receiver));
    return absl::OkStatus();
  }

  const std::vector<std::string>& addresses() const override { return addresses_; }

  void Drain(std::chrono::seconds grace) override {
    services_.draining.Notify();
    listener_.reset();
    stopped_ =
        std::async(std::launch::async, [this, grace] { server_->Shutdown(std::chrono::system_clock::now() + grace); });
    // A cancelled call lasts for as long as its caller leaves a write unread.
    const Clock::time_point latest = Clock::now() + grace + 2 * kTimeToDeliver;
    // gRPC would also wait up to 20 s for each idle client to answer a ping.
    constexpr std::chrono::milliseconds kPollInterval{50};
    Clock::time_point last_busy = Clock::now();
    while (stopped_.wait_for(kPollInterval) != std::future_status::ready && Clock::now() < latest) {
      if (open_calls_.size() > 0) last_busy = Clock::now();
      if (Clock::now() - last_busy > kTimeToDeliver) grpc_server_cancel_all_calls(server_->c_server());
    }
  }

 private:
  CallServices services_;
  OpenCalls& open_calls_;
  // Apart, so that unauthenticated callers cannot crowd out work, nor work or watchers a probe.
  OpenCalls health_checks_;
  OpenCalls health_watches_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;  // gRPC asks them at each handshake.
  RawService service_;
  std::vector<std::string> addresses_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Listener> listener_;
  std::future<void> stopped_;  // Last, since destroying it waits for calls that use the rest.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> Transport::Start(const Settings& settings, const Methods& methods,
                                                            Parts parts) {
  auto transport = std::make_unique<GrpcTransport>(settings, methods, std::move(parts));
  LINALG_RETURN_IF_ERROR(transport->Listen(settings));
  return transport;
}

}  // namespace linalg
