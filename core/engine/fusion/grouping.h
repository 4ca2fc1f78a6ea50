// The pass that finds the steps which can run as one. It serves every back end.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "core/backend/fusion.h"
#include "core/engine/plan/plan.h"

namespace linalg {

struct FusedStep {
  std::unique_ptr<FusedKernel> kernel;
  // The kernel's buffers are these, one list after the other.
  std::vector<size_t> reads;
  std::vector<size_t> writes;
  std::vector<size_t> infos;  // Those of `writes` that can only be 0.
  bool can_fail = false;      // It may report to the guard.
  bool has_solver = false;
  GroupSummary summary;
};

// A plan's steps in a new order: each is the index of one that runs by itself, or a group.
using Grouping = std::vector<std::variant<size_t, std::shared_ptr<const FusedStep>>>;

// Empty if no group is worth making.
Grouping GroupSteps(const Plan& plan, Fuser& fuser, bool with_solvers);

std::vector<GroupSummary> Summaries(const Grouping& grouping);

// Replaces the steps of a plan like the one that the grouping was made from.
void ApplyGrouping(const Grouping& grouping, Plan& plan);

}  // namespace linalg
