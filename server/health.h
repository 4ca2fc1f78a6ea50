// gRPC's health service, for probes that have no credentials and speak no TLS.
#pragma once

#include <grpcpp/generic/async_generic_service.h>

#include <string>

#include "server/net/grpc_port.h"
#include "server/settings.h"

namespace linalg {

// A plaintext port that offers health and nothing else.
class HealthPort {
 public:
  absl::Status Start(const ListenAddress& address);

  // With port 0 replaced.
  const std::string& address() const { return port_.listener->addresses()[0]; }
  void StopServing() { port_.server->GetHealthCheckService()->Shutdown(); }

 private:
  grpc::CallbackGenericService refuser_;  // Every other method is UNIMPLEMENTED.
  GrpcPort port_;
};

// OK if a daemon that was started with these settings says that it is serving.
absl::Status CheckHealth(const Settings& settings);

}  // namespace linalg
