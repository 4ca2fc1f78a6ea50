#include "server/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

#include "absl/cleanup/cleanup.h"
#include "core/tensor/error.h"
#include "server/files.h"

namespace linalg {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Otherwise OpenSSL would ask for one on the terminal.
int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

template <class T>
Owned<T> ParseFirst(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*free)(T*)) {
  const Owned<BIO> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all);
  return {read(source.get(), nullptr, NoPassword, nullptr), free};
}

absl::Status Refuse(std::string_view flag, const std::string& path, std::string_view cause) {
  return absl::InvalidArgumentError(fmt::format("{}: {} {}", flag, path, cause));
}

}  // namespace

absl::StatusOr<Certificates> Certificates::Read(const Settings& settings) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  Certificates read;
  LINALG_ASSIGN_OR_RETURN(read.chain, ReadTextFile("--tls-cert", settings.tls_cert));
  LINALG_ASSIGN_OR_RETURN(read.key, ReadTextFile("--tls-key", settings.tls_key));
  const Owned<X509> certificate = ParseFirst(read.chain, PEM_read_bio_X509, X509_free);
  if (!certificate) return Refuse("--tls-cert", settings.tls_cert, "holds no PEM certificate");
  const Owned<EVP_PKEY> key = ParseFirst(read.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!key) return Refuse("--tls-key", settings.tls_key, "holds no PEM key, or one that needs a password");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return Refuse("--tls-key", settings.tls_key, "is not the key of the first certificate in --tls-cert");
  }
  if (settings.tls_client_ca.empty()) return read;
  LINALG_ASSIGN_OR_RETURN(read.client_authorities, ReadTextFile("--tls-client-ca", settings.tls_client_ca));
  if (!ParseFirst(read.client_authorities, PEM_read_bio_X509, X509_free)) {
    return Refuse("--tls-client-ca", settings.tls_client_ca, "holds no PEM certificate");
  }
  return read;
}

}  // namespace linalg
