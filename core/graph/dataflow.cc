#include "core/graph/dataflow.h"

#include <algorithm>

namespace linalg {

std::vector<bool> NeededSteps(const Dataflow& dataflow) {
  std::vector<bool> is_read(dataflow.buffer_count);
  for (const size_t buffer : dataflow.outputs) is_read[buffer] = true;
  std::vector<bool> needed(dataflow.steps.size());
  for (size_t i = needed.size(); i-- > 0;) {
    const Dataflow::Step& step = dataflow.steps[i];
    needed[i] = step.can_fail || std::any_of(step.writes.begin(), step.writes.end(),
                                             [&](size_t buffer) -> bool { return is_read[buffer]; });
    if (!needed[i]) continue;
    for (const size_t buffer : step.reads) is_read[buffer] = true;
  }
  return needed;
}

std::vector<std::optional<Lifetime>> Lifetimes(const Dataflow& dataflow) {
  std::vector<std::optional<Lifetime>> lifetimes(dataflow.buffer_count);
  const auto read = [&](size_t buffer, size_t step) {
    lifetimes[buffer] = {lifetimes[buffer].value_or(Lifetime()).first, step};
  };
  for (size_t i = 0; i < dataflow.steps.size(); ++i) {
    for (const size_t buffer : dataflow.steps[i].reads) read(buffer, i);
    for (const size_t buffer : dataflow.steps[i].writes) {
      lifetimes[buffer] = {lifetimes[buffer].value_or(Lifetime{i, i}).first, i};
    }
  }
  for (const size_t buffer : dataflow.outputs) read(buffer, dataflow.steps.size());
  return lifetimes;
}

}  // namespace linalg
