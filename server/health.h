// gRPC's health service, for probes that have no credentials and speak no TLS.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/settings.h"

namespace linalg {

// A plaintext port that offers health and nothing else.
class HealthPort {
 public:
  static absl::StatusOr<std::unique_ptr<HealthPort>> Start(const ListenAddress& address);
  virtual ~HealthPort() = default;

  // With port 0 replaced.
  virtual const std::string& address() const = 0;
  virtual void StopServing() = 0;
};

// OK if a daemon that was started with these settings says that it is serving.
absl::Status CheckHealth(const Settings& settings);

}  // namespace linalg
