// The synchronous API, because the callback API of gRPC 1.51 delays a call by up to 100 ms after a second of quiet.
// Every method is registered as a stream of raw bytes, so that a call can be refused before its body is read.
#include "server/transport.h"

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

#include "server/grpc_call.h"

namespace linalg {
namespace {

// Keeps a watch on a call until gRPC has sent all of it, which is after its method has returned.
class WatchedHandler final : public grpc::internal::MethodHandler {
 public:
  WatchedHandler(const Methods::value_type& method, CallServices& services) : method_(method), services_(services) {}

  void RunHandler(const HandlerParameter& parameter) override {
    Watchdog::Watch watch(services_.watchdog, [&] { parameter.server_context->TryCancel(); });
    grpc::internal::TemplatedBidiStreamingHandler<RawStream, /*WriteNeeded=*/false>([&](grpc::ServerContext* context,
                                                                                        RawStream* stream) {
      return ServeCall(method_, *context, *stream, watch, services_);
    }).RunHandler(parameter);
  }

 private:
  const Methods::value_type& method_;
  CallServices& services_;
};

class RawService : public grpc::Service {
 public:
  RawService(Methods methods, CallServices& services) : methods_(std::move(methods)) {
    for (const Methods::value_type& method : methods_) {
      const std::string& name = method.first;
      const std::string& path =
          paths_.emplace_back(name.starts_with('/') ? name : fmt::format("/{}/{}", kServiceName, name));
      AddMethod(new grpc::internal::RpcServiceMethod(path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING,
                                                     new WatchedHandler(method, services)));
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
  // Health is served by gRPC itself, outside --max-calls. The margin lets the daemon say why it refuses its own.
  constexpr int64_t kStreamMargin = 128;
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                             static_cast<int>(std::min<int64_t>(settings.max_calls + kStreamMargin, INT_MAX)));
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
  GrpcTransport(const Settings& settings, Methods methods, Parts parts)
      : services_{parts.access,  parts.receive_memory, parts.watchdog,
                  parts.metrics, settings.max_calls,   std::move(parts.give_up)},
        service_(std::move(methods), services_) {}

  absl::Status Listen(const Settings& settings) {
    // Protobuf would write to standard error for each request that has a string which is not UTF-8.
    google::protobuf::SetLogHandler([](google::protobuf::LogLevel level, const char*, int, const std::string& text) {
      spdlog::log(level == google::protobuf::LOGLEVEL_FATAL ? spdlog::level::critical : spdlog::level::debug, "{}",
                  text);
    });
    grpc::EnableDefaultHealthCheckService(true);
    // gRPC would do the same for each handshake that fails.
    static const auto give_up = services_.give_up;
    gpr_set_log_function([](gpr_log_func_args* entry) {
      const std::string_view text = entry->message;
      spdlog::log(text.starts_with("assertion failed") ? spdlog::level::critical : spdlog::level::debug, "gRPC: {}",
                  text);
      if (text.starts_with("Failed accept4"))
        give_up("gRPC takes no more connections, as after running out of descriptors");
    });
    grpc::ServerBuilder builder;
    Configure(builder, settings);
    builder.RegisterService(&service_);
    std::vector<int> ports(settings.listen.size());
    for (size_t i = 0; i < ports.size(); ++i) {
      LINALG_RETURN_IF_ERROR(settings.listen[i].CheckAvailable());
      builder.AddListeningPort(settings.listen[i].text(), credentials_.emplace_back(services_.access.Credentials()),
                               &ports[i]);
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
    services_.draining = true;
    server_->GetHealthCheckService()->Shutdown();
    const std::future<void> stopped =
        std::async(std::launch::async, [&] { server_->Shutdown(std::chrono::system_clock::now() + grace); });
    // gRPC would also wait for those who watch health, and up to 20 s for each idle client to answer a ping.
    constexpr std::chrono::milliseconds kPollInterval{50};
    Clock::time_point last_busy = Clock::now();
    while (stopped.wait_for(kPollInterval) != std::future_status::ready) {
      if (services_.watchdog.watched() > 0) last_busy = Clock::now();
      if (Clock::now() - last_busy > kTimeToDeliver) grpc_server_cancel_all_calls(server_->c_server());
    }
  }

 private:
  CallServices services_;
  std::vector<std::shared_ptr<grpc::ServerCredentials>> credentials_;  // gRPC asks them at each handshake.
  RawService service_;
  std::vector<std::string> addresses_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> Transport::Start(const Settings& settings, Methods methods, Parts parts) {
  auto transport = std::make_unique<GrpcTransport>(settings, std::move(methods), std::move(parts));
  LINALG_RETURN_IF_ERROR(transport->Listen(settings));
  return transport;
}

}  // namespace linalg
