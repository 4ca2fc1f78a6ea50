#pragma once

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "server/net/descriptor.h"

namespace linalg {

// Breaks connections whose peer has stopped taking bytes, as a suspended process or a vanished host has. Thread-safe.
//
// Cancelling a call is not enough: gRPC holds it, and its reply, until a write that is under way has ended.
class SendTimeout {
 public:
  // A patience of 0 breaks nothing.
  explicit SendTimeout(std::chrono::seconds patience) : patience_(patience) {
    if (patience.count() > 0) thread_ = std::jthread([this](const std::stop_token& stop) { Patrol(stop); });
  }

  // To a connected socket, until someone else closes it. One of Unix may last for twice the patience.
  void Apply(int socket) {
    if (patience_.count() == 0) return;
    const int milliseconds = static_cast<int>(std::min<int64_t>(1000 * patience_.count(), INT_MAX));
    if (setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds) == 0) return;
    const std::lock_guard lock(mutex_);
    unix_sockets_[socket] = SocketInode(socket);
  }

 private:
  // Through a copy of the descriptor, which its owner cannot close and reuse meanwhile.
  static void BreakIfStillOpen(int socket, ino_t inode) {
    const Descriptor copy(fcntl(socket, F_DUPFD_CLOEXEC, 0));
    if (SocketInode(copy.get()) == inode) shutdown(copy.get(), SHUT_RDWR);
  }

  using Inodes = std::map<int, ino_t>;  // By descriptor.

  Inodes OpenUnixSockets() {
    const std::lock_guard lock(mutex_);
    std::erase_if(unix_sockets_, [](const auto& entry) { return SocketInode(entry.first) != entry.second; });
    return unix_sockets_;
  }

  // Unix sockets have no such option. Each round breaks those that could not be written at any moment of it.
  void Patrol(const std::stop_token& stop) {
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

  const std::chrono::seconds patience_;
  std::mutex mutex_;
  Inodes unix_sockets_;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace linalg
