#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/settings.h"

namespace linalg {

// The PEM texts that TLS needs.
struct Certificates {
  // Also checks them.
  static absl::StatusOr<Certificates> Read(const Settings& settings);

  std::string chain;
  std::string key;
  std::string client_authorities;  // Empty unless callers need certificates.
};

}  // namespace linalg
