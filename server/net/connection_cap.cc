#include "server/net/connection_cap.h"

#include "server/net/descriptor.h"

namespace linalg {

bool ConnectionCap::Admit(int socket, const std::string& host) {
  if (const auto closed = connections_.find(socket); closed != connections_.end()) Forget(closed);
  if (!HasRoomFor(host)) ForgetClosed();
  if (!HasRoomFor(host)) return false;
  connections_[socket] = {SocketInode(socket), host};
  ++counts_by_host_[host];
  return true;
}

bool ConnectionCap::HasRoomFor(const std::string& host) const {
  const auto held = counts_by_host_.find(host);
  return (held == counts_by_host_.end() ? 0 : held->second) < limit_ - std::ssize(connections_);
}

ConnectionCap::Connections::iterator ConnectionCap::Forget(Connections::iterator connection) {
  const std::string& host = connection->second.host;
  if (--counts_by_host_[host] == 0) counts_by_host_.erase(host);
  return connections_.erase(connection);
}

// It takes a system call for each connection, so a flood must not make it run all the time.
void ConnectionCap::ForgetClosed() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_search_) return;
  next_search_ = now + std::chrono::milliseconds(100);
  for (auto entry = connections_.begin(); entry != connections_.end();) {
    entry = SocketInode(entry->first) == entry->second.inode ? std::next(entry) : Forget(entry);
  }
}

}  // namespace linalg
