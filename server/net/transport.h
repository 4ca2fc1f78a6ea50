// The gRPC server.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/auth/access.h"
#include "server/calls/call.h"
#include "server/calls/open_calls.h"
#include "server/metrics.h"
#include "server/settings.h"

namespace linalg {

// Serves `methods` and health. Each call runs on a thread of its own.
class Transport {
 public:
  // They outlive it.
  struct Parts {
    const Access& access;
    MemoryBudget& receive_memory;                    // Requests are charged to it while they are held.
    OpenCalls& open_calls;                           // Of `methods`. Health is counted apart.
    Metrics* metrics;                                // May be null.
    std::function<void(const char* cause)> give_up;  // For what only a new process can mend; on any thread.
  };

  static absl::StatusOr<std::unique_ptr<Transport>> Start(const Settings& settings, const Methods& methods,
                                                          Parts parts);
  virtual ~Transport() = default;

  // One for each of the settings', with port 0 replaced.
  virtual const std::vector<std::string>& addresses() const = 0;

  // Turns health to NOT_SERVING, takes no more calls, and waits for those that are open; after `grace` it cancels them.
  // Soon after that it returns even if some have not ended, and then the destructor waits for them.
  virtual void Drain(std::chrono::seconds grace) = 0;
};

}  // namespace linalg
