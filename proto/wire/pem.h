// Checks of PEM texts, since gRPC reports a bad one only as a failure to listen or to connect.
#pragma once

#include <string>

namespace linalg::wire {

bool HasCertificate(const std::string& pem);

// One that needs a passphrase does not count.
bool HasPrivateKey(const std::string& pem);

// Whether the key is that of the chain's first certificate.
bool IsKeyOf(const std::string& key, const std::string& chain);

// Whether TLS would serve the chain's first certificate; it refuses short keys and weak digests.
bool IsStrongEnough(const std::string& chain);

}  // namespace linalg::wire
