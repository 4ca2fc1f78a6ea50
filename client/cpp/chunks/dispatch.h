#pragma once

#include "client/cpp/net/cluster.h"
#include "client/cpp/chunks/job.h"

namespace linalgd::internal {

// Sends every chunk of a job to some daemon until it is complete.
absl::Status Dispatch(Job& job, Cluster& cluster, const Scope& scope);

}  // namespace linalgd::internal
