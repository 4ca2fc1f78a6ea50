#pragma once

#include <functional>
#include <string>

#include "core/tensor/error.h"
#include "proto/wire/pem.h"
#include "proto/wire/text_file.h"
#include "server/settings.h"

namespace linalg {

// The PEM texts that TLS needs.
struct Certificates {
  // Also checks them.
  static absl::StatusOr<Certificates> Read(const Settings& settings) {
    const auto refuse = [](std::string_view flag, const std::string& path, std::string_view cause) {
      return absl::InvalidArgumentError(fmt::format("{}: {} {}", flag, path, cause));
    };
    const auto refuse_chain = std::bind_front(refuse, "--tls-cert", settings.tls_cert);
    const auto refuse_key = std::bind_front(refuse, "--tls-key", settings.tls_key);
    Certificates read;
    LINALG_ASSIGN_OR_RETURN(read.chain, wire::ReadTextFile("--tls-cert", settings.tls_cert));
    LINALG_ASSIGN_OR_RETURN(read.key, wire::ReadTextFile("--tls-key", settings.tls_key));
    if (const auto fault = wire::FaultInCertificates(read.chain)) return refuse_chain(*fault);
    if (wire::HasExpired(read.chain)) return refuse_chain("has expired");
    if (!wire::HasPrivateKey(read.key)) return refuse_key("holds no PEM key, or one that needs a password");
    if (!wire::IsKeyOf(read.key, read.chain))
      return refuse_key("is not the key of the first certificate in --tls-cert");
    if (!wire::IsStrongEnough(read.chain)) return refuse_chain("is too weak for TLS");
    if (settings.tls_client_ca.empty()) return read;
    LINALG_ASSIGN_OR_RETURN(read.client_authorities, wire::ReadTextFile("--tls-client-ca", settings.tls_client_ca));
    if (const auto fault = wire::FaultInCertificates(read.client_authorities)) {
      return refuse("--tls-client-ca", settings.tls_client_ca, *fault);
    }
    return read;
  }

  std::string chain;
  std::string key;
  std::string client_authorities;  // Empty unless callers need certificates.
};

}  // namespace linalg
