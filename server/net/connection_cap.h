#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "server/net/descriptor.h"

namespace linalg {

// Counts connections that someone else will close, and says whether another may join them.
//
// A host is refused once it holds as many as are free, so one alone gets half and cannot shut out the others.
class ConnectionCap {
 public:
  explicit ConnectionCap(int64_t limit) : limit_(limit) {}

  // If true, the socket counts until it is closed.
  bool Admit(int socket, const std::string& host) {
    if (const auto closed = connections_.find(socket); closed != connections_.end()) Forget(closed);
    if (!HasRoomFor(host)) ForgetClosed();
    if (!HasRoomFor(host)) return false;
    connections_[socket] = {SocketInode(socket), host};
    ++counts_by_host_[host];
    return true;
  }

 private:
  struct Connection {
    ino_t inode;
    std::string host;
  };
  using Connections = std::map<int, Connection>;

  bool HasRoomFor(const std::string& host) const {
    const auto held = counts_by_host_.find(host);
    return (held == counts_by_host_.end() ? 0 : held->second) < limit_ - std::ssize(connections_);
  }

  Connections::iterator Forget(Connections::iterator connection) {
    const std::string& host = connection->second.host;
    if (--counts_by_host_[host] == 0) counts_by_host_.erase(host);
    return connections_.erase(connection);
  }

  // It takes a system call for each connection, so a flood must not make it run all the time.
  void ForgetClosed() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_search_) return;
    next_search_ = now + std::chrono::milliseconds(100);
    for (auto entry = connections_.begin(); entry != connections_.end();) {
      entry = SocketInode(entry->first) == entry->second.inode ? std::next(entry) : Forget(entry);
    }
  }

  const int64_t limit_;
  Connections connections_;
  std::map<std::string, int64_t> counts_by_host_;
  std::chrono::steady_clock::time_point next_search_;
};

}  // namespace linalg
