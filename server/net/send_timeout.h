#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <mutex>
#include <thread>

namespace linalg {

// Breaks connections whose peer has stopped taking bytes, as a suspended process or a vanished host has. Thread-safe.
//
// Cancelling a call is not enough: gRPC holds it, and its reply, until a write that is under way has ended.
class SendTimeout {
 public:
  // A patience of 0 breaks nothing.
  explicit SendTimeout(std::chrono::seconds patience);

  // To a connected socket, until someone else closes it. One of Unix may last for twice the patience.
  void Apply(int socket);

 private:
  using Inodes = std::map<int, ino_t>;  // By descriptor.

  Inodes OpenUnixSockets();
  void Patrol(const std::stop_token& stop);

  const std::chrono::seconds patience_;
  std::mutex mutex_;
  Inodes unix_sockets_;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace linalg
