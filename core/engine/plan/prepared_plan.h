// A finished plan of packed steps, from which a later program with the same steps gets its own without any pass.
#pragma once

#include <optional>
#include <string>

#include "core/engine/fusion/groupings.h"
#include "core/engine/plan/schedule.h"
#include "core/engine/plan/tensor_source.h"

namespace linalg {

// What a program has besides its packed steps.
struct PlanArguments {
  // Absent if its plan cannot be remembered, or the full passes must report an error.
  static std::optional<PlanArguments> Of(const Program& program, const ProgramLimits& limits, const std::string& owner,
                                         ResidentStore& store);

  std::string key;  // All that its plan depends on.
  std::vector<PlannedBuffer> inputs;
};

class PreparedPlan {
 public:
  // Of a schedule with one run. It keeps none of the program's tensors.
  PreparedPlan(const Program& program, Plan plan, const StepRun& run, Effort unfused_effort,
               std::shared_ptr<const Groupings::Entry> groups);

  Plan For(const Program& program, const PlanArguments& arguments) const;

  Device device;
  std::optional<Work> work;
  Effort effort;
  std::shared_ptr<const Groupings::Entry> fusion;  // Null if it has no groups.

 private:
  std::shared_ptr<const PackedSteps> packed_;  // The key has their address, which must not be used again.
  Plan plan_;
};

}  // namespace linalg
