#include <array>

#include "client/bench/probes.h"
#include "client/bench/problems.h"

namespace linalgd::bench {
namespace {

struct Case {
  Problem::Kind kind;
  int64_t count;
  int64_t order;
};

constexpr auto kSolve = Problem::Kind::kSolve;
constexpr auto kGemm = Problem::Kind::kGemm;
constexpr std::array<Case, 18> kCases = {{
    {kSolve, 1, 4},
    {kSolve, 1, 32},
    {kSolve, 1, 128},
    {kSolve, 1, 256},
    {kSolve, 1, 512},
    {kSolve, 1, 2048},
    {kSolve, 100, 8},
    {kSolve, 100, 32},
    {kSolve, 10000, 8},
    {kSolve, 10000, 32},
    {kGemm, 1, 32},
    {kGemm, 1, 128},
    {kGemm, 1, 256},
    {kGemm, 1, 512},
    {kGemm, 10000, 4},
    {kGemm, 1000, 32},
    {kGemm, 1, 2048},
    {kGemm, 1, 8192},
}};

constexpr std::array<std::pair<Device, const char*>, 3> kDevices = {
    {{Device::kAuto, "auto"}, {Device::kCpu, "cpu"}, {Device::kGpu, "gpu"}}};

}  // namespace

Samples ProbePlacement(const Client& client, const Settings& settings) {
  // A turn is long enough for the caches to be those of its own device. The first is warm-up, in which `auto` learns.
  constexpr double kTurnSeconds = 0.015;
  Samples samples;
  for (const Case& one : kCases) {
    if (one.order > settings.largest_order) continue;
    Problem problem(one.kind, one.count, one.order);
    for (int turn = 0; turn <= settings.repeats; ++turn) {
      for (const auto& [device, device_name] : kDevices) {
        std::vector<double>& seconds = samples[fmt::format("{} {} x {}/{}", one.kind == kSolve ? "solve" : "gemm",
                                                           one.count, one.order, device_name)];
        if (turn == 1) seconds.clear();
        // Seconds of arithmetic need no second look.
        if (turn > 1 && seconds.front() > 2) continue;
        for (double spent = 0; spent < kTurnSeconds;) spent += seconds.emplace_back(problem.Time(client, device));
      }
    }
  }
  return samples;
}

}  // namespace linalgd::bench
