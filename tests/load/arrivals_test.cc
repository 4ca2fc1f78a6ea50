#include "client/load/arrivals.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace linalgd::load {
namespace {

std::vector<double> Times(Spacing spacing, int64_t count, double seconds, uint64_t seed = 1) {
  Arrivals arrivals(spacing, count, seconds, Random(seed));
  std::vector<double> times;
  while (const std::optional<double> time = arrivals.Next()) times.push_back(*time);
  return times;
}

TEST(ArrivalsTest, ConstantTimesAreEvenlySpacedFromZero) {
  EXPECT_THAT(Times(Spacing::kConstant, 4, 2), testing::ElementsAre(0, 0.5, 1, 1.5));
  EXPECT_THAT(Times(Spacing::kConstant, 0, 0), testing::IsEmpty());
}

TEST(ArrivalsTest, PoissonTimesKeepTheRateAndHaveExponentialGaps) {
  constexpr int kCount = 20'000;
  constexpr double kRate = 1000;
  std::vector<double> times = Times(Spacing::kPoisson, kCount, kCount / kRate);
  ASSERT_EQ(times.size(), kCount);
  EXPECT_LE(times.back(), kCount / kRate);
  EXPECT_NEAR(times[kCount / 2] * kRate / kCount, 0.5, 0.02);

  std::vector<double> gaps(kCount);
  std::adjacent_difference(times.begin(), times.end(), gaps.begin());
  std::sort(gaps.begin(), gaps.end());
  EXPECT_GE(gaps.front(), 0);
  // Kolmogorov and Smirnov's test, at the 0.1% level.
  double distance = 0;
  for (int i = 0; i < kCount; ++i) {
    distance = std::max(distance, std::abs(1 - std::exp(-kRate * gaps[i]) - (i + 0.5) / kCount));
  }
  EXPECT_LT(distance, 1.95 / std::sqrt(kCount));
}

TEST(ArrivalsTest, TheSeedDecidesTheTimes) {
  EXPECT_EQ(Times(Spacing::kPoisson, 10, 1, 7), Times(Spacing::kPoisson, 10, 1, 7));
  EXPECT_NE(Times(Spacing::kPoisson, 10, 1, 7), Times(Spacing::kPoisson, 10, 1, 8));
}

TEST(ArrivalsTest, TheBacklogIsWhatIsDueAndNotGiven) {
  Arrivals arrivals(Spacing::kConstant, 10, 10, Random(1));
  for (int i = 0; i < 3; ++i) arrivals.Next();
  EXPECT_EQ(arrivals.DueBy(2.5).count, 0);
  EXPECT_THAT(arrivals.DueBy(6.5), testing::FieldsAre(4, 3, 6));
  EXPECT_THAT(arrivals.DueBy(60), testing::FieldsAre(7, 3, 9));
}

TEST(ArrivalsTest, ABacklogOfATrillionIsCountedWithoutWalkingIt) {
  constexpr int64_t kCount = 1'000'000'000'000;
  EXPECT_EQ(Arrivals(Spacing::kPoisson, kCount, 1, Random(1)).DueBy(1).count, kCount);
}

}  // namespace
}  // namespace linalgd::load
