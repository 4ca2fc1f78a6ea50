#include "client/load/report/thresholds.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace linalgd::load {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(ThresholdsTest, EachLatencyLimitJudgesItsOwnQuantileAndMayBeReached) {
  Tally figures{.calls = 1000};
  for (const auto& [seconds, calls] : {std::pair(1e-3, 500), {2e-3, 490}, {3e-3, 10}})
    figures.latency.Record(seconds, calls);
  const auto at = [&](double fraction) { return figures.latency.Quantile(fraction); };
  EXPECT_THAT(MissedCeilings({}, figures), IsEmpty());
  EXPECT_THAT(MissedCeilings({.max_p50 = at(0.5), .max_p99 = at(0.99), .max_p999 = at(0.999)}, figures), IsEmpty());
  EXPECT_THAT(MissedCeilings({.max_p50 = 0.9e-3, .max_p99 = 1.9e-3, .max_p999 = 2.9e-3}, figures),
              ElementsAre("1 ms is above --max-p50 900 us", "2.01 ms is above --max-p99 1.9 ms",
                          "3 ms is above --max-p999 2.9 ms"));
}

TEST(ThresholdsTest, EachFloorJudgesItsOwnRateAndMayBeReached) {
  const Tally figures{.seconds = 2, .calls = 2, .items = 4, .bytes = 6e9, .flops = 8e9};
  const auto above_by = [](double margin) {
    return Thresholds{.min_calls_per_second = 1 + margin,
                      .min_items_per_second = 2 + margin,
                      .min_gb_per_second = 3 + margin,
                      .min_gflop_per_second = 4 + margin};
  };
  EXPECT_THAT(MissedFloors(above_by(0), figures), IsEmpty());
  EXPECT_THAT(MissedFloors(above_by(0.5), figures),
              ElementsAre("1 is below --min-calls 1.5", "2 is below --min-items 2.5", "3 is below --min-gb 3.5",
                          "4 is below --min-gflop 4.5"));
}

TEST(ThresholdsTest, FailedAndMissedCallsShareOneAllowance) {
  const Tally figures{.calls = 75, .missed = 10, .errors = 15};
  EXPECT_THAT(MissedCeilings({.max_error_fraction = 0.25}, figures), IsEmpty());
  EXPECT_THAT(MissedCeilings({.max_error_fraction = 0.24}, figures),
              ElementsAre(HasSubstr("of 100 calls, 15 failed and 10 were missed")));
}

TEST(ThresholdsTest, ByDefaultNoCallMayFail) {
  EXPECT_THAT(MissedCeilings({}, {.calls = 1'000'000, .errors = 1}), ElementsAre(HasSubstr("--max-errors 0")));
}

TEST(ThresholdsTest, NoLatencyMeetsNoLimit) {
  Tally tally;
  tally.AddError(absl::UnavailableError("gone"));
  EXPECT_THAT(MissedCeilings({.max_p99 = 1, .max_error_fraction = 1}, tally),
              ElementsAre(HasSubstr("no call succeeded")));
}

}  // namespace
}  // namespace linalgd::load
