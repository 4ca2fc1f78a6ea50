#include "client/cpp/credentials.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "absl/strings/ascii.h"
#include "core/tensor/error.h"
#include "proto/wire/pem.h"

namespace linalgd::internal {
namespace {

absl::Status BadFile(std::string_view option, const std::string& path, std::string_view problem) {
  return linalg::Error(linalg::Reason::kInvalidParameter, "the {} file {} {}", option, linalg::Quoted(path), problem);
}

absl::StatusOr<std::string> ReadPem(std::string_view option, const std::string& path) {
  constexpr size_t kMostBytes = 4 << 20;
  // Quoting this "path" would put a key in a log.
  if (path.find("-----BEGIN") != std::string::npos) {
    return linalg::Error(linalg::Reason::kInvalidParameter, "{} must be the path of a file, not its contents", option);
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string text(kMostBytes, '\0');
  const size_t size = file ? std::fread(text.data(), 1, text.size(), file.get()) : 0;
  if (!file || std::ferror(file.get()) != 0) {
    return BadFile(option, path, "cannot be read: " + std::generic_category().message(errno));
  }
  if (size == kMostBytes) return BadFile(option, path, "is too large to be PEM");
  return text.substr(0, size);
}

}  // namespace

absl::StatusOr<Credentials> ReadCredentials(const ClientOptions& options) {
  using linalg::Reason;
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return linalg::Error(Reason::kInvalidParameter, "a token must be printable ASCII, with no space or newline");
  }
  if (options.cert.empty() != options.key.empty()) {
    return linalg::Error(Reason::kInvalidParameter, "cert and key go together, but only {} is given",
                         options.key.empty() ? "cert" : "key");
  }
  Credentials credentials{.token = options.token, .tls = options.tls || !options.ca.empty() || !options.cert.empty()};
  if (!credentials.tls) return credentials;

  // gRPC finds the system's roots by itself, but does not know OpenSSL's variable.
  const char* system_roots = std::getenv("SSL_CERT_FILE");
  const std::string ca = options.ca.empty() && system_roots != nullptr ? system_roots : options.ca;
  if (!ca.empty()) {
    const std::string_view option = options.ca.empty() ? "SSL_CERT_FILE" : "ca";
    LINALG_ASSIGN_OR_RETURN(credentials.ca, ReadPem(option, ca));
    if (!linalg::wire::HasCertificate(credentials.ca)) {
      return BadFile(option, ca, "holds no PEM certificate");
    }
  }
  if (options.cert.empty()) return credentials;

  LINALG_ASSIGN_OR_RETURN(credentials.cert, ReadPem("cert", options.cert));
  LINALG_ASSIGN_OR_RETURN(credentials.key, ReadPem("key", options.key));
  if (!linalg::wire::HasCertificate(credentials.cert)) return BadFile("cert", options.cert, "holds no PEM certificate");
  if (!linalg::wire::HasPrivateKey(credentials.key)) {
    return BadFile("key", options.key, "holds no PEM private key without a passphrase");
  }
  if (!linalg::wire::IsKeyOf(credentials.key, credentials.cert)) {
    return BadFile("key", options.key, "does not belong to the certificate in " + linalg::Quoted(options.cert));
  }
  return credentials;
}

}  // namespace linalgd::internal
