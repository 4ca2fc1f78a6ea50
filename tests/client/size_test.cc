// Sizes around the limits of a message and of the daemon's memory, with the client's default options.
#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using Sizes = ClientTest;

constexpr int64_t kMebibyte = 1 << 20;

// The product of (n, 1) and (1, n) ones.
absl::StatusOr<Report> OuterProduct(const Client& client, int64_t n, Output result) {
  const std::vector<double> ones(n, 1);
  return client.Gemm(Dense(ones.data(), {n, 1}), Dense(ones.data(), {1, n}), std::move(result));
}

void ExpectOuterProduct(const Client& client, int64_t n) {
  std::vector<double> result;
  Must(OuterProduct(client, n, result));
  EXPECT_EQ(std::count(result.begin(), result.end(), 1), n * n);
}

// Solves `bytes` of distinct systems on a daemon with `host_memory`, which may use 256 MiB more for itself and gRPC.
void ExpectBatchStreams(int64_t bytes, int64_t host_memory) {
  const DaemonProcess daemon({"--device=cpu", fmt::format("--host-memory={}MiB", host_memory / kMebibyte)});
  constexpr int64_t kN = 16;
  const int64_t count = bytes / (kN * kN * 8);
  const auto solution = [](int64_t item, int64_t row) { return 1.0 + 1e-3 * item - row; };
  std::vector<double> a(count * kN * kN);
  std::vector<double> b(count * kN);
  for (int64_t row = 0; row < count * kN; ++row) {
    for (int64_t column = 0; column < kN; ++column) {
      const double element = column == (row + 1) % kN ? 100 : (row + 3 * column) % 7 - 3;
      a[row * kN + column] = element;
      b[row] += element * solution(row / kN, column);
    }
  }
  std::vector<double> x;
  const Client client = Must(Client::Connect(daemon.address()));
  const Report report = Must(client.Solve(Dense(a.data(), {count, kN, kN}), Dense(b.data(), {count, kN, 1}), x));
  EXPECT_EQ(std::count(report.info().begin(), report.info().end(), 0), count);
  int64_t right = 0;
  for (int64_t row = 0; row < std::ssize(x); ++row) right += std::abs(x[row] - solution(row / kN, row % kN)) < 1e-9;
  EXPECT_EQ(right, count * kN);

  const int64_t peak = daemon.PeakResidentBytes();
  fmt::print("{} MiB of matrices in {} chunks, --host-memory {} MiB: the daemon's peak RSS is {} MiB\n",
             bytes / kMebibyte, ChunksOf(report), host_memory / kMebibyte, peak / kMebibyte);
  EXPECT_LT(peak, host_memory + 256 * kMebibyte);
}

TEST_F(Sizes, AColumnMajorMatrixTimesTheIdentity) {
  const std::vector<double> a = {0, 3, 1, 4, 2, 5};
  const std::vector<double> identity = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  std::vector<double> c;
  Must(client_.Gemm(Dense(a.data(), {2, 3}, Layout::kColumnMajor), Dense(identity.data(), {3, 3}), c));
  EXPECT_THAT(c, ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(Sizes, ARequestOverTheDefaultLimitOfGrpc) {
  const std::vector<double> ones(1024 * 1024, 1);
  std::vector<double> y;
  Must(client_.Gemv(Dense(ones.data(), {1024, 1024}), std::span(ones).first(1024), y));
  EXPECT_EQ(y, std::vector<double>(1024, 1024));
}

TEST_F(Sizes, AReplyOverTheDefaultLimitOfGrpc) { ExpectOuterProduct(client_, 1024); }

TEST_F(Sizes, ItemsLargerThanAMessage) {
  const DaemonProcess daemon({"--host-memory=256MiB", "--device-memory=256MiB", "--max-message=1MiB"});
  const Client client = Must(Client::Connect(daemon.address()));
  const auto a = Any({3, 500, 400});
  const auto d = Any({400});
  auto c = Blank(a.shape());
  Must(client.Dgmm(a.array(), d.array(), c.array()));
  EXPECT_TRUE(Matches(c, Tabulate(a.shape(), [&](const Dims& i) { return a[i] * d[i]; })));
  EXPECT_TRUE(HoldsNothing(client));
}

TEST_F(Sizes, WhatCanNeverFitIsRefused) {
  Resident kept;
  // Never touched, so it costs no memory.
  const auto result = std::make_unique_for_overwrite<double[]>(16384 * 16384);
  EXPECT_TRUE(Fails(OuterProduct(client_, 16384, Dense(result.get(), {16384, 16384})), Reason::kTooLarge, "-memory"));
  EXPECT_TRUE(Fails(OuterProduct(client_, 16384, kept), Reason::kTooLarge, "-memory"));
  EXPECT_TRUE(Fails(client_.Put(Dense(result.get(), {16384, 16384})), Reason::kTooLarge, "-memory"));
  ExpectOuterProduct(client_, 4);
}

TEST_F(Sizes, AChainIsCutByWhatIsLiveAtOnce) {
  const DaemonProcess daemon({"--device=cpu", "--host-memory=64MiB"});
  const std::vector<double> ones(1 << 16, 1);  // 400 of these are far beyond the daemon's memory.
  Program program;
  Value sum = program.Add(ones, ones);
  for (int i = 1; i < 400; ++i) sum = program.Add(sum, ones);
  std::vector<double> result;
  program.Store(sum, result);
  EXPECT_EQ(ChunksOf(Must(Must(Client::Connect(daemon.address())).Run(program))), 1);
  EXPECT_THAT(result, Each(401));
}

TEST_F(Sizes, ABatchSeveralTimesTheDaemonsMemory) { ExpectBatchStreams(512 * kMebibyte, 128 * kMebibyte); }

class HugeSizes : public testing::Test {
 protected:
  void SetUp() override {
    const char* requested = std::getenv("LINALGD_TEST_HUGE");
    if (requested == nullptr || std::string_view(requested) != "1") {
      GTEST_SKIP() << "needs about 6 GiB of memory; set LINALGD_TEST_HUGE=1";
    }
  }
};

TEST_F(HugeSizes, AResultOfTwoGibibytesArrivesInPieces) {
  const DaemonProcess daemon({"--host-memory=6GiB", "--device-memory=6GiB"});
  const Client client = Must(Client::Connect(daemon.address()));
  ExpectOuterProduct(client, 16384);
  EXPECT_TRUE(HoldsNothing(client));
}

TEST_F(HugeSizes, FourGibibytesStreamThroughHalfOfOne) { ExpectBatchStreams(4096 * kMebibyte, 512 * kMebibyte); }

}  // namespace
}  // namespace linalgd::test
