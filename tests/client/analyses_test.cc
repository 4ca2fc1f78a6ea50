// How long the analyses of a sparse pattern live, and what becomes of calls when one is lost.
#include <future>
#include <thread>

#include "tests/client/faults_fixture.h"

namespace linalgd::test {
namespace {

using std::chrono_literals::operator""ms;

constexpr int64_t kOrder = 4;
constexpr int64_t kManyItems = 400;

SparsePattern Diagonal() {
  const std::vector<int32_t> places = {0, 1, 2, 3};
  return {{SparseFormat::kCoo}, kOrder, kOrder, {.indices = places, .row_indices = places}};
}

// Multiplies `count` matrices by a vector, and checks the result.
absl::Status Multiply(const Client& client, const SparsePattern& diagonal, int64_t count,
                      const CallOptions& call = {}) {
  Random random(count);
  const auto values = Tensor({count, kOrder}).Filled(random);
  Tensor y(values.shape());
  LINALG_RETURN_IF_ERROR(
      client.SparseGemv({diagonal, values.array()}, std::vector(kOrder, 2.0), y.array(), {}, call).status());
  EXPECT_TRUE(Matches(y, Tabulate(y.shape(), [&](const Dims& i) { return 2 * values[i]; })));
  return absl::OkStatus();
}

class Analyses : public FaultsTest {
 protected:
  // It would not outlast a failure that it took for the loss of a daemon.
  static inline const ClientOptions kImpatient{.chunk_bytes = 512, .retry_for = 0ms};
};

TEST_F(Analyses, EachDaemonHoldsOneUntilTheLastCopyGoes) {
  const DaemonProcess first = Start();
  const DaemonProcess second = Start();
  const Client client = Must(Client::Connect(first.address() + "," + second.address(), kSmallChunks));
  SparsePattern pattern = Diagonal();
  Must(Multiply(client, pattern, 1));
  const int64_t one = ResidentBytes(client);
  EXPECT_GT(one, 0);

  SparsePattern copy = std::exchange(pattern, {});
  {
    std::vector<std::jthread> callers;
    for (const int64_t count : {int64_t{1}, int64_t{1}, kManyItems, kManyItems}) {
      callers.emplace_back([&, count] { EXPECT_EQ(Multiply(client, copy, count), absl::OkStatus()); });
    }
  }
  // Small calls take turns.
  for (int i = 0; i < 2; ++i) Must(Multiply(client, copy, 1));
  EXPECT_EQ(ResidentBytes(client), 2 * one);
  copy = {};
  EXPECT_TRUE(HoldsNothing(client));
}

TEST_F(Analyses, ThoseOfAClientThatIsGoneAreReleasedByTheNext) {
  const DaemonProcess first = Start();
  const DaemonProcess second = Start();
  const SparsePattern pattern = Diagonal();
  Must(Multiply(Must(Client::Connect(first.address())), pattern, 1));
  Must(Multiply(Must(Client::Connect(second.address())), pattern, 1));
  EXPECT_TRUE(HoldsNothing(Must(Client::Connect(first.address()))));
}

TEST_F(Analyses, AnExpiredOneIsMadeAgain) {
  const DaemonProcess daemon = Start();
  const Client client = Must(Client::Connect(daemon.address(), kImpatient));
  const CallOptions briefly{.idle_expiry = std::chrono::seconds(1)};
  const std::array patterns = {Diagonal(), Diagonal(), Diagonal()};
  for (const SparsePattern& pattern : patterns) Must(Multiply(client, pattern, 1, briefly));
  const Resident expired = Must(client.Put(std::vector(kOrder, 1.0), briefly));
  ASSERT_TRUE(HoldsNothing(client));

  Must(Multiply(client, patterns[0], 1));
  Must(Multiply(client, patterns[1], kManyItems));
  Resident kept;
  Must(client.Ilu0({patterns[2], std::vector(kOrder, 1.0)}, kept));
  // No new analysis cures this.
  EXPECT_TRUE(Fails(client.Ilu0({patterns[2], expired}, kept), Reason::kUnknownHandle));
}

TEST_F(Analyses, APatternOutlivesRestartsBetweenCalls) {
  const SparsePattern pattern = Diagonal();
  std::optional<DaemonProcess> daemon(std::in_place, Flags(), Socket("daemon"));
  const Client client = Must(Client::Connect(Socket("daemon"), kSmallChunks));
  for (const int64_t count : {int64_t{1}, kManyItems, int64_t{1}}) {
    Must(Multiply(client, pattern, count));
    daemon.emplace(Flags(), Socket("daemon"));
  }
  Must(Multiply(client, pattern, 1));
}

TEST_F(Analyses, ACallOutlivesARestart) {
  for (const int64_t count : {int64_t{1}, kManyItems}) {
    DaemonProcess before = Start(Socket("daemon"));
    const Client client = Must(Client::Connect(before.address(), kSmallChunks));
    const SparsePattern pattern = Diagonal();
    Must(Multiply(client, pattern, count));
    before.Freeze();
    auto call = std::async(std::launch::async, [&] { return Multiply(client, pattern, count); });
    EXPECT_EQ(call.wait_for(100ms), std::future_status::timeout);
    before.Kill();
    const DaemonProcess after = Start(before.address());
    EXPECT_EQ(call.get(), absl::OkStatus()) << count << " items";
  }
}

TEST_F(Analyses, ACallThatWaitsForAnothersKeepsItsOwnDeadline) {
  const DaemonProcess daemon = Start();
  const Client client = Must(Client::Connect(daemon.address()));
  const SparsePattern pattern = Diagonal();
  daemon.Freeze();
  auto first = std::async(std::launch::async, [&] { return Multiply(client, pattern, 1); });
  EXPECT_EQ(first.wait_for(100ms), std::future_status::timeout);
  EXPECT_TRUE(Fails(Multiply(client, pattern, 1, {.timeout = 20ms}), Reason::kDeadlineExceeded));
  daemon.Thaw();
  Must(first.get());
}

}  // namespace
}  // namespace linalgd::test
