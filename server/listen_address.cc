#include "server/listen_address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>

#include "absl/cleanup/cleanup.h"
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

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

// `text` is HOST:PORT.
absl::StatusOr<AddressList> Resolve(const std::string& text) {
  const size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), text.substr(colon + 1).c_str(), &hints, &first); error != 0) {
    return absl::InvalidArgumentError(fmt::format("cannot resolve {}: {}", Quoted(text), gai_strerror(error)));
  }
  return AddressList(first, &freeaddrinfo);
}

// The errno of binding `address`, or 0.
int TryToBind(const addrinfo& address) {
  const int probe = socket(address.ai_family, SOCK_STREAM, 0);
  if (probe < 0) return errno;
  const absl::Cleanup closer = [probe] { close(probe); };
  const int on = 1;
  setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return bind(probe, address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
}

// These give why an address cannot be bound, or nothing.

std::string ObstacleAt(const addrinfo* first) {
  int error = 0;
  bool some_are_free = false;
  for (const addrinfo* address = first; address != nullptr && error != EADDRINUSE; address = address->ai_next) {
    error = TryToBind(*address);
    some_are_free = some_are_free || error == 0;
  }
  if (error == EADDRINUSE) return "the port is in use";
  // A name such as localhost may have an IPv6 address on a machine without IPv6.
  return some_are_free ? "" : std::generic_category().message(error);
}

std::string ObstacleAt(const std::filesystem::path& path) {
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (access(folder.c_str(), W_OK) != 0) {
    const int error = errno;
    return fmt::format("{}: {}", folder.string(), std::generic_category().message(error));
  }
  std::error_code ignored;
  if (!exists(path, ignored)) return "";
  if (!is_socket(path, ignored)) return "a file that is not a socket is there";
  sockaddr_un address{.sun_family = AF_UNIX};
  path.string().copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const absl::Cleanup closer = [probe] { close(probe); };
  // EAGAIN is a listener whose backlog is full.
  const bool taken =
      connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 || errno == EAGAIN;
  return taken ? "another process is listening there" : "";
}

}  // namespace

absl::StatusOr<ListenAddress> ListenAddress::Parse(std::string_view flag, const std::string& text) {
  if (text.starts_with(kUnixPrefix)) {
    const size_t length = text.size() - kUnixPrefix.size();
    if (length > 0 && length < sizeof sockaddr_un::sun_path) return ListenAddress(text, true);
    return absl::InvalidArgumentError(fmt::format("{}: a socket's path needs 1 to {} bytes, but has {}", flag,
                                                  sizeof sockaddr_un::sun_path - 1, length));
  }
  const size_t colon = text.rfind(':');
  const std::string host = text.substr(0, colon);
  uint32_t port = 0;
  if (colon == std::string::npos || host.empty() || (host.find(':') != std::string::npos && !host.ends_with(']')) ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    return absl::InvalidArgumentError(
        fmt::format("{} takes HOST:PORT, [IPV6]:PORT or unix:PATH, but is {}", flag, Quoted(text)));
  }
  const absl::StatusOr<AddressList> addresses = Resolve(text);
  LINALG_RETURN_IF_ERROR(WithContext(addresses.status(), flag));
  bool is_local = true;
  for (const addrinfo* address = addresses->get(); address != nullptr; address = address->ai_next) {
    is_local = is_local && IsLoopback(*address);
  }
  return ListenAddress(text, is_local);
}

std::string ListenAddress::Bound(int port) const {
  return text_.starts_with(kUnixPrefix) ? text_ : fmt::format("{}:{}", text_.substr(0, text_.rfind(':')), port);
}

absl::Status ListenAddress::CheckAvailable() const {
  std::string obstacle;
  if (text_.starts_with(kUnixPrefix)) {
    obstacle = ObstacleAt(text_.substr(kUnixPrefix.size()));
  } else {
    LINALG_ASSIGN_OR_RETURN(const AddressList addresses, Resolve(text_));
    obstacle = ObstacleAt(addresses.get());
  }
  if (obstacle.empty()) return absl::OkStatus();
  return absl::UnavailableError(fmt::format("cannot listen on {}: {}", text_, obstacle));
}

}  // namespace linalg
