// A name whose addresses change, as that of a headless service does in a rollout.
#include <dlfcn.h>
#include <netdb.h>

#include <mutex>
#include <set>
#include <thread>

#include "tests/client/faults_fixture.h"

namespace {

std::mutex pool_mutex;
std::vector<std::string> pool;  // What pool.invalid resolves to.

}  // namespace

// Stands in for the C library's. Its freeaddrinfo takes lists that have been joined.
// NOLINTNEXTLINE(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
  static const auto kReal = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  if (host == nullptr || std::string_view(host) != "pool.invalid") return kReal(host, service, hints, found);
  const std::lock_guard lock(pool_mutex);
  for (const std::string& number : pool) {
    if (const int error = kReal(number.c_str(), service, hints, found); error != 0) return error;
    found = &(*found)->ai_next;
  }
  return pool.empty() ? EAI_AGAIN : 0;
}

namespace linalgd::test {
namespace {

class Names : public FaultsTest {
 protected:
  static void ResolveTo(std::vector<std::string> numbers) {
    const std::lock_guard lock(pool_mutex);
    pool = std::move(numbers);
  }

  // The addresses that its chunks went to.
  static std::set<std::string> RunBatch(const Client& client) {
    std::vector<double> sums;
    const Report report = Must(client.Add(std::vector<double>(10'000, 1), 2, sums));
    EXPECT_EQ(sums, std::vector<double>(10'000, 3));
    std::set<std::string> addresses;
    for (const auto& [place, count] : report.chunks) addresses.insert(place.first);
    return addresses;
  }

  void SetUp() override { ResolveTo({"127.0.0.1"}); }

  DaemonProcess first_ = Start();
  const std::string port_ = first_.address().substr(first_.address().rfind(':'));
  const DaemonProcess second_ = Start("127.0.0.2" + port_);
};

TEST_F(Names, ACallFollowsARollout) {
  const Client client = Must(Client::Connect("pool.invalid" + port_, kSmallChunks));
  EXPECT_THAT(RunBatch(client), ElementsAre(first_.address()));
  ResolveTo({"127.0.0.2"});
  first_.Kill();
  EXPECT_THAT(RunBatch(client), ElementsAre(second_.address()));
}

TEST_F(Names, AnAddedDaemonGetsWorkButNoneOfTheFirstOnesTensors) {
  const Client client = Must(Client::Connect("pool.invalid" + port_, kSmallChunks));
  const Resident ones = Must(client.Put(std::vector<double>(1000, 1)));
  ResolveTo({"127.0.0.1", "127.0.0.2"});
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (RunBatch(client).size() < 2) {
    ASSERT_LT(std::chrono::steady_clock::now(), give_up);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  std::vector<double> sums;
  for (int call = 0; call < 20; ++call) Must(client.Add(ones, Must(client.Put(std::vector<double>{1})), sums));
}

TEST_F(Names, AFailedLookupKeepsTheDaemonsAndARetiredOneKeepsItsTensors) {
  const Client client = Must(Client::Connect("pool.invalid" + port_, kSmallChunks));
  const Resident one = Must(client.Put(std::vector<double>{1}));
  ResolveTo({});
  EXPECT_EQ(Must(client.GetServerInfo()).at(0).address, first_.address());
  ResolveTo({"127.0.0.2"});
  EXPECT_EQ(Must(client.GetServerInfo()).at(0).address, second_.address());
  EXPECT_THAT(RunBatch(client), ElementsAre(second_.address()));
  double copy = 0;
  Must(client.Get(one, copy));
  EXPECT_EQ(copy, 1);
}

}  // namespace
}  // namespace linalgd::test
