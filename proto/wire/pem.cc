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

// The first object that `read` accepts, or null. As for gRPC, the text ends at a NUL.
template <class T>
Owned<T> ParseFirst(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*free)(T*)) {
  // Errors left in this thread's queue would be blamed on its next use of OpenSSL.
  const absl::Cleanup forget_errors = ERR_clear_error;
  const Owned<BIO> source(BIO_new_mem_buf(pem.c_str(), -1), BIO_free_all);
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };  // OpenSSL would ask on the terminal.
  return {read(source.get(), nullptr, no_passphrase, nullptr), free};
}

Owned<X509> CertificateIn(const std::string& pem) { return ParseFirst(pem, PEM_read_bio_X509_AUX, X509_free); }
Owned<EVP_PKEY> KeyIn(const std::string& pem) { return ParseFirst(pem, PEM_read_bio_PrivateKey, EVP_PKEY_free); }

}  // namespace

bool HasCertificate(const std::string& pem) { return CertificateIn(pem) != nullptr; }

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
