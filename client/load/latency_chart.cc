#include "client/load/latency_chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "client/load/units.h"

namespace linalgd::load {
namespace {

constexpr double kWidth = 960;
constexpr double kHeight = 440;
constexpr double kLeft = 84;
constexpr double kRight = kWidth - 44;
constexpr double kTop = 52;
constexpr double kBottom = kHeight - 52;

struct Series {
  std::string_view style;
  std::string_view name;
  double Figures::*seconds;
};

constexpr std::array kSeries = {Series{"p50", "p50", &Figures::p50_seconds},
                                Series{"p99", "p99", &Figures::p99_seconds},
                                Series{"p999", "p99.9", &Figures::p999_seconds}};

// The least of 1, 2, 5, 10, 20 and so on, continued both ways, that is at least `value`.
double RoundUp(double value) {
  const double decade = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= value * (1 - 1e-9)) return factor * decade;
  }
  return 10 * decade;
}

double RoundDown(double value) { return 1 / RoundUp(1 / value); }

// By rising load. The closed loop that begins a search is not part of its curve.
std::vector<const StepResult*> StepsToPlot(const Results& results) {
  std::vector<const StepResult*> steps;
  for (const StepResult& step : results.steps) {
    if (step.total.p50_seconds > 0 && (!results.searched || step.load.rate)) steps.push_back(&step);
  }
  std::stable_sort(steps.begin(), steps.end(), [](const StepResult* a, const StepResult* b) {
    return a->load.rate.value_or(a->load.callers) < b->load.rate.value_or(b->load.callers);
  });
  return steps;
}

// Throughput runs linearly from 0, and latency logarithmically.
class Axes {
 public:
  explicit Axes(const std::vector<const StepResult*>& steps) {
    double fastest = 1e-3;
    for (const StepResult* step : steps) {
      fastest = std::max(fastest, step->total.calls_per_second);
      shortest_ = std::min(shortest_, RoundDown(step->total.p50_seconds / 1.05));
      longest_ = std::max(longest_, RoundUp(step->total.p999_seconds * 1.05));
    }
    rate_step_ = RoundUp(fastest / 8);
    rate_steps_ = static_cast<int>(fastest / rate_step_) + 1;
  }

  double X(double rate) const { return std::lerp(kLeft, kRight, rate / (rate_step_ * rate_steps_)); }
  double Y(double seconds) const {
    return std::lerp(kBottom, kTop, std::log(seconds / shortest_) / std::log(longest_ / shortest_));
  }

  std::string Draw() const {
    std::string svg;
    for (int i = 0; i <= rate_steps_; ++i) {
      svg += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" )"
                         R"(text-anchor="middle">{4}</text>)",
                         X(i * rate_step_), kTop, kBottom, kBottom + 20, FormatNumber(i * rate_step_));
    }
    for (double seconds = shortest_; seconds < longest_ * 1.01; seconds = RoundUp(seconds * 1.5)) {
      svg += fmt::format(R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{1:.1f}" dy="4" )"
                         R"(text-anchor="end">{4}</text>)",
                         kLeft, Y(seconds), kRight, kLeft - 8, FormatSeconds(seconds));
    }
    return svg +
           fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">calls answered per second</text>)"
                       R"svg(<text transform="translate(16 {}) rotate(-90)" text-anchor="middle">latency</text>)svg",
                       (kLeft + kRight) / 2, kHeight - 8, (kTop + kBottom) / 2);
  }

 private:
  double rate_step_ = 1;
  int rate_steps_ = 1;
  double shortest_ = INFINITY;
  double longest_ = 0;
};

std::string DrawSeries(const Series& series, double legend_x, const std::vector<const StepResult*>& steps,
                       const Axes& axes) {
  std::string points;
  std::string dots;
  for (const StepResult* step : steps) {
    const double x = axes.X(step->total.calls_per_second);
    const double seconds = step->total.*series.seconds;
    points += fmt::format("{:.1f},{:.1f} ", x, axes.Y(seconds));
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4"><title>{}: {} {}</title></circle>)", x,
                        axes.Y(seconds), step->load.Name(), series.name, FormatSeconds(seconds));
  }
  return fmt::format(R"(<g class="{}"><polyline points="{}"/>{}<polyline points="{},16 {},16"/>)"
                     R"(<text x="{}" y="20">{}</text></g>)",
                     series.style, points, dots, legend_x, legend_x + 28, legend_x + 34, series.name);
}

// Above each step's highest point, unless another label is in the way.
std::string DrawLabels(const std::vector<const StepResult*>& steps, const Axes& axes) {
  std::string svg;
  std::vector<std::array<double, 2>> taken;
  for (const StepResult* step : steps) {
    const double x = axes.X(step->total.calls_per_second);
    const double y = axes.Y(step->total.p999_seconds) - 10;
    const auto overlaps = [&](const auto& other) { return std::abs(other[0] - x) < 84 && std::abs(other[1] - y) < 16; };
    if (std::any_of(taken.begin(), taken.end(), overlaps)) continue;
    taken.push_back({x, y});
    svg += fmt::format(R"(<text class="note" x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", x, y,
                       step->load.Name());
  }
  return svg;
}

}  // namespace

std::string LatencyChart(const Results& results) {
  const std::vector<const StepResult*> steps = StepsToPlot(results);
  if (steps.empty()) return "";
  const Axes axes(steps);
  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Latency against throughput">)", kWidth, kHeight);
  svg += axes.Draw();
  for (size_t i = 0; i < kSeries.size(); ++i) svg += DrawSeries(kSeries[i], kLeft + 90 * i, steps, axes);
  return svg + DrawLabels(steps, axes) + "</svg>";
}

}  // namespace linalgd::load
