#pragma once

#include <span>

#include "client/cpp/lazy/array_value.h"
#include "client/cpp/record/graph.h"
#include "core/graph/lru_cache.h"
#include "linalgd/client.h"

namespace linalgd::internal {

// What a caller wants of some steps.
struct Wanted {
  ArrayValues targets;
  bool is_read = false;                 // A small target also comes back.
  const Output* destination = nullptr;  // The one target goes here instead, and is not kept.
  // If set, a value that is not a target is kept only if one of these reads it. Otherwise all that have holders are.
  std::optional<std::span<const std::shared_ptr<LazyStep>>> only_for;
  Explanation* explanation = nullptr;  // If set, nothing runs, and this says what would.
};

// The graph of a program that has run, without the tensors of its inputs.
struct RememberedGraph {
  std::vector<Node> nodes;
  std::vector<Step> steps;
  std::shared_ptr<Analysed> analysed;
  std::vector<std::optional<size_t>> sent_as;  // Each recorded step's place among `steps`.
};

// A program takes its graph out while it runs.
using GraphCache = linalg::LruCache<std::unique_ptr<RememberedGraph>>;

// Runs steps as one program, and gives their values what it computed. They are in the order that they were recorded in,
// no other thread runs them, and any operand that they do not give has been computed. Equal steps are sent once.
absl::Status RunAsProgram(const Client& client, GraphCache& cache, std::span<const std::shared_ptr<LazyStep>> steps,
                          const Wanted& wanted, const CallOptions& call);

// Of the same steps, fills in `wanted.explanation`.
absl::Status ExplainProgram(Cluster& cluster, GraphCache& cache, std::span<const std::shared_ptr<LazyStep>> steps,
                            const Wanted& wanted, const CallOptions& call);

// Marks the values of a step that a daemon refused.
void MarkRefused(const LazyStep& step, const absl::Status& refusal);

// Such as "inv (model.py:12)".
std::string Describe(const StepOrigin& origin);

// An error if the caller has changed it.
absl::Status CheckUnchanged(const StreamedArray& streamed);

}  // namespace linalgd::internal
