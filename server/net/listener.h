#pragma once

#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/net/connection_cap.h"
#include "server/net/listen_address.h"
#include "server/net/send_timeout.h"

namespace linalg {

// Accepts connections on gRPC's behalf, from Start() until it is destroyed. gRPC 1.51 has no cap on them, and never
// accepts another after running out of descriptors once.
class Listener {
 public:
  // Takes over a connected socket that does not block.
  using Receiver = std::function<void(Descriptor socket)>;

  struct Limits {
    int connections;  // Those beyond it, or half of the descriptors that the process may have, are closed at once.
    std::chrono::seconds send_timeout;  // For a peer to take any of the bytes that wait for it; 0 is for ever.
  };

  explicit Listener(Limits limits);
  ~Listener();

  absl::Status Bind(std::span<const ListenAddress> addresses);
  void Start(Receiver receiver);

  // With port 0 replaced.
  const std::vector<std::string>& addresses() const { return addresses_; }

 private:
  void AcceptOne(int listening, const Receiver& receiver);
  void WarnRarely(const std::string& text);

  ConnectionCap cap_;
  SendTimeout send_timeout_;
  std::vector<std::string> addresses_;
  std::vector<std::string> socket_files_;
  std::vector<Descriptor> sockets_;
  std::chrono::steady_clock::time_point next_warning_;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace linalg
