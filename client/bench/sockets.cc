#include "client/bench/sockets.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <system_error>
#include <vector>

namespace linalgd::bench {
namespace {

template <class Result>
Result Checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "bare sockets");
  return result;
}

// Calls move(offset, most bytes), which returns how many it moved, until it has moved [begin, end).
template <class Move>
std::future<void> Pump(size_t begin, size_t end, Move move) {
  static constexpr size_t kPieceBytes = 4 << 20;
  return std::async(std::launch::async, [=] {
    for (size_t done = begin; done < end;) done += Checked(move(done, std::min(kPieceBytes, end - done)));
  });
}

}  // namespace

BareSockets::Socket::Socket(int descriptor) : descriptor_(Checked(descriptor)) {}
BareSockets::Socket::~Socket() { close(descriptor_); }

BareSockets::BareSockets(int connections) {
  const Socket listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* address = reinterpret_cast<sockaddr*>(&loopback);
  socklen_t size = sizeof(loopback);
  Checked(bind(listener.get(), address, size));
  Checked(listen(listener.get(), 1));
  Checked(getsockname(listener.get(), address, &size));
  for (int i = 0; i < connections; ++i) {
    Checked(connect(senders_.emplace_back(socket(AF_INET, SOCK_STREAM, 0)).get(), address, size));
    receivers_.emplace_back(accept(listener.get(), nullptr, nullptr));
  }
}

void BareSockets::Copy(std::span<const std::byte> from, std::span<std::byte> to) const {
  std::vector<std::future<void>> pumps;
  for (size_t i = 0; i < senders_.size(); ++i) {
    const size_t begin = from.size() * i / senders_.size();
    const size_t end = from.size() * (i + 1) / senders_.size();
    pumps.push_back(Pump(
        begin, end, [&, i](size_t offset, size_t bytes) { return send(senders_[i].get(), &from[offset], bytes, 0); }));
    pumps.push_back(Pump(
        begin, end, [&, i](size_t offset, size_t bytes) { return recv(receivers_[i].get(), &to[offset], bytes, 0); }));
  }
  for (std::future<void>& pump : pumps) pump.get();
}

}  // namespace linalgd::bench
