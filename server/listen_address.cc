#include "server/listen_address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <memory>

#include "absl/strings/numbers.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

constexpr std::string_view kUnixPrefix = "unix:";

bool IsLoopback(const addrinfo& address) {
  if (address.ai_family == AF_INET) {
    return ntohl(reinterpret_cast<const sockaddr_in*>(address.ai_addr)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  return address.ai_family == AF_INET6 &&
         IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address.ai_addr)->sin6_addr);
}

absl::StatusOr<bool> IsLoopback(std::string host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, nullptr, &first); error != 0) {
    return absl::InvalidArgumentError(
        fmt::format("--listen: cannot resolve {}: {}", Quoted(host), gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, &freeaddrinfo);
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    if (!IsLoopback(*address)) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<ListenAddress> ListenAddress::Parse(const std::string& text) {
  if (text.starts_with(kUnixPrefix)) {
    const size_t length = text.size() - kUnixPrefix.size();
    if (length > 0 && length < sizeof sockaddr_un::sun_path) return ListenAddress(text, true);
    return absl::InvalidArgumentError(fmt::format("--listen: a socket's path needs 1 to {} bytes, but has {}",
                                                  sizeof sockaddr_un::sun_path - 1, length));
  }
  const size_t colon = text.rfind(':');
  const std::string host = text.substr(0, colon);
  uint32_t port = 0;
  if (colon == std::string::npos || host.empty() || (host.find(':') != std::string::npos && !host.ends_with(']')) ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    return absl::InvalidArgumentError(
        fmt::format("--listen takes HOST:PORT, [IPV6]:PORT or unix:PATH, but is {}", Quoted(text)));
  }
  LINALG_ASSIGN_OR_RETURN(const bool is_local, IsLoopback(host));
  return ListenAddress(text, is_local);
}

std::string ListenAddress::Bound(int port) const {
  return text_.starts_with(kUnixPrefix) ? text_ : fmt::format("{}:{}", text_.substr(0, text_.rfind(':')), port);
}

absl::Status ListenAddress::CheckNotTaken() const {
  if (!text_.starts_with(kUnixPrefix)) return absl::OkStatus();
  sockaddr_un address{.sun_family = AF_UNIX};
  text_.copy(address.sun_path, sizeof address.sun_path - 1, kUnixPrefix.size());
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const bool taken = connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  close(probe);
  if (!taken) return absl::OkStatus();
  return absl::AlreadyExistsError(fmt::format("cannot listen on {}: another process is listening there", text_));
}

}  // namespace linalg
