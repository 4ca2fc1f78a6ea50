#include "server/health.h"

#include <grpcpp/impl/codegen/client_unary_call.h>

#include "standard/health.pb.h"

namespace linalg {

absl::Status HealthPort::Start(const ListenAddress& address) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  constexpr int kLongestSilenceMs = 10'000;  // A probe connects anew each time.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kLongestSilenceMs);
  constexpr int kMostStreams = 16;
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMostStreams);
  constexpr int kLargestRequestBytes = 1024;
  builder.SetMaxReceiveMessageSize(kLargestRequestBytes);
  builder.RegisterCallbackGenericService(&refuser_);
  constexpr Listener::Limits kLimits{.connections = 256, .send_timeout = std::chrono::seconds(10)};
  return port_.Start(builder, grpc::InsecureServerCredentials(), {&address, 1}, kLimits);
}

absl::Status CheckHealth(const Settings& settings) {
  if (!settings.health_listen && !settings.tls_cert.empty()) {
    return absl::InvalidArgumentError("--check speaks no TLS, so it and the daemon need --health-listen");
  }
  const std::string listened = settings.health_listen.value_or(settings.listen[0]).text();
  const bool wildcard = listened.starts_with("0.0.0.0:") || listened.starts_with("[::]:");
  const std::string target = wildcard ? "127.0.0.1" + listened.substr(listened.rfind(':')) : listened;
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto channel = grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(3));
  const grpc::Slice nothing;
  grpc::ByteBuffer bytes;
  const grpc::Status status = grpc::internal::BlockingUnaryCall(
      channel.get(), {"/grpc.health.v1.Health/Check", grpc::internal::RpcMethod::NORMAL_RPC}, &context,
      grpc::ByteBuffer(&nothing, 1), &bytes);
  if (!status.ok()) return absl::UnavailableError(fmt::format("no answer from {}: {}", target, status.error_message()));
  grpc::health::v1::HealthCheckResponse reply;
  LINALG_RETURN_IF_ERROR(wire::Decode(bytes, reply).status());
  if (reply.status() == grpc::health::v1::HealthCheckResponse::SERVING) return absl::OkStatus();
  return absl::UnavailableError(fmt::format("the daemon at {} is not serving", target));
}

}  // namespace linalg
