#include "client/load/report/thresholds.h"

#include <fmt/core.h>

#include "client/load/report/units.h"

namespace linalgd::load {

std::vector<std::string> MissedCeilings(const Thresholds& thresholds, const Figures& figures) {
  std::vector<std::string> missed;
  const int64_t lost = figures.errors + figures.missed;
  if (lost > thresholds.max_error_fraction * (figures.calls + lost)) {
    missed.push_back(fmt::format("of {} calls, {} failed and {} were missed, above --max-errors {}",
                                 figures.calls + lost, figures.errors, figures.missed, thresholds.max_error_fraction));
  }
  const auto at_most = [&](std::string_view name, double value, std::optional<double> limit) {
    if (!limit || value <= *limit) return;
    missed.push_back(figures.calls == 0
                         ? fmt::format("no call succeeded, so none met --max-{}", name)
                         : fmt::format("{} is above --max-{} {}", FormatSeconds(value), name, FormatSeconds(*limit)));
  };
  at_most("p50", figures.p50_seconds, thresholds.max_p50);
  at_most("p99", figures.p99_seconds, thresholds.max_p99);
  at_most("p999", figures.p999_seconds, thresholds.max_p999);
  return missed;
}

std::vector<std::string> MissedFloors(const Thresholds& thresholds, const Figures& figures) {
  std::vector<std::string> missed;
  const auto at_least = [&](std::string_view name, double value, std::optional<double> limit) {
    if (limit && value < *limit) missed.push_back(fmt::format("{:.6g} is below --min-{} {:.6g}", value, name, *limit));
  };
  at_least("calls", figures.calls_per_second, thresholds.min_calls_per_second);
  at_least("items", figures.items_per_second, thresholds.min_items_per_second);
  at_least("gb", figures.gb_per_second, thresholds.min_gb_per_second);
  at_least("gflop", figures.gflop_per_second, thresholds.min_gflop_per_second);
  return missed;
}

}  // namespace linalgd::load
