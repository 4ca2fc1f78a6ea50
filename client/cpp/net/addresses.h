// The addresses that users give, and the numeric ones behind them.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace linalgd::internal {

struct Address {
  bool is_unix() const { return text.starts_with("unix:"); }

  std::string text;  // HOST:PORT or unix:PATH.
  std::string host;  // Without the brackets of IPv6.
  int port = 0;
};

// They are separated by commas. A host alone has the daemon's default port.
absl::StatusOr<std::vector<Address>> ParseAddresses(std::string_view addresses);

// Those that it stands for now, as gRPC takes them.
absl::StatusOr<std::set<std::string>> Resolve(const Address& address);

}  // namespace linalgd::internal
