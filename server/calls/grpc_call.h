// One call, from its caller's authentication to its status.
#pragma once

#include "absl/synchronization/notification.h"
#include "server/auth/access.h"
#include "server/calls/bulk_pacer.h"
#include "server/calls/call.h"
#include "server/calls/message_stream.h"
#include "server/calls/open_calls.h"
#include "server/calls/watchdog.h"
#include "server/metrics.h"

namespace linalg {

inline constexpr std::chrono::milliseconds kTimeToDeliver{1000};  // For replies still in the system's buffers.

// What all calls share.
struct CallServices {
  const Access& access;
  MemoryBudget& receive_memory;
  Metrics* metrics;                                      // May be null.
  const std::function<void(const char* cause)> give_up;  // May be called on any thread.
  Watchdog watchdog;
  BulkPacer pacer;
  absl::Notification draining;
};

enum class Audience { kAuthenticated, kAnyone };

// A method, and the terms on which it is served.
struct Route {
  std::string_view name() const { return std::string_view(path).substr(path.rfind('/') + 1); }

  std::string path;
  Method method;
  Audience audience;
  OpenCalls& open_calls;
};

// What a call holds until gRPC has sent all of it, which is after ServeCall() has returned.
struct CallHold {
  OpenCalls::Place place;
  Watchdog::Watch watch;
};

grpc::Status ServeCall(const Route& route, grpc::ServerContext& context, RawStream& stream, CallHold& hold,
                       CallServices& services);

}  // namespace linalg
