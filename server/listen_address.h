#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace linalg {

// An address to listen on: HOST:PORT or unix:PATH.
class ListenAddress {
 public:
  static absl::StatusOr<ListenAddress> Parse(std::string_view flag, const std::string& text);

  const std::string& text() const { return text_; }
  // Whether only this machine can connect to it.
  bool is_local() const { return is_local_; }

  // As clients should write it, once the system has chosen `port`.
  std::string Bound(int port) const;

  // Says why the address cannot be bound, which gRPC does not. gRPC would also take a Unix socket from another process,
  // and make do with those of a name's addresses that are free.
  absl::Status CheckAvailable() const;

 private:
  ListenAddress(std::string text, bool is_local) : text_(std::move(text)), is_local_(is_local) {}

  std::string text_;
  bool is_local_;
};

}  // namespace linalg
