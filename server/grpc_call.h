// One call, from its caller's authentication to its status.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>

#include "server/access.h"
#include "server/call.h"
#include "server/metrics.h"
#include "server/watchdog.h"

namespace linalg {

using RawStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

inline constexpr std::chrono::milliseconds kTimeToDeliver{1000};  // For replies still in the system's buffers.

// What all calls share.
struct CallServices {
  const Access& access;
  MemoryBudget& receive_memory;
  Watchdog& watchdog;  // It watches each call until gRPC has sent all of it.
  Metrics* metrics;    // May be null.
  const int max_calls;
  const std::function<void(const char* cause)> give_up;  // May be called on any thread.
  std::atomic<int> admitted_calls = 0;
  std::atomic<bool> draining = false;
};

grpc::Status ServeCall(const Methods::value_type& method, grpc::ServerContext& context, RawStream& stream,
                       Watchdog::Watch& watch, CallServices& services);

}  // namespace linalg
