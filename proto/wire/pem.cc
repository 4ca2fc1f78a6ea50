#include "proto/wire/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <memory>

#include "absl/cleanup/cleanup.h"

namespace linalg::wire {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// OpenSSL would ask on the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

// The first object that `read` accepts, or null. As for gRPC, the text ends at a NUL.
template <class T>
Owned<T> ParseFirst(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*free)(T*)) {
  // Errors left in this thread's queue would be blamed on its next use of OpenSSL.
  const absl::Cleanup forget_errors = ERR_clear_error;
  const Owned<BIO> source(BIO_new_mem_buf(pem.c_str(), -1), BIO_free_all);
  return {read(source.get(), nullptr, NoPassphrase, nullptr), free};
}

Owned<X509> CertificateIn(const std::string& pem) { return ParseFirst(pem, PEM_read_bio_X509_AUX, X509_free); }
Owned<EVP_PKEY> KeyIn(const std::string& pem) { return ParseFirst(pem, PEM_read_bio_PrivateKey, EVP_PKEY_free); }

}  // namespace

std::optional<std::string> FaultInCertificates(const std::string& pem) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  const Owned<BIO> source(BIO_new_mem_buf(pem.c_str(), -1), BIO_free_all);
  int sound = 0;
  while (Owned<X509>(PEM_read_bio_X509_AUX(source.get(), nullptr, NoPassphrase, nullptr), X509_free)) ++sound;
  if (sound == 0) return "holds no PEM certificate";
  if (ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE) return std::nullopt;
  return "is damaged after certificate number " + std::to_string(sound);
}

bool HasExpired(const std::string& chain) {
  const Owned<X509> certificate = CertificateIn(chain);
  return certificate && X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0;
}

bool HasPrivateKey(const std::string& pem) { return KeyIn(pem) != nullptr; }

bool IsKeyOf(const std::string& key, const std::string& chain) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  const Owned<X509> certificate = CertificateIn(chain);
  const Owned<EVP_PKEY> parsed = KeyIn(key);
  return certificate && parsed && X509_check_private_key(certificate.get(), parsed.get()) == 1;
}

bool IsStrongEnough(const std::string& chain) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  return SSL_CTX_use_certificate(context.get(), CertificateIn(chain).get()) == 1;
}

}  // namespace linalg::wire
