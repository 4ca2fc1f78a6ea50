#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

namespace linalg {

// Counts connections that someone else will close, and says whether another may join them.
//
// A host is refused once it holds as many as are free, so one alone gets half and cannot shut out the others.
class ConnectionCap {
 public:
  explicit ConnectionCap(int64_t limit) : limit_(limit) {}

  // If true, the socket counts until it is closed.
  bool Admit(int socket, const std::string& host);

 private:
  struct Connection {
    ino_t inode;
    std::string host;
  };
  using Connections = std::map<int, Connection>;

  bool HasRoomFor(const std::string& host) const;
  Connections::iterator Forget(Connections::iterator connection);
  void ForgetClosed();

  const int64_t limit_;
  Connections connections_;
  std::map<std::string, int64_t> counts_by_host_;
  std::chrono::steady_clock::time_point next_search_;
};

}  // namespace linalg
