#include "server/net/send_timeout.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "server/net/descriptor.h"

namespace linalg {
namespace {

// Through a copy of the descriptor, which its owner cannot close and reuse meanwhile.
void BreakIfStillOpen(int socket, ino_t inode) {
  const Descriptor copy(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  if (SocketInode(copy.get()) == inode) shutdown(copy.get(), SHUT_RDWR);
}

}  // namespace

SendTimeout::SendTimeout(std::chrono::seconds patience) : patience_(patience) {
  if (patience.count() > 0) thread_ = std::jthread([this](const std::stop_token& stop) { Patrol(stop); });
}

void SendTimeout::Apply(int socket) {
  if (patience_.count() == 0) return;
  const int milliseconds = static_cast<int>(std::min<int64_t>(1000 * patience_.count(), INT_MAX));
  if (setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds) == 0) return;
  const std::lock_guard lock(mutex_);
  unix_sockets_[socket] = SocketInode(socket);
}

SendTimeout::Inodes SendTimeout::OpenUnixSockets() {
  const std::lock_guard lock(mutex_);
  std::erase_if(unix_sockets_, [](const auto& entry) { return SocketInode(entry.first) != entry.second; });
  return unix_sockets_;
}

// Unix sockets have no such option. Each round breaks those that could not be written at any moment of it.
void SendTimeout::Patrol(const std::stop_token& stop) {
  constexpr int kPollIntervalMs = 50;
  while (!stop.stop_requested()) {
    const Inodes inodes = OpenUnixSockets();
    std::vector<pollfd> full;
    for (const auto& [socket, inode] : inodes) full.push_back({.fd = socket, .events = POLLOUT});
    for (const auto end = std::chrono::steady_clock::now() + patience_; std::chrono::steady_clock::now() < end;) {
      if (stop.stop_requested()) return;
      poll(full.data(), full.size(), kPollIntervalMs);
      std::erase_if(full, [](const pollfd& socket) { return socket.revents != 0; });
    }
    for (const pollfd& socket : full) BreakIfStillOpen(socket.fd, inodes.at(socket.fd));
  }
}

}  // namespace linalg
