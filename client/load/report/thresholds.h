// Each function gives a sentence for each threshold that the figures miss.
#pragma once

#include "client/load/report/results.h"
#include "client/load/report/units.h"

namespace linalgd::load {

// Latency and errors.
inline std::vector<std::string> MissedCeilings(const Thresholds& thresholds, const Tally& tally) {
  std::vector<std::string> missed;
  const int64_t lost = tally.errors + tally.missed;
  if (lost > thresholds.max_error_fraction * (tally.calls + lost)) {
    missed.push_back(fmt::format("of {} calls, {} failed and {} were missed, above --max-errors {}", tally.calls + lost,
                                 tally.errors, tally.missed, thresholds.max_error_fraction));
  }
  for (const Percentile& percentile : kPercentiles) {
    const std::optional<double> limit = thresholds.*percentile.limit;
    const double value = tally.latency.Quantile(percentile.fraction);
    if (!limit || value <= *limit) continue;
    missed.push_back(tally.calls == 0 ? fmt::format("no call succeeded, so none met --max-{}", percentile.key)
                                      : fmt::format("{} is above --max-{} {}", FormatSeconds(value), percentile.key,
                                                    FormatSeconds(*limit)));
  }
  return missed;
}

// Throughput.
inline std::vector<std::string> MissedFloors(const Thresholds& thresholds, const Tally& tally) {
  std::vector<std::string> missed;
  const auto at_least = [&](std::string_view name, double sum, std::optional<double> limit) {
    const double rate = tally.PerSecond(sum);
    if (limit && rate < *limit) missed.push_back(fmt::format("{:.6g} is below --min-{} {:.6g}", rate, name, *limit));
  };
  at_least("calls", tally.calls, thresholds.min_calls_per_second);
  at_least("items", tally.items, thresholds.min_items_per_second);
  at_least("gb", tally.bytes / 1e9, thresholds.min_gb_per_second);
  at_least("gflop", tally.flops / 1e9, thresholds.min_gflop_per_second);
  return missed;
}

}  // namespace linalgd::load
