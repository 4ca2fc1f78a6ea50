// Takes a program through the passes, to a plan that is ready to run.
#pragma once

#include <optional>

#include "core/engine/plan/placement.h"
#include "core/engine/plan/prepared_plan.h"

namespace linalg {

// What planning remembers from one program to the next. Thread-safe.
struct PlanCaches {
  Groupings groupings;
  LruCache<std::shared_ptr<const PreparedPlan>> plans{32 << 20};
};

// For one call. It gives the fastest plan first, and an unfused one if that must be run again.
class Planner {
 public:
  struct Context {
    const Resources& resources;
    const ProgramLimits& limits;
    ResidentStore& store;
    CostModel& costs;
    PlanCaches& caches;
    AnalyzeFunction analyze;
    // Of a plan that is bound and simplified. It is not asked again of a prepared plan, which passed before.
    std::function<absl::Status(const Plan&, const Effort&)> check;
  };

  Planner(const Program& program, const Caller& caller, Context context)
      : program_(program), caller_(caller), context_(std::move(context)) {}

  absl::Status MakePlan();
  // After a run that ended with `status`: whether its data has made a fused plan fail. Only the steps' own kernels, in
  // their own order, then give the right answer.
  bool MustRunUnfused(const absl::Status& status) const;
  absl::Status MakeUnfusedPlan();
  // After a run that succeeded. It takes the plan.
  void Remember() &&;

  const Plan& plan() const { return plan_; }
  const Placement& placement() const { return placement_; }
  const Effort& effort() const { return effort_; }  // Of the steps as they were given.
  std::vector<GroupSummary> groups() const;

 private:
  bool is_named() const { return program_.device.has_value(); }
  absl::Status Bind();
  bool UsePreparedPlan();
  // Of a plan that goes to `run_`'s device.
  DeviceSchedule ScheduleOneRun() const;
  bool PlaceIfItFits();
  absl::Status PlaceUnfused(DeviceSchedule schedule);

  const Program& program_;
  const Caller& caller_;
  Context context_;

  std::optional<PlanArguments> arguments_;
  Plan plan_;
  Effort effort_;
  std::optional<StepRun> run_;  // Set once all the steps are known to go to one device.
  std::shared_ptr<const Groupings::Entry> fusion_;
  Placement placement_;
  bool is_fused_ = false;
  bool is_worth_remembering_ = false;
};

}  // namespace linalg
