#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/client_unary_call.h>

#include <thread>

#include "client/bench/probes.h"
#include "client/bench/problems.h"

namespace linalgd::bench {
namespace {

// Releases no tensors, with none of the client library's work: both messages are empty.
void CallEmpty(grpc::Channel& channel) {
  const grpc::Slice nothing;
  const grpc::ByteBuffer request(&nothing, 1);
  grpc::ByteBuffer reply;
  grpc::ClientContext context;
  const grpc::Status status = grpc::internal::BlockingUnaryCall(
      &channel, {"/linalg.v1.LinearAlgebra/Release", grpc::internal::RpcMethod::NORMAL_RPC}, &context, request, &reply);
  if (!status.ok()) throw std::runtime_error(status.error_message());
}

}  // namespace

Samples ProbeLatency(const Client& client, const Settings& settings) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  const auto channel = grpc::CreateCustomChannel(settings.server, grpc::InsecureChannelCredentials(), arguments);
  ClientOptions options = settings.client;
  options.reuse_streams = false;
  const Client unary = Must(Client::Connect(settings.server, options));
  Problem problem(Problem::Kind::kSolve, 1, 8);
  constexpr int kTurns = 20;
  constexpr int kCallsInATurn = 200;
  Samples samples;
  for (int turn = 0; turn <= kTurns; ++turn) {
    if (turn == 1) samples.clear();
    for (int i = 0; i < kCallsInATurn; ++i) samples["empty"].push_back(SecondsOf([&] { CallEmpty(*channel); }));
    for (int i = 0; i < kCallsInATurn; ++i) samples["solve"].push_back(problem.Time(client));
    for (int i = 0; i < kCallsInATurn; ++i) samples["unary solve"].push_back(problem.Time(unary));
  }
  for (int i = 0; i < settings.repeats; ++i) {
    std::this_thread::sleep_for(std::chrono::duration<double>(1 + (i + 0.1) / settings.repeats));
    samples["after quiet"].push_back(problem.Time(client));
  }
  return samples;
}

}  // namespace linalgd::bench
