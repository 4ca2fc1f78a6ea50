// Daemons that are missing, frozen, killed or restarted.
#include <future>
#include <thread>

#include "client/cpp/net/call_context.h"
#include "tests/client/faults_fixture.h"

namespace linalgd::test {
namespace {

using std::chrono_literals::operator""ms;

class Faults : public FaultsTest {
 protected:
  // Multiplies `count` matrices by one that is large enough to be uploaded, and checks the result.
  static absl::Status Multiply(const Client& client, int64_t count, const CallOptions& call = {}) {
    Random random(count);
    const auto a = Tensor({count, 1, 48}).Filled(random);
    const auto b = Tabulate({48, 48}, [](const Dims& i) { return 2.0 * (i[0] == i[1]); });
    Tensor c(a.shape());
    LINALG_RETURN_IF_ERROR(client.Gemm(a.array(), b.array(), c.array(), {}, call).status());
    EXPECT_TRUE(Matches(c, Tabulate(a.shape(), [&](const Dims& i) { return 2 * a[i]; })));
    return absl::OkStatus();
  }

  // Returns once the call has had time to get stuck.
  static std::future<absl::Status> StuckMultiply(const Client& client, int64_t count, const CallOptions& call = {}) {
    std::future<absl::Status> status = std::async(std::launch::async, Multiply, client, count, call);
    EXPECT_EQ(status.wait_for(200ms), std::future_status::timeout);
    return status;
  }

  static constexpr int64_t kMany = 5000;
};

TEST_F(Faults, BadAddressesAndOptionsAreExplained) {
  const DaemonProcess daemon = Start();
  const std::string& good = daemon.address();
  for (const std::string& bad : std::vector<std::string>{"", "::1", "127.0.0.1:0", "127.0.0.1:65536",
                                                         "unix:", good + "x", good + ",", "http://" + good}) {
    EXPECT_TRUE(Fails(Client::Connect(bad), Reason::kInvalidParameter, "HOST:PORT")) << bad;
  }
  EXPECT_TRUE(Fails(Client::Connect(good, {.connections = 0}), Reason::kInvalidParameter, "connections"));
  EXPECT_TRUE(Fails(Client::Connect(good, {.chunk_bytes = 0}), Reason::kInvalidParameter, "chunk_bytes"));
  EXPECT_TRUE(Fails(Client::Connect(Socket("nobody")), Reason::kUnreachable, Socket("nobody")));
  daemon.Freeze();
  EXPECT_TRUE(Fails(Client::Connect(good, {.connect_timeout = 50ms}), Reason::kUnreachable, "within 50 ms"));
  daemon.Thaw();

  const Client client = Must(Client::Connect(fmt::format("{}, {}, {}", Socket("nobody"), good, good), kSmallChunks));
  EXPECT_EQ(Must(client.GetServerInfo()).size(), 1);
  Must(Multiply(client, kMany));
}

TEST_F(Faults, ABatchOutlivesOneOfItsDaemons) {
  for (const bool victim_works_first : {false, true}) {
    DaemonProcess victim = Start(Socket("victim"));
    const DaemonProcess survivor = Start();
    const Client client = Must(Client::Connect(victim.address() + "," + survivor.address(), kSmallChunks));
    EXPECT_EQ(Must(client.GetServerInfo()).size(), 2);
    Must(Multiply(client, kMany));  // A frozen daemon holds on to chunks only over connections that are open already.
    (victim_works_first ? survivor : victim).Freeze();
    std::future<absl::Status> call = StuckMultiply(client, kMany);
    victim.Kill();
    survivor.Thaw();
    Must(call.get());
    for (int i = 0; i < 4; ++i) Must(Multiply(client, 1));
    EXPECT_TRUE(HoldsNothing(client));
  }
}

TEST_F(Faults, ABatchOutlivesAKillAndARestartAmongThreeDaemons) {
  DaemonProcess killed = Start(Socket("killed"));
  DaemonProcess restarted = Start(Socket("restarted"));
  const DaemonProcess steady = Start();
  const Client client = Must(
      Client::Connect(fmt::format("{},{},{}", killed.address(), restarted.address(), steady.address()), kSmallChunks));
  Must(Multiply(client, kMany));
  // The steady daemon works through the batch, while the others sit on the chunks that they were sent.
  killed.Freeze();
  restarted.Freeze();
  std::future<absl::Status> call = StuckMultiply(client, kMany);
  steady.Freeze();
  killed.Kill();
  restarted.Kill();
  const DaemonProcess successor = Start(restarted.address());
  steady.Thaw();
  Must(call.get());
  EXPECT_EQ(Must(client.GetServerInfo()).size(), 2);
  EXPECT_TRUE(HoldsNothing(client));
}

TEST_F(Faults, OneClientsTensorsShareADaemon) {
  const DaemonProcess first = Start();
  const DaemonProcess second = Start();
  const Client client = Must(Client::Connect(first.address() + "," + second.address(), kSmallChunks));
  const std::vector<double> ones(1000, 1);
  Resident sum = Must(client.Put(ones));
  for (int i = 0; i < 3; ++i) {
    Resident twos;
    Must(client.Add(ones, 1, twos));
    Must(client.Add(sum, twos, sum, {.beta = Must(client.Put(ones))}));
  }
  std::vector<double> result;
  Must(client.Get(sum, result));
  EXPECT_EQ(result, std::vector<double>(1000, 7));

  const auto put_on = [&](const DaemonProcess& daemon) { return Must(Must(Client::Connect(daemon.address())).Put(1)); };
  EXPECT_TRUE(Fails(client.Add(put_on(first), put_on(second), result), Reason::kWrongInstance, second.address()));
}

TEST_F(Faults, ARestartLosesTensorsButNotTheClient) {
  DaemonProcess before = Start(Socket("daemon"));
  const Client client = Must(Client::Connect(before.address(), kSmallChunks));
  const Resident tensor = Must(client.Put(std::vector<double>(1000, 1)));
  before.Kill();
  const DaemonProcess after = Start(before.address());
  std::vector<double> result;
  EXPECT_TRUE(Fails(client.Add(tensor, 1, result), Reason::kWrongInstance));
  EXPECT_TRUE(Fails(client.Get(tensor, result), Reason::kWrongInstance));
  Must(Multiply(client, kMany));
}

TEST_F(Faults, ACallWaitsForARestart) {
  for (const int connections : {1, 8}) {
    for (const int64_t count : {int64_t{1}, kMany}) {
      DaemonProcess before = Start(Socket("daemon"));
      const Client client = Must(Client::Connect(before.address(), {.connections = connections, .chunk_bytes = 8192}));
      before.Kill();
      std::future<absl::Status> call = StuckMultiply(client, count);
      const DaemonProcess after = Start(before.address());
      EXPECT_EQ(call.get(), absl::OkStatus()) << count << " items on " << connections << " connections";
    }
  }
}

TEST_F(Faults, ACallGivesUpOnADaemonThatStaysDown) {
  DaemonProcess daemon = Start(Socket("daemon"));
  const Client client = Must(Client::Connect(daemon.address(), {.chunk_bytes = 512, .retry_for = 100ms}));
  daemon.Kill();
  EXPECT_TRUE(Fails(Multiply(client, 1), Reason::kUnreachable, daemon.address()));
  EXPECT_TRUE(Fails(Multiply(client, kMany), Reason::kUnreachable, daemon.address()));
  EXPECT_TRUE(Fails(client.GetServerInfo(), Reason::kUnreachable, daemon.address()));
}

TEST_F(Faults, WorkThatWasOnTwoLostDaemonsIsNotSentAgain) {
  DaemonProcess first = Start(Socket("daemon"));
  const Client client = Must(Client::Connect(first.address()));
  // Seconds of arithmetic in little memory.
  const std::vector<std::complex<float>> elements(128 * 4096, 1);
  const Input wide = Dense(elements.data(), {128, 4096});
  Program slow;
  Value sum = slow.Gemm(wide, wide, {.trans_b = Transpose::kTranspose});
  for (int step = 1; step < 500; ++step)
    sum = slow.Gemm(wide, wide, {.beta = 1, .c = sum, .trans_b = Transpose::kTranspose});
  std::vector<std::complex<float>> result;
  slow.Store(sum, result);
  std::future<absl::Status> call = std::async(std::launch::async, [&] { return client.Run(slow).status(); });
  const auto kill_at_work = [&](DaemonProcess& daemon) {
    const Client watcher = Must(Client::Connect(daemon.address()));
    const auto working = [](const auto& share) { return share.name == "host working" && share.used_bytes > 0; };
    while (std::ranges::none_of(Must(watcher.GetServerInfo())[0].memory, working)) {
      if (call.wait_for(5ms) == std::future_status::ready) break;
    }
    daemon.Kill();
  };
  kill_at_work(first);
  DaemonProcess second = Start(first.address());
  kill_at_work(second);
  EXPECT_TRUE(Fails(call.get(), Reason::kUnreachable, "two daemons"));
}

TEST_F(Faults, TimeoutsAndStopTokensEndStuckCalls) {
  const DaemonProcess daemon = Start();
  const Client client = Must(Client::Connect(daemon.address(), {.chunk_bytes = 8192}));
  for (const int64_t count : {int64_t{1}, kMany}) {
    const Resident tensor = Must(client.Put(std::vector<double>(count)));
    std::vector<double> result;
    daemon.Freeze();
    EXPECT_TRUE(Fails(Multiply(client, count, {.timeout = 50ms}), Reason::kDeadlineExceeded));
    EXPECT_TRUE(
        Fails(client.Add(std::vector<double>(count), 1, result, {}, {.timeout = 50ms}), Reason::kDeadlineExceeded));
    EXPECT_TRUE(Fails(client.Get(tensor, result, {.timeout = 50ms}), Reason::kDeadlineExceeded));
    EXPECT_THAT(result, IsEmpty());
    std::stop_source stop;
    std::future<absl::Status> call = StuckMultiply(client, count, {.stop = stop.get_token()});
    stop.request_stop();
    EXPECT_TRUE(Fails(call.get(), Reason::kCancelled));
    daemon.Thaw();
    EXPECT_TRUE(Fails(client.Put(1, {.stop = stop.get_token()}), Reason::kCancelled));
    Must(Multiply(client, count));
  }
}

TEST_F(Faults, CallsAvoidAFrozenDaemonUntilItAnswers) {
  const DaemonProcess frozen = Start();
  DaemonProcess healthy = Start();
  frozen.Freeze();
  const Client client = Must(Client::Connect(frozen.address() + "," + healthy.address(), {.connect_timeout = 1000ms}));
  for (int i = 0; i < 20; ++i) Must(Multiply(client, 1));
  frozen.Thaw();
  healthy.Kill();
  Must(Multiply(client, 1));
}

TEST(Retries, GoOnWhileAnotherThreadOfTheCallMakesProgress) {
  const absl::Status refusal = linalg::Error(Reason::kOverloaded, "busy");
  const auto outlast_retry_for = [&](bool with_progress) {
    internal::Progress progress;
    const internal::CallContext scope{.retry_for = 1ms, .progress = &progress};
    int attempts = 0;
    return internal::WhileOverloaded(scope, [&] {
      if (with_progress) scope.NoteProgress();
      return ++attempts < 5 ? refusal : absl::OkStatus();
    });
  };
  EXPECT_EQ(outlast_retry_for(false), refusal);
  EXPECT_EQ(outlast_retry_for(true), absl::OkStatus());
}

TEST_F(Faults, CallsInQuickSuccessionOutliveTheirStreams) {
  const DaemonProcess daemon = Start();
  const Client client = Must(Client::Connect(daemon.address(), {.retry_for = 0ms}));
  const auto in_quick_succession = [&] {
    for (int count = 1; count < 50; ++count) Must(Multiply(client, count));
  };
  in_quick_succession();
  daemon.Freeze();
  std::jthread thaw([&] {
    std::this_thread::sleep_for(800ms);  // Past the stream's deadline.
    daemon.Thaw();
  });
  in_quick_succession();
  thaw.join();

  daemon.Freeze();
  EXPECT_TRUE(Fails(Multiply(client, 1, {.timeout = 20ms}), Reason::kDeadlineExceeded));
  std::stop_source stop;
  std::future<absl::Status> call = StuckMultiply(client, 1, {.stop = stop.get_token()});
  stop.request_stop();
  EXPECT_TRUE(Fails(call.get(), Reason::kCancelled));
  daemon.Thaw();
  in_quick_succession();
}

TEST_F(Faults, ACancellationThatComesLateSparesTheNextCall) {
  const DaemonProcess daemon = Start();
  const Client client = Must(Client::Connect(daemon.address(), {.retry_for = 0ms}));
  for (int delay = 0; delay < 1000; ++delay) {
    std::stop_source stop;
    const std::jthread canceller([&] {
      std::this_thread::sleep_for(std::chrono::microseconds(delay / 2));
      stop.request_stop();
    });
    const absl::Status status = Multiply(client, 1, {.stop = stop.get_token()});
    ASSERT_TRUE(status.ok() || Fails(status, Reason::kCancelled));
    Must(Multiply(client, 1));
  }
}

}  // namespace
}  // namespace linalgd::test
