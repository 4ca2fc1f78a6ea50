#include "core/engine/fusion/loop_cuts.h"

#include <algorithm>

#include "absl/hash/hash.h"

namespace linalg {
namespace {

constexpr size_t kShortestRound = 24;
constexpr size_t kLongestRound = 256;

// The first loop from `begin` on, whose steps repeat after `period` until `end`. `period` is 0 if there is none.
struct Loop {
  size_t begin = 0;
  size_t period = 0;
  size_t end = 0;
};

Loop FindLoop(std::span<const size_t> kinds, size_t begin) {
  std::vector<size_t> matched(kLongestRound + 1);  // By period: how many of the last steps were like that far before.
  for (size_t i = begin + kShortestRound; i < kinds.size(); ++i) {
    for (size_t period = kShortestRound; period <= std::min(kLongestRound, i - begin); ++period) {
      matched[period] = kinds[i] == kinds[i - period] ? matched[period] + 1 : 0;
      if (matched[period] < period) continue;
      size_t end = i + 1;
      while (end < kinds.size() && kinds[end] == kinds[end - period]) ++end;
      return {i + 1 - 2 * period, period, end};
    }
  }
  return {};
}

// Of the places in the loop's first round, the one where a cut adds the least traffic. The spans of that round's values
// wrap round, since they stand for those of every round.
size_t CheapestCut(const Loop& loop, const Plan& plan, const Dataflow& dataflow,
                   std::span<const std::optional<Lifetime>> lifetimes) {
  std::vector<double> traffic(loop.period);
  for (size_t writer = loop.begin; writer < loop.begin + loop.period; ++writer) {
    for (const size_t buffer : dataflow.steps[writer].writes) {
      const size_t last = lifetimes[buffer]->last;
      size_t reader = std::min({last, writer + loop.period, dataflow.steps.size() - 1});
      while (reader > writer && std::ranges::count(dataflow.steps[reader].reads, buffer) == 0) --reader;
      // A value that is needed much later is written out in any case.
      const double bytes = (last > reader ? 1.0 : 2.0) * plan.buffers[buffer].bytes;
      for (size_t i = writer + 1; i <= reader; ++i) traffic[(i - loop.begin) % loop.period] += bytes;
    }
  }
  return loop.begin + (std::ranges::min_element(traffic) - traffic.begin());
}

}  // namespace

std::vector<bool> FindLoopCuts(const Plan& plan, const Dataflow& dataflow) {
  std::vector<size_t> kinds;
  kinds.reserve(plan.steps.size());
  for (const PlannedStep& step : plan.steps) kinds.push_back(absl::HashOf(step.operation, step.results[0].view.shape));
  const std::vector<std::optional<Lifetime>> lifetimes = Lifetimes(dataflow);
  std::vector<bool> cuts(kinds.size());
  for (Loop loop = FindLoop(kinds, 0); loop.period > 0; loop = FindLoop(kinds, loop.end)) {
    for (size_t i = CheapestCut(loop, plan, dataflow, lifetimes); i < loop.end; i += loop.period) cuts[i] = true;
  }
  return cuts;
}

}  // namespace linalg
