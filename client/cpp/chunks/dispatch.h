#pragma once

#include "client/cpp/chunks/job.h"
#include "client/cpp/net/cluster.h"

namespace linalgd::internal {

// Sends every chunk of a job to some daemon until it is complete.
absl::Status Dispatch(Job& job, Cluster& cluster, const CallContext& call_context);

// Asks a daemon what the job's first chunk would take.
absl::Status DryRun(Job& job, Cluster& cluster, const CallContext& call_context, Explanation& explanation);

}  // namespace linalgd::internal
