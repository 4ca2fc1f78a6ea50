#pragma once

#include <cstddef>
#include <deque>
#include <span>

namespace linalgd::bench {

// Pairs of TCP sockets that are connected over loopback: what the wire can do with no protocol on it.
class BareSockets {
 public:
  explicit BareSockets(int connections);

  // Each connection carries an equal part, with a thread at either end.
  void Copy(std::span<const std::byte> from, std::span<std::byte> to) const;

 private:
  class Socket {
   public:
    explicit Socket(int descriptor);
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;
    ~Socket();

    int get() const { return descriptor_; }

   private:
    const int descriptor_;
  };

  std::deque<Socket> senders_;
  std::deque<Socket> receivers_;
};

}  // namespace linalgd::bench
