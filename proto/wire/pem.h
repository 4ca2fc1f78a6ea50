// Checks of PEM texts, since gRPC reports a bad one only as a failure to listen or to connect.
#pragma once

#include <optional>
#include <string>

namespace linalg::wire {

// What is wrong with a text of one or more certificates, as a phrase that follows the file's name; or nothing. TLS
// would stop at a damaged one without a word.
std::optional<std::string> FaultInCertificates(const std::string& pem);

// Of the chain's first certificate.
bool HasExpired(const std::string& chain);

// One that needs a passphrase does not count.
bool HasPrivateKey(const std::string& pem);

// Whether the key is that of the chain's first certificate.
bool IsKeyOf(const std::string& key, const std::string& chain);

// Whether TLS would serve the chain's first certificate; it refuses short keys and weak digests.
bool IsStrongEnough(const std::string& chain);

}  // namespace linalg::wire
