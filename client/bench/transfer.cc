#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <future>
#include <system_error>

#include "client/bench/probes.h"
#include "client/bench/problems.h"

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

class Socket {
 public:
  explicit Socket(int descriptor) : descriptor_(Checked(descriptor)) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(descriptor_); }

  int get() const { return descriptor_; }

 private:
  const int descriptor_;
};

// Pairs of TCP sockets that are connected over loopback: what the wire can do with no protocol on it.
class BareSockets {
 public:
  explicit BareSockets(int connections) {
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

  // Each connection carries an equal part, with a thread at either end.
  void Copy(std::span<const std::byte> from, std::span<std::byte> to) const {
    std::vector<std::future<void>> pumps;
    for (size_t i = 0; i < senders_.size(); ++i) {
      const size_t begin = from.size() * i / senders_.size();
      const size_t end = from.size() * (i + 1) / senders_.size();
      pumps.push_back(Pump(begin, end, [&, i](size_t offset, size_t bytes) {
        return send(senders_[i].get(), &from[offset], bytes, 0);
      }));
      pumps.push_back(Pump(begin, end, [&, i](size_t offset, size_t bytes) {
        return recv(receivers_[i].get(), &to[offset], bytes, 0);
      }));
    }
    for (std::future<void>& pump : pumps) pump.get();
  }

 private:
  std::deque<Socket> senders_;
  std::deque<Socket> receivers_;
};

}  // namespace

Samples ProbeTransfer(const Client& client, const Settings& settings) {
  const std::vector<double> sent = RandomNumbers(settings.bytes / 8, 1);
  std::vector<double> received(sent.size());
  const BareSockets sockets(settings.client.connections);
  const auto receive = [&](const auto& work) {
    std::fill(received.begin(), received.end(), 0);
    const double seconds = SecondsOf(work);
    if (received != sent) throw std::runtime_error("what arrived is not what was sent");
    return seconds;
  };
  Samples samples;
  for (int i = 0; i <= settings.repeats; ++i) {
    if (i == 1) samples.clear();
    Resident tensor;
    samples["upload"].push_back(SecondsOf([&] { tensor = Must(client.Put(sent)); }));
    samples["download"].push_back(receive([&] { Must(client.Get(tensor, std::span(received))); }));
    samples["sockets"].push_back(
        receive([&] { sockets.Copy(std::as_bytes(std::span(sent)), std::as_writable_bytes(std::span(received))); }));
  }
  return samples;
}

}  // namespace linalgd::bench
