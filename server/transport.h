// The daemon's only contact with gRPC's server.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/call.h"
#include "server/settings.h"

namespace linalg {

// Serves `methods`, health and reflection. Each call runs on a thread of its own.
class Transport {
 public:
  // Requests are charged to `receive_memory` while they are held. `on_device_lost` may be called on any thread.
  static absl::StatusOr<std::unique_ptr<Transport>> Start(const Settings& settings, Methods methods,
                                                          MemoryBudget& receive_memory,
                                                          std::function<void()> on_device_lost);
  virtual ~Transport() = default;

  // One for each of the settings', with port 0 replaced.
  virtual const std::vector<std::string>& addresses() const = 0;

  // Turns health to NOT_SERVING, takes no more calls, and waits for those that are open; after `grace` it cancels them.
  virtual void Drain(std::chrono::seconds grace) = 0;
};

}  // namespace linalg
