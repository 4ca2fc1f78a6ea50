// Which buffers the steps of a program read and write, and what follows from that. The engine plans its memory from
// this, and the client sizes its chunks.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace linalg {

// Buffers are numbered from 0. One that no step writes is an input. Any other is written before it is read, and after
// that only by steps that update it in place. Reading a view counts as reading the view's buffer.
struct Dataflow {
  struct Step {
    absl::InlinedVector<size_t, 6> reads;
    absl::InlinedVector<size_t, 6> writes;
    bool can_fail = false;  // It checks its operands' elements, so it matters even if nothing reads its results.
  };

  size_t buffer_count = 0;
  std::vector<Step> steps;
  std::vector<size_t> outputs;  // Buffers that are read after the last step.
};

// The steps from `first` to `last`, both included, so a step's results never share memory with its operands.
struct Lifetime {
  bool Overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
  bool operator==(const Lifetime&) const = default;

  size_t first = 0;
  size_t last = 0;
};

// By step: whether it can fail, or an output or a step that can fail depends on it.
std::vector<bool> NeededSteps(const Dataflow& dataflow);

// By buffer; absent if nothing uses it. Inputs live from step 0, and outputs until one step past the last.
std::vector<std::optional<Lifetime>> Lifetimes(const Dataflow& dataflow);

}  // namespace linalg
