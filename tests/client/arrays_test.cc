// Lazy arrays: their values, when their steps run, and how failures come back.
#include <future>

#include "linalgd/linear_algebra.h"
#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::IsNan;

class LazyArrays : public ClientTest {
 protected:
  template <class T = double>
  Resident Put(const std::vector<T>& elements) const {
    return Must(client_.Put(elements));
  }

  template <class T = double>
  std::vector<T> Read(const Resident& array) const {
    std::vector<T> elements;
    Must(client_.Get(array, elements));
    return elements;
  }

  absl::Status Reading(const Resident& array) const {
    std::vector<double> elements;
    return client_.Get(array, elements);
  }
};

Resident Incremented(Resident x, int steps) {
  for (int step = 0; step < steps; ++step) x = x + 1;
  return x;
}

TEST_F(LazyArrays, OperatorsBroadcastAndPromote) {
  const Resident x = Put({1, 2, 4});
  const Resident i = Put<int32_t>({-3, 4, 7});
  EXPECT_THAT(Read(-(2 * x + 1) / x - i), ElementsAre(0, -6.5, -9.25));
  EXPECT_THAT(Read(ExpandDims(Put({10, 20}), {1}) + x), ElementsAre(11, 12, 14, 21, 22, 24));
  EXPECT_THAT(Read<int32_t>(i % 5), ElementsAre(2, 4, 2));
  EXPECT_THAT(Read<int32_t>((~i & 6) ^ 1), ElementsAre(3, 3, 1));
  EXPECT_THAT(Read(Where((x < 2) | (i >= 7), x, 0)), ElementsAre(1, 0, 4));
  EXPECT_EQ((i * 0.5).dtype(), DType::kFloat64);
  EXPECT_EQ((Astype(x, DType::kFloat32) * 0.5).dtype(), DType::kFloat32);
}

TEST_F(LazyArrays, FunctionsReduceSortAndIndex) {
  const Resident x = Reshape(Put({3, 1, 2, 9, 4, 5}), {2, 3});
  EXPECT_THAT(Read(Sum(x)), ElementsAre(24));
  EXPECT_THAT(Read(x - Mean(x, Dims{1}, /*keepdims=*/true)), ElementsAre(1, -1, 0, 3, -2, -1));
  EXPECT_THAT(Read(CumulativeSum(x, 0)), ElementsAre(3, 1, 2, 12, 5, 7));
  EXPECT_THAT(Read<int64_t>(Argsort(x)), ElementsAre(1, 2, 0, 1, 2, 0));
  EXPECT_THAT(Read(At(x, {-1, Slice{.step = -2}})), ElementsAre(5, 9));
  EXPECT_THAT(Read(At(x, {x > 3})), ElementsAre(9, 4, 5));
  EXPECT_THAT(Read(Concat({Full(client_, {1}, 7.0), Arange(client_, 0, 2)})), ElementsAre(7, 0, 1));
  EXPECT_THAT(Read(IndexAdd(Put({0, 0, 0}), Put<int64_t>({2, 0, 2}), 1)), ElementsAre(1, 0, 2));
}

TEST_F(LazyArrays, LinearAlgebraMatchesPlainLoops) {
  const auto a = Invertible({5, 4, 4});
  const auto expected = Any({5, 4, 2});
  const Resident lazy = AsArray(client_, a.array());
  const Resident b = Matmul(lazy, AsArray(client_, expected.array()));
  auto got = Blank({5, 4, 2});
  Must(client_.Get(b, got.array()));
  EXPECT_TRUE(Matches(got, Product(a, expected), kRounding));
  Must(client_.Get(Solve(lazy, b), got.array()));
  EXPECT_TRUE(Matches(got, expected, kRounding));
  EXPECT_THAT(Read(Eigh(Reshape(Put({2, 1, 1, 2}), {2, 2}))[0]),
              ElementsAre(DoubleNear(1, kRounding), DoubleNear(3, kRounding)));
}

TEST_F(LazyArrays, AnUpdateChangesNoOtherArray) {
  const Resident x = Put({1, 2, 3}) * 2;
  EXPECT_THAT(Read(Updated(x, {Slice{.start = 1}}, 0)), ElementsAre(2, 0, 0));
  EXPECT_THAT(Read(x), ElementsAre(2, 4, 6));
}

TEST_F(LazyArrays, ARefusalPassesOnToGet) {
  const Resident x = Put({1, 2, 3});
  const Resident refused = x + Put({1, 2});
  EXPECT_TRUE(refused.empty());
  EXPECT_TRUE(Fails(refused.status(), Reason::kShapeMismatch));
  const Resident later = Sum(Exp(At(refused, {0})) * x);
  EXPECT_EQ(Reading(later), refused.status());
  EXPECT_EQ(Evaluate(Arrays{x, later}), refused.status());
  double det = 0;
  EXPECT_TRUE(Fails(client_.Det(later, det), Reason::kShapeMismatch));
}

TEST_F(LazyArrays, EvaluateKeepsItsArraysOnTheDaemon) {
  const Resident x = Arange(client_, 0.0, 2000.0);
  const Arrays results = {x + 1, x * 2};
  EXPECT_EQ(results[0].handle(), "");
  EXPECT_EQ(ResidentBytes(client_), 0);
  Must(Evaluate(results, best_device_));
  EXPECT_NE(results[0].handle(), "");
  EXPECT_NE(results[1].handle(), "");
  EXPECT_THAT(Read(At(results[1] - results[0], {-1})), ElementsAre(1998));
}

TEST_F(LazyArrays, AFailedItemIsAnErrorWhenReadOrElseNan) {
  const Resident a = Reshape(Put({2, 0}), {2, 1, 1});
  const Resident result = Inv(a) + 1;
  Must(Evaluate(Arrays{result}));
  EXPECT_EQ(ReasonName(Reading(result)), "FAILED_ITEMS");
  EXPECT_THAT(std::string(Reading(result).message()), HasSubstr("singular"));
  {
    const NanForFailedItems nan;
    EXPECT_THAT(Read(result), ElementsAre(1.5, IsNan()));
    EXPECT_THAT(Read(Inv(a)), ElementsAre(0.5, IsNan()));
  }
  EXPECT_EQ(ReasonName(Reading(Inv(a))), "FAILED_ITEMS");
}

TEST_F(LazyArrays, ABadIndexSparesOtherArrays) {
  const Resident x = Put({1, 2, 3});
  EXPECT_TRUE(Fails(At(x, {3}).status(), Reason::kIndexOutOfRange));
  const Resident before = x * 2;
  const Resident bad = Take(before, Put<int64_t>({0, 1}) * 7) + 1;
  const Resident after = before + 1;
  Must(Evaluate(Arrays{before, bad, after}));
  EXPECT_TRUE(Fails(Reading(bad), Reason::kIndexOutOfRange, "index 7"));
  const NanForFailedItems nan;
  EXPECT_TRUE(Fails(Reading(bad * 2), Reason::kIndexOutOfRange, "index 7"));
  EXPECT_THAT(Read(before), ElementsAre(2, 4, 6));
  EXPECT_THAT(Read(after), ElementsAre(3, 5, 7));
}

TEST_F(LazyArrays, TheyAreOperandsOfCallsAndPrograms) {
  const Resident b = Put({2, 8});
  std::vector<double> x;
  Must(client_.Solve(Eye(client_, 2, 2) * 2, b + 2, x));
  EXPECT_THAT(x, ElementsAre(2, 5));

  Program program;
  Resident kept;
  program.Store(program.Solve(Eye(client_, 2, 2) * 4, Flip(b * 2)), kept);
  Must(client_.Run(program));
  EXPECT_THAT(Read(kept + b), ElementsAre(6, 9));
}

TEST_F(LazyArrays, LongLoopsOfTwoThreadsAreSentBeforeTheyAreRead) {
  const Resident shared = Put({1, 2}) * 2;
  const int64_t sent = client_.traffic().sent;
  auto other = std::async(std::launch::async, [&] { return Read(Incremented(-shared, 5000)); });
  const Resident own = Incremented(shared, 5000);
  EXPECT_GT(client_.traffic().sent, sent);
  EXPECT_THAT(Read(own), ElementsAre(5002, 5004));
  EXPECT_THAT(other.get(), ElementsAre(4998, 4996));
}

TEST_F(LazyArrays, ReleaseFirstComputesWhatDependsOnIt) {
  const Resident x = Put({1, 2});
  const Resident doubled = x * 2;
  const Resident last = Incremented(x, 1000);
  x.Release();
  EXPECT_TRUE(x.released());
  EXPECT_THAT(Read(doubled), ElementsAre(2, 4));
  EXPECT_THAT(Read(last), ElementsAre(1001, 1002));
  EXPECT_TRUE(Fails(Reading(x), Reason::kUnknownHandle));
  EXPECT_TRUE(Fails((x + 1).status(), Reason::kUnknownHandle));
}

TEST_F(LazyArrays, AClientMayGoWhileItsStepsAreQueued) {
  for (const int steps : {1, 400, 1200}) {
    Resident stored;
    Resident pending;
    {
      const Client client = Must(Client::Connect(address()));
      stored = Must(client.Put(std::vector<double>{1, 2}));
      pending = Incremented(stored, steps);
    }
    EXPECT_TRUE(pending.released());
    EXPECT_TRUE(Fails(Reading(pending), Reason::kUnknownHandle));
    EXPECT_TRUE(Fails(Reading(pending + 1), Reason::kUnknownHandle));
    EXPECT_THAT(Read(stored), ElementsAre(1, 2));
  }
}

TEST_F(LazyArrays, OnlyWhatIsPutOrReadTravels) {
  const std::vector<double> ones(50'000, 1);
  const auto bytes = static_cast<int64_t>(ones.size() * sizeof(double));
  for (const bool shared_memory : {false, true}) {
    const Client client = Must(Client::Connect(address(), {.shared_memory = shared_memory}));
    const Resident x = AsArray(client, ones);
    const Traffic put = client.traffic();
    EXPECT_GE(put.sent, bytes);
    double sum = 0;
    Must(client.Get(Sum(x * 2 + x), sum));
    EXPECT_EQ(sum, 150'000);
    const Traffic summed = client.traffic();
    EXPECT_GT(summed.sent, put.sent);
    EXPECT_LT(summed.sent - put.sent + summed.received - put.received, bytes / 10);
    std::vector<double> all;
    Must(client.Get(-x, all));
    EXPECT_GE(client.traffic().received - summed.received, bytes);
  }
}

}  // namespace
}  // namespace linalgd::test
