#include "server/auth/certificates.h"

#include "core/tensor/error.h"
#include "proto/wire/pem.h"
#include "proto/wire/text_file.h"

namespace linalg {
namespace {

absl::Status Refuse(std::string_view flag, const std::string& path, std::string_view cause) {
  return absl::InvalidArgumentError(fmt::format("{}: {} {}", flag, path, cause));
}

}  // namespace

absl::StatusOr<Certificates> Certificates::Read(const Settings& settings) {
  Certificates read;
  LINALG_ASSIGN_OR_RETURN(read.chain, wire::ReadTextFile("--tls-cert", settings.tls_cert));
  LINALG_ASSIGN_OR_RETURN(read.key, wire::ReadTextFile("--tls-key", settings.tls_key));
  if (const auto fault = wire::FaultInCertificates(read.chain)) return Refuse("--tls-cert", settings.tls_cert, *fault);
  if (wire::HasExpired(read.chain)) return Refuse("--tls-cert", settings.tls_cert, "has expired");
  if (!wire::HasPrivateKey(read.key)) {
    return Refuse("--tls-key", settings.tls_key, "holds no PEM key, or one that needs a password");
  }
  if (!wire::IsKeyOf(read.key, read.chain)) {
    return Refuse("--tls-key", settings.tls_key, "is not the key of the first certificate in --tls-cert");
  }
  if (!wire::IsStrongEnough(read.chain)) return Refuse("--tls-cert", settings.tls_cert, "is too weak for TLS");
  if (settings.tls_client_ca.empty()) return read;
  LINALG_ASSIGN_OR_RETURN(read.client_authorities, wire::ReadTextFile("--tls-client-ca", settings.tls_client_ca));
  if (const auto fault = wire::FaultInCertificates(read.client_authorities)) {
    return Refuse("--tls-client-ca", settings.tls_client_ca, *fault);
  }
  return read;
}

}  // namespace linalg
