// What an engine promises each of several names.
#include <future>
#include <thread>

#include "tests/core/fixture.h"

namespace linalg::test {
namespace {

using std::chrono::seconds;

const Caller kBob{.name = "bob", .has_rivals = true};

template <class Condition>
void Await(Condition condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

class SharingTest : public DeviceTest {
 protected:
  void SetUp() override {
    options.store.now = [this] { return now.load(); };
    caller.has_rivals = true;
    DeviceTest::SetUp();
  }

  absl::StatusOr<Outcome> AllocateBytes(const Caller& who, int64_t bytes, bool temporary = false) {
    return engine->Allocate(who,
                            {.dtype = DType::kUint8, .shape = {bytes}, .device = device(), .temporary = temporary});
  }

  // Until it is refused even the least.
  void TakeAllItMay(bool temporary) {
    for (int64_t bytes = kMemoryBytes; bytes >= 1024; bytes /= 2) {
      while (AllocateBytes(caller, bytes, temporary).ok()) continue;
    }
  }

  void ReleaseAllOf(const Caller& who) {
    for (const ResidentSummary& kept : engine->store().List(who.name, "", SIZE_MAX)) {
      Must(engine->store().Release(who.name, kept.handle));
    }
  }

  std::atomic<Clock::time_point> now = Clock::time_point();
};

// One item, which would take hours.
Program EndlessProduct() { return Call("gemm", {Ones({64, int64_t{1} << 34}), Ones({int64_t{1} << 34, 64})}); }

TEST_P(SharingTest, EndlessCallsOnEveryStreamGiveWay) {
  const Program endless =
      device() == Device::kCpu ? EndlessProduct() : Call("trace", {Ones({200'000, 20'000, 20'000})});
  std::atomic<bool> done = false;
  Caller greedy = caller;
  greedy.cancelled = [&] { return done.load(); };
  std::vector<std::future<absl::Status>> calls;
  calls.reserve(on(device()).backend().info().streams);
  for (int i = 0; i < on(device()).backend().info().streams; ++i) {
    calls.push_back(
        std::async(std::launch::async, [&] { return engine->Run(greedy, On(device(), endless)).status(); }));
  }
  Await([&] { return on(device()).working(CallSize::kLarge).usage().used_bytes > 0; });
  // It does not end until the greedy calls have been seen to wait.
  Caller other = kBob;
  other.cancelled = [&] { return on(device()).time().waiting() > 0; };
  EXPECT_TRUE(Fails(engine->Run(other, On(device(), endless)), Reason::kCancelled));
  EXPECT_EQ(Returned(Must(engine->Run(kBob, On(device(), Call("add", {Ones({40'000}), Ones({1})})))).outputs[0]),
            Full({40'000}, 2));
  done = true;
  for (auto& call : calls) EXPECT_TRUE(Fails(call.get(), Reason::kCancelled));
}

TEST_P(SharingTest, ACallEndsAtItsTimeLimit) {
  Caller limited = caller;
  limited.time_limit = {.length = seconds(7), .end = Clock::now()};
  EXPECT_TRUE(Fails(engine->Run(limited, On(device(), Echo(Ones({2})))), Reason::kTooLarge,
                    "the 7 s that the server allows (--max-call-time)"));
}

TEST_P(SharingTest, OneNameLeavesRoomToKeepAndRoomForTemporaries) {
  const int64_t capacity = on(device()).resident().capacity();
  TakeAllItMay(/*temporary=*/false);
  EXPECT_NEAR(on(device()).resident().usage().used_bytes, capacity / 2.0, 2048);
  Must(AllocateBytes(kBob, capacity / 9));
  EXPECT_TRUE(Fails(AllocateBytes(kBob, capacity / 9), Reason::kResidentFull, "--resident-quota"));
  Must(AllocateBytes(kBob, capacity / 4 - 8, /*temporary=*/true));
  ReleaseAllOf(kBob);

  TakeAllItMay(/*temporary=*/true);
  Must(AllocateBytes(kBob, capacity / 9));
  Must(AllocateBytes(kBob, capacity / 17, /*temporary=*/true));
  ReleaseAllOf(kBob);
}

TEST_P(SharingTest, TheOnlyNameMayTakeEverything) {
  Must(AllocateBytes({.name = caller.name}, on(device()).resident().capacity()));
}

TEST_P(SharingTest, AQuotaIsForWhatIsKept) {
  options.resident_quota_bytes = 100'000;
  SetUp();
  EXPECT_TRUE(Fails(AllocateBytes(caller, 200'000), Reason::kTooLarge, "--resident-quota"));
  Must(AllocateBytes(caller, 200'000, /*temporary=*/true));
}

TEST_P(SharingTest, ExpiriesAreCapped) {
  options.store.max_idle_expiry = seconds(100);
  SetUp();
  Allocate({.idle_expiry = seconds(0)});
  Allocate({.idle_expiry = seconds(0), .temporary = true});
  for (const auto& [time, left] : {std::pair(59, 2), {1, 1}, {40, 0}}) {
    now = now.load() + seconds(time);
    engine->store().ExpireIdle();
    EXPECT_EQ(Residents().size(), left);
  }
}

TEST_P(SharingTest, ExpiryLooksOnlyAtWhatIsDueAndCountsFromTheEndOfAUse) {
  for (int i = 0; i < 100; ++i) Allocate({.idle_expiry = seconds(1000)});
  const std::string brief = Allocate({.idle_expiry = seconds(10)});
  std::shared_ptr<ResidentTensor> used = Find(brief);
  now = now.load() + seconds(9);
  used.reset();
  now = now.load() + seconds(9);
  EXPECT_LE(engine->store().ExpireIdle(), 1);
  EXPECT_EQ(Residents().size(), 101);
}

TEST_P(SharingTest, ScatteredWritesAreChargedUntilTheGapsAreFilled) {
  constexpr int64_t kCount = 4096;
  const std::string handle = Allocate({.shape = {kCount}, .device = device()});
  for (int64_t i = 0; i < kCount; i += 2) Must(Upload(handle, 8 * i, Full({1}, 1)));
  EXPECT_GE(ResidentBytes(), 8 * kCount + 60 * kCount / 2);
  Must(Upload(handle, 0, Full({kCount}, 1)));
  EXPECT_EQ(ResidentBytes(), 8 * kCount);
}

TEST_P(SharingTest, AScanWithNoArithmeticCountsAsWork) {
  options.max_flops = 1e6;
  SetUp();
  constexpr int64_t kOrder = 300'000;
  const TensorSpec pivots = Viewed(Inline(Int32s({1}, {1})), {kOrder}, {0});
  for (const Program& program : {Call("triangular_solve", {Ones({kOrder, kOrder}), Ones({kOrder, 0})}),
                                 Call("cholesky_solve", {Ones({kOrder, kOrder}), Ones({kOrder, 0})}),
                                 Call("lu_solve", {Ones({kOrder, kOrder}), pivots, Ones({kOrder, 0})})}) {
    EXPECT_TRUE(Fails(Try(program), Reason::kTooLarge, "--max-flops"));
  }
}

INSTANTIATE_TEST_SUITE_P(Core, SharingTest, BothDevices(), testing::PrintToStringParamName());

TEST(MemoryBudgetTest, CallsThatWaitForTheirOwnNameHoldUpNoOther) {
  MemoryBudget budget("test", "--test", 1000, 8);
  const Caller ann{.name = "ann", .has_rivals = true};
  EXPECT_TRUE(Fails(budget.Reserve(751, ann), Reason::kTooLarge, "for one caller"));
  Reservation held = Must(budget.Reserve(700, ann));
  auto more = std::async(std::launch::async, [&] { return budget.Reserve(100, ann).status(); });
  Await([&] { return budget.usage().waiting == 1; });
  Must(budget.Reserve(300, kBob));

  auto large =
      std::async(std::launch::async, [&] { return budget.Reserve(400, {.name = "cy", .has_rivals = true}).status(); });
  Await([&] { return budget.usage().waiting == 2; });
  Must(budget.Reserve(50, kBob));  // So modest that it passes.
  held = Reservation();
  Must(more.get());
  Must(large.get());
}

TEST(MemoryBudgetTest, ALargeCallIsNotPassedByItsOwnNamesSmallerOnes) {
  MemoryBudget budget("test", "--test", 1000, 8);
  const Caller ann{.name = "ann", .has_rivals = true};
  Reservation held = Must(budget.Reserve(100, ann));
  auto large = std::async(std::launch::async, [&] { return budget.Reserve(700, ann).status(); });
  Await([&] { return budget.usage().waiting == 1; });
  Caller hurried = ann;
  hurried.deadline = Clock::now();
  EXPECT_TRUE(Fails(budget.Reserve(100, hurried), Reason::kDeadlineExceeded, "deadline"));
  held = Reservation();
  Must(large.get());
}

}  // namespace
}  // namespace linalg::test
