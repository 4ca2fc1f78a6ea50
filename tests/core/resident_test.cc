// Resident tensors: transfers, write-once bytes, owners, expiry and the quota.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <random>
#include <thread>

#include "core/engine/store/transfer.h"
#include "tests/core/fixture.h"

namespace linalg::test {
namespace {

using std::chrono::seconds;

class ResidentTest : public DeviceTest {
 protected:
  void SetUp() override {
    options.store = {.default_idle_expiry = seconds(100),
                     .now = [elapsed = elapsed_] { return Clock::time_point(seconds(*elapsed)); }};
    DeviceTest::SetUp();
  }

  void Advance(int64_t by_seconds) {
    *elapsed_ += by_seconds;
    engine->store().ExpireIdle();
  }

  // Unlike Find(), this is not a use.
  bool Exists(const std::string& handle) {
    const std::vector<ResidentSummary> all = Residents();
    return std::any_of(all.begin(), all.end(), [&](const ResidentSummary& one) { return one.handle == handle; });
  }

  absl::StatusOr<Buffer> Download(const std::string& handle, Range range) {
    return DownloadChunk(*Find(handle), range, engine->resources(), caller);
  }

 private:
  // Shared with the store's own thread, which outlives this class's members.
  std::shared_ptr<std::atomic<int64_t>> elapsed_ = std::make_shared<std::atomic<int64_t>>(0);
};

TEST_P(ResidentTest, EachByteKeepsItsFirstValue) {
  constexpr int64_t kBytes = 96;
  std::mt19937 random(1);
  const auto any_range = [&] {
    const int64_t begin = random() % (kBytes + 1);
    return Range{begin, std::min<int64_t>(kBytes, begin + random() % 20)};
  };
  for (int round = 0; round < 20; ++round) {
    const std::string handle = Allocate({.shape = {kBytes / 8}});
    constexpr std::byte kUnwritten{0};
    std::vector<std::byte> model(kBytes, kUnwritten);
    for (uint8_t write = 1; write < 30; ++write) {
      const Range range = any_range();
      const InlineData chunk = Bytes(std::vector(range.size(), std::byte{write}));
      Must(UploadChunk(*Find(handle), range.begin, chunk, engine->resources(), caller));
      std::replace(model.begin() + range.begin, model.begin() + range.end, kUnwritten, std::byte{write});
      ASSERT_EQ(Find(handle)->written.written_bytes(), kBytes - std::count(model.begin(), model.end(), kUnwritten));

      const Range read = any_range();
      const std::vector expected(model.begin() + read.begin, model.begin() + read.end);
      const absl::StatusOr<Buffer> got = Download(handle, read);
      if (std::count(expected.begin(), expected.end(), kUnwritten) > 0) {
        ASSERT_TRUE(Fails(got, Reason::kNotWritten));
      } else {
        ASSERT_EQ(std::vector(Must(got).data(), got->data() + got->size()), expected);
      }
    }
  }
}

TEST_P(ResidentTest, OverlappingUploadsFromManyThreadsAgree) {
  constexpr int64_t kCount = 4096;
  const Array whole = Counting({kCount});
  const std::string handle = Allocate({.shape = whole.shape});
  std::vector<std::jthread> threads;
  for (const int64_t step : {17, 64, 100, 333}) {
    threads.emplace_back([&, step] {
      for (int64_t begin = 0; begin < kCount; begin += step) {
        const int64_t end = std::min(begin + step, kCount);
        const Array chunk{{end - begin}, {whole.values.begin() + begin, whole.values.begin() + end}};
        EXPECT_EQ(Upload(handle, begin * 8, chunk), absl::OkStatus());
      }
    });
  }
  threads.clear();
  EXPECT_EQ(Find(handle)->written.written_bytes(), kCount * 8);
  EXPECT_EQ(Get(handle), whole);
}

TEST_P(ResidentTest, ProgramMayReadThePartThatIsWritten) {
  const std::string handle = Allocate({.shape = {3, 2}});
  Must(Upload(handle, 16, Counting({2})));
  EXPECT_EQ(Compute(Echo(Viewed(Handle(handle), {2}, {-1}, 3))), (Array{{2}, {1, 0}}));
  EXPECT_TRUE(Fails(Try(Echo(Viewed(Handle(handle), {3}, {}, 2))), Reason::kNotWritten, "bytes 32 to 39"));
}

TEST_P(ResidentTest, TransfersStayInsideTheTensor) {
  const std::string handle = Allocate({.shape = {4}});
  for (const int64_t offset : Dims{-1, 17, 33, INT64_MAX, INT64_MIN}) {
    EXPECT_TRUE(Fails(Upload(handle, offset, Counting({2})), Reason::kInvalidParameter, "byte_offset"));
  }
  EXPECT_EQ(Find(handle)->written.written_bytes(), 0);
  EXPECT_EQ(Must(ByteRangeOf(*Find(handle), 8, std::nullopt)), (Range{8, 32}));
  EXPECT_EQ(Must(ByteRangeOf(*Find(handle), 32, 0)), (Range{32, 32}));
  EXPECT_TRUE(Fails(ByteRangeOf(*Find(handle), 8, -1), Reason::kInvalidParameter));
  EXPECT_TRUE(Fails(ByteRangeOf(*Find(handle), 8, INT64_MAX), Reason::kInvalidParameter));
}

TEST_P(ResidentTest, EmptyTensorIsReadableAtOnce) {
  const std::string handle = Allocate({.shape = {2, 0}});
  EXPECT_EQ(Get(handle), Full({2, 0}, 0));
  EXPECT_EQ(Compute(Echo(Handle(handle))), Full({2, 0}, 0));
}

TEST_P(ResidentTest, AnotherOwnerSeesNothing) {
  const std::string handle = Put(Counting({2}));
  const Caller bob{.name = "bob"};
  EXPECT_TRUE(Fails(engine->Run(bob, Echo(Handle(handle))), Reason::kUnknownHandle));
  EXPECT_TRUE(Fails(engine->Run(bob, {.release = {handle}}), Reason::kUnknownHandle));
  EXPECT_TRUE(Fails(engine->store().Release("bob", handle), Reason::kUnknownHandle));
  for (const char* name : {"", "ad", "bob"}) EXPECT_TRUE(engine->store().List(name, "", 10).empty());
  EXPECT_EQ(Get(handle), Counting({2}));
}

TEST_P(ResidentTest, HandleFromAnEarlierLifeIsWrongInstance) {
  const std::string old = Put(Counting({2}));
  SetUp();
  EXPECT_TRUE(Fails(Try(Echo(Handle(old))), Reason::kWrongInstance, engine->store().instance_id()));
  EXPECT_TRUE(Fails(engine->store().Release(caller.name, old), Reason::kWrongInstance));
  EXPECT_TRUE(Fails(Try(Echo(Handle(""))), Reason::kUnknownHandle));
}

TEST_P(ResidentTest, ListsInPages) {
  for (int i = 0; i < 5; ++i) Must(Upload(Allocate({.shape = {4}, .device = device()}), 0, Counting({3})));
  Advance(7);
  const std::vector<ResidentSummary> first = engine->store().List(caller.name, "", 3);
  ASSERT_EQ(first.size(), 3);
  const std::vector<ResidentSummary> rest = engine->store().List(caller.name, first[2].handle, 3);
  ASSERT_EQ(rest.size(), 2);
  EXPECT_LT(first[2].handle, rest[0].handle);
  EXPECT_EQ(rest[0].device, device());
  EXPECT_EQ(rest[0].written_bytes, 24);
  EXPECT_EQ(rest[0].idle, seconds(7));
  EXPECT_EQ(rest[0].idle_expiry, seconds(100));
}

TEST_P(ResidentTest, ExpiresOnlyOnceIdleForItsOwnTime) {
  const std::string used = Put(Counting({2}));
  const std::string unused = Put(Counting({2}));
  const std::string replay = Allocate({.idle_expiry = seconds(0)});
  Program keep = Echo(Ones({2}));
  keep.outputs[0].destination = KeepOutput{seconds(10)};
  const std::string brief = Must(Try(keep)).outputs[0].handle;

  Advance(9);
  EXPECT_TRUE(Exists(brief));
  Advance(1);
  EXPECT_TRUE(Fails(Try(Echo(Handle(brief))), Reason::kUnknownHandle, "expired"));
  Must(Try(Echo(Handle(used))));
  Advance(90);
  EXPECT_FALSE(Exists(unused));
  EXPECT_TRUE(Exists(used));
  Advance(1'000'000);
  EXPECT_TRUE(Exists(replay));
  EXPECT_EQ(ResidentBytes(), ResidentCharge(8));
}

TEST_P(ResidentTest, RefusesANegativeExpiry) {
  EXPECT_TRUE(Fails(engine->Allocate(caller, {.idle_expiry = seconds(-1)}), Reason::kInvalidParameter));
  Program keep = Echo(Ones({2}));
  keep.outputs[0].destination = KeepOutput{seconds(-1)};
  EXPECT_TRUE(Fails(Try(keep), Reason::kInvalidParameter, "idle expiry"));
}

TEST_P(ResidentTest, TensorInUseNeitherExpiresNorIsFreed) {
  const std::string handle = Put(Counting({512}));
  TensorSpec meddling = Ones({1});
  std::get<InlineData>(meddling.source).gather = [&](std::byte* to) {
    std::fill_n(to, 8, std::byte{0});
    Advance(1000);
    EXPECT_EQ(engine->store().Release(caller.name, handle), absl::OkStatus());
    EXPECT_EQ(ResidentBytes(), 4096);
  };
  EXPECT_EQ(Compute(Call("add", {meddling, Handle(handle)})), Counting({512}));
  EXPECT_EQ(ResidentBytes(), 0);
}

TEST_P(ResidentTest, FullStoreRefusesRatherThanEvicts) {
  const int64_t count = on(device()).resident().capacity() / 8;
  EXPECT_TRUE(Fails(engine->Allocate(caller, {.shape = {count + 1}, .device = device()}), Reason::kTooLarge));
  const std::string all = Allocate({.shape = {count}, .device = device()});
  EXPECT_TRUE(Fails(engine->Allocate(caller, {.shape = {0}, .device = device()}), Reason::kResidentFull));
  EXPECT_TRUE(Fails(Try(Keeping(Echo(Ones({2})))), Reason::kResidentFull));
  EXPECT_EQ(Compute(Echo(Ones({2}))), Full({2}, 1));
  Must(engine->store().Release(caller.name, all));
  EXPECT_EQ(Get(Must(Try(Keeping(Echo(Ones({2}))))).outputs[0].handle), Full({2}, 1));
}

TEST_P(ResidentTest, RepeatedAllocateGivesTheSameHandle) {
  const AllocateSpec spec{.shape = {2, 3}, .request_id = "r"};
  EXPECT_EQ(Allocate(spec), Allocate(spec));
  for (AllocateSpec other : {AllocateSpec{.shape = {3, 2}}, AllocateSpec{.shape = {2, 3}, .device = Device::kCpu},
                             AllocateSpec{.shape = {2, 3}, .idle_expiry = seconds(1)}}) {
    other.request_id = "r";
    EXPECT_TRUE(Fails(engine->Allocate(caller, other), Reason::kRequestIdReused));
  }
  EXPECT_EQ(Residents().size(), 1);
}

INSTANTIATE_TEST_SUITE_P(Core, ResidentTest, BothDevices(), testing::PrintToStringParamName());

TEST(WrittenRangesTest, FailedWriteLeavesItsBytesUnwritten) {
  WrittenRanges written;
  const auto lost = [](const std::vector<Range>&) { return Error(Reason::kDeviceLost, "lost"); };
  EXPECT_TRUE(Fails(written.Write({0, 8}, lost), Reason::kDeviceLost));
  EXPECT_TRUE(Fails(written.CheckWritten({0, 8}), Reason::kNotWritten));
}

TEST(WrittenRangesTest, WriteThatThrowsGivesUpItsClaim) {
  WrittenRanges written;
  EXPECT_THROW(written.Write({0, 8}, [](const auto&) -> absl::Status { throw std::bad_alloc(); }).IgnoreError(),
               std::bad_alloc);
  EXPECT_EQ(written.Write({0, 8}, [](const auto&) { return absl::OkStatus(); }), absl::OkStatus());
}

TEST(WrittenRangesTest, BoundsItsFragmentsButLetsThemJoin) {
  constexpr int64_t kMost = 1 << 16;
  WrittenRanges written;
  const auto write = [&](int64_t at) {
    return written.Write({at, at + 1}, [](const std::vector<Range>&) { return absl::OkStatus(); });
  };
  for (int64_t i = 0; i < kMost; ++i) Must(write(2 * i));
  EXPECT_TRUE(Fails(write(2 * kMost), Reason::kTooLarge));
  EXPECT_EQ(write(1), absl::OkStatus());
  EXPECT_EQ(write(2 * kMost), absl::OkStatus());
}

}  // namespace
}  // namespace linalg::test
