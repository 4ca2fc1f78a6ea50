// Connections that fail for no reason of the daemon's.
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "tests/client/faults_fixture.h"

namespace {

std::atomic<int> connections_to_spoil = 0;

}  // namespace

// Stands in for the C library's, in gRPC too.
// NOLINTNEXTLINE(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int connect(int socket, const sockaddr* address, socklen_t length) {
  int type = 0;
  socklen_t size = sizeof(type);
  getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size);
  if (type != SOCK_STREAM || connections_to_spoil == 0)
    return static_cast<int>(syscall(SYS_connect, socket, address, length));
  --connections_to_spoil;
  errno = ENOENT;
  return -1;
}

namespace linalgd::test {
namespace {

using Connecting = FaultsTest;

TEST_F(Connecting, OnlyASecondFailureIsBelieved) {
  const DaemonProcess daemon = Start(Socket("daemon"));
  const ClientOptions no_retries{.retry_for = std::chrono::milliseconds(0)};
  connections_to_spoil = 1;
  Must(Client::Connect(daemon.address(), no_retries));
  EXPECT_EQ(connections_to_spoil.exchange(2), 0);
  EXPECT_TRUE(Fails(Client::Connect(daemon.address(), no_retries), Reason::kUnreachable, "No such file"));
  EXPECT_EQ(connections_to_spoil.exchange(0), 0);
}

}  // namespace
}  // namespace linalgd::test
