// gRPC's health service on the main ports. gRPC's own would be outside the daemon's limits and its watchdog.
#pragma once

#include "absl/synchronization/notification.h"
#include "server/calls/call.h"

namespace linalg {

// The server is SERVING until `draining`, which outlives the method.
Method HealthCheckMethod(const absl::Notification& draining);
Method HealthWatchMethod(const absl::Notification& draining);

}  // namespace linalg
