#include <array>

#include "client/bench/probes.h"
#include "client/bench/problems.h"

namespace linalgd::bench {
namespace {

struct Case {
  int64_t count;
  int64_t order;
};

constexpr auto kSolves = std::to_array<Case>(
    {{1, 4}, {1, 32}, {1, 128}, {1, 256}, {1, 512}, {1, 2048}, {100, 8}, {100, 32}, {10000, 8}, {10000, 32}});
constexpr auto kProducts =
    std::to_array<Case>({{1, 32}, {1, 128}, {1, 256}, {1, 512}, {10000, 4}, {1000, 32}, {1, 2048}, {1, 8192}});

constexpr std::array<std::pair<Device, const char*>, 3> kDevices = {
    {{Device::kAuto, "auto"}, {Device::kCpu, "cpu"}, {Device::kGpu, "gpu"}}};

}  // namespace

Samples ProbePlacement(const Client& client, const Settings& settings) {
  // A turn is long enough for the caches to be those of its own device. The first is warm-up, in which `auto` learns.
  constexpr double kTurnSeconds = 0.015;
  Samples samples;
  const auto measure = [&](const char* name, Problem::Kind kind, const Case& one) {
    if (one.order > settings.largest_order) return;
    Problem problem(kind, one.count, one.order);
    for (int turn = 0; turn <= settings.repeats; ++turn) {
      for (const auto& [device, device_name] : kDevices) {
        std::vector<double>& seconds = samples[fmt::format("{} {} x {}/{}", name, one.count, one.order, device_name)];
        if (turn == 1) seconds.clear();
        // Seconds of arithmetic need no second look.
        if (turn > 1 && seconds.front() > 2) continue;
        for (double spent = 0; spent < kTurnSeconds;) spent += seconds.emplace_back(problem.Time(client, device));
      }
    }
  };
  for (const Case& one : kSolves) measure("solve", Problem::Kind::kSolve, one);
  for (const Case& one : kProducts) measure("gemm", Problem::Kind::kGemm, one);
  return samples;
}

}  // namespace linalgd::bench
