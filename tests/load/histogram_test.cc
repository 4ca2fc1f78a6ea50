#include "client/load/report/histogram.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/verify/inputs/random.h"

namespace linalgd::load {
namespace {

constexpr double kAccuracy = 0.008;

TEST(HistogramTest, QuantilesAreAccurateFromNanosecondsToAnHour) {
  constexpr int kCount = 10'000;
  linalg::verify::Random random(1);
  Histogram histogram;
  std::vector<double> values(kCount);
  for (double& value : values) {
    value = 70e-9 * std::pow(3600 / 70e-9, random.Fraction());
    histogram.Record(value);
  }
  std::sort(values.begin(), values.end());
  for (int rank = 1; rank <= kCount; ++rank) {
    ASSERT_NEAR(histogram.Quantile(1.0 * rank / kCount) / values[rank - 1], 1, kAccuracy) << "rank " << rank;
  }
  EXPECT_EQ(histogram.Max(), values.back());
  EXPECT_NEAR(histogram.Mean(), std::accumulate(values.begin(), values.end(), 0.0) / kCount, 1e-9);
}

TEST(HistogramTest, OneSlowCallInAThousandIsJustBeyondP999) {
  Histogram histogram;
  histogram.Record(1e-3, 999);
  histogram.Record(1);
  EXPECT_NEAR(histogram.Quantile(0.999), 1e-3, 1e-3 * kAccuracy);
  histogram.Record(1);
  EXPECT_NEAR(histogram.Quantile(0.999), 1, kAccuracy);
}

TEST(HistogramTest, MergingIsLikeRecordingInOne) {
  Histogram whole;
  Histogram merged;
  Histogram other;
  for (int i = 1; i <= 300; ++i) {
    whole.Record(i * 1e-4);
    (i < 100 ? merged : other).Record(i * 1e-4);
  }
  merged.Merge(other);
  merged.Merge(Histogram());
  EXPECT_EQ(merged.count(), 300);
  EXPECT_NEAR(merged.Mean(), whole.Mean(), 1e-12);
  for (const double fraction : {0.1, 0.5, 0.99, 1.0}) EXPECT_EQ(merged.Quantile(fraction), whole.Quantile(fraction));
}

TEST(HistogramTest, EmptyHasNoFigures) {
  const Histogram histogram;
  EXPECT_TRUE(std::isnan(histogram.Mean()));
  EXPECT_TRUE(std::isnan(histogram.Max()));
  EXPECT_TRUE(std::isnan(histogram.Quantile(0.5)));
}

TEST(HistogramTest, DurationsOutOfRangeFallIntoTheEndBuckets) {
  Histogram histogram;
  histogram.Record(-1e-9);
  histogram.Record(1e6, 2);
  EXPECT_LT(histogram.Quantile(0.3), 1e-9);
  EXPECT_GT(histogram.Quantile(0.6), 3600);
  EXPECT_EQ(histogram.Max(), 1e6);
}

}  // namespace
}  // namespace linalgd::load
