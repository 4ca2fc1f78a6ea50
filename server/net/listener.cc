#include "server/net/listener.h"

#include <netdb.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "core/tensor/error.h"

namespace linalg {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

int64_t DescriptorsToSpare() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? static_cast<int64_t>(limit.rlim_cur / 2) : INT64_MAX;
}

std::string HostOf(const sockaddr_storage& peer, socklen_t length) {
  if (peer.ss_family == AF_UNIX) return "a Unix socket";
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&peer), length, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

}  // namespace

Listener::Listener(Limits limits)
    : cap_(std::min<int64_t>(limits.connections, DescriptorsToSpare())), send_timeout_(limits.send_timeout) {}

absl::Status Listener::Bind(std::span<const ListenAddress> addresses) {
  for (const ListenAddress& address : addresses) {
    LINALG_ASSIGN_OR_RETURN(ListenAddress::Sockets bound, address.Listen());
    addresses_.push_back(address.Bound(bound.port));
    if (const std::optional<std::string> file = address.socket_file()) socket_files_.push_back(*file);
    for (Descriptor& socket : bound.sockets) sockets_.push_back(std::move(socket));
  }
  return absl::OkStatus();
}

Listener::~Listener() {
  for (const std::string& file : socket_files_) unlink(file.c_str());
}

void Listener::Start(Receiver receiver) {
  std::vector<pollfd> polled;
  polled.reserve(sockets_.size());
  for (const Descriptor& socket : sockets_) polled.push_back({.fd = socket.get(), .events = POLLIN});
  thread_ = std::jthread([this, polled, receiver = std::move(receiver)](const std::stop_token& stop) mutable {
    while (!stop.stop_requested()) {
      if (poll(polled.data(), polled.size(), kPollInterval.count()) <= 0) continue;
      for (const pollfd& listening : polled) {
        if (listening.revents != 0) AcceptOne(listening.fd, receiver);
      }
    }
  });
}

void Listener::AcceptOne(int listening, const Receiver& receiver) {
  sockaddr_storage peer{};
  socklen_t length = sizeof peer;
  Descriptor socket(accept4(listening, reinterpret_cast<sockaddr*>(&peer), &length, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket.is_open()) {
    const int error = errno;
    if (error != EMFILE && error != ENFILE && error != ENOBUFS && error != ENOMEM) return;  // That one peer's trouble.
    WarnRarely("connections must wait: " + std::generic_category().message(error));
    std::this_thread::sleep_for(kPollInterval);
  } else if (const std::string host = HostOf(peer, length); cap_.Admit(socket.get(), host)) {
    send_timeout_.Apply(socket.get());
    receiver(std::move(socket));
  } else {
    WarnRarely(fmt::format("refusing connections from {}, which has as many as are free (--max-connections)", host));
  }
}

void Listener::WarnRarely(const std::string& text) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_warning_) return;
  next_warning_ = now + std::chrono::seconds(10);
  spdlog::warn("{}", text);
}

}  // namespace linalg
