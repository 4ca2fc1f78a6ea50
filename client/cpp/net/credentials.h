#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "linalgd/options.h"

namespace linalgd::internal {

// Checked, so that gRPC can take them as they are. Empty is absent.
struct Credentials {
  std::string token;
  bool tls = false;
  // In PEM.
  std::string ca;
  std::string cert;
  std::string key;
};

// Where connections go, and what they show and expect there.
struct Endpoint {
  std::string address;
  std::string name;  // HOST:PORT as the user gave it, which the certificate must bear, whatever that resolved to.
  Credentials credentials;
};

// Checks them before gRPC sees them: it aborts on a bad token, and reports a bad file as a failure to connect.
absl::StatusOr<Credentials> ReadCredentials(const ClientOptions& options);

}  // namespace linalgd::internal
