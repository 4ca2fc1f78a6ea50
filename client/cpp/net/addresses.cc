#include "client/cpp/net/addresses.h"

#include <netdb.h>

#include <array>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/tensor/error.h"

namespace linalgd::internal {
namespace {

using linalg::Error;
using linalg::Reason;

absl::StatusOr<Address> ParseAddress(const std::string& given) {
  Address address{given};
  if (address.is_unix() && given != "unix:") return address;
  if (given.find(':') == std::string::npos || given.ends_with(']')) address.text += ":50051";
  const size_t colon = address.text.rfind(':');
  const std::string host = address.text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  address.host = bracketed ? host.substr(1, host.size() - 2) : host;
  if (address.host.empty() || host.find_first_of(bracketed ? "/" : "/:") != std::string::npos ||
      !absl::SimpleAtoi(address.text.substr(colon + 1), &address.port) || address.port < 1 ||
      address.port > UINT16_MAX) {
    return Error(Reason::kInvalidParameter, "an address is HOST:PORT or unix:PATH, but this is {}",
                 linalg::Quoted(given));
  }
  return address;
}

}  // namespace

absl::StatusOr<std::vector<Address>> ParseAddresses(std::string_view addresses) {
  std::vector<Address> parsed;
  for (const auto listed : absl::StrSplit(std::string(addresses), ',')) {
    LINALG_ASSIGN_OR_RETURN(parsed.emplace_back(), ParseAddress(std::string(absl::StripAsciiWhitespace(listed))));
  }
  return parsed;
}

absl::StatusOr<std::set<std::string>> Resolve(const Address& address) {
  if (address.is_unix()) return std::set{address.text};
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), nullptr, &hints, &first); error != 0) {
    return Error(Reason::kUnreachable, "cannot look up {}: {}", linalg::Quoted(address.host), gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::set<std::string> found;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> number{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, number.data(), number.size(), nullptr, 0, NI_NUMERICHOST);
    found.insert(
        fmt::format(fmt::runtime(entry->ai_family == AF_INET6 ? "[{}]:{}" : "{}:{}"), number.data(), address.port));
  }
  return found;
}

}  // namespace linalgd::internal
