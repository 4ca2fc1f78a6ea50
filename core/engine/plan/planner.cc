#include "core/engine/plan/planner.h"

namespace linalg {

absl::Status Planner::MakePlan() {
  constexpr double kBytesThatHideGrouping = 5e8;  // For each step.
  arguments_ = PlanArguments::Of(program_, context_.limits, caller_.name, context_.store);
  if (arguments_ && UsePreparedPlan()) return absl::OkStatus();

  LINALG_RETURN_IF_ERROR(Bind());
  effort_ = EffortOf(plan_.steps);
  LINALG_RETURN_IF_ERROR(context_.check(plan_, effort_));
  DeviceSchedule schedule =
      run_ ? ScheduleOneRun() : Schedule(plan_, program_.device, context_.resources, context_.costs);
  if (schedule.runs.size() > 1) return PlaceUnfused(std::move(schedule));
  run_ = schedule.runs[0];
  LINALG_RETURN_IF_ERROR(context_.resources.CheckExists(run_->device));
  Fuser* const fuser = context_.resources.on(run_->device).backend().fuser();
  is_worth_remembering_ = fuser == nullptr;
  if (fuser != nullptr) {
    // Where new groups must be compiled first, this run gains nothing from them, and should not wait for them either.
    const bool is_brief = effort_.touched_bytes < kBytesThatHideGrouping * plan_.steps.size();
    const bool may_defer = fuser->compiles() && is_brief && !is_named() && !program_.dry_run;
    const auto entry = context_.caches.groupings.Find({plan_, *fuser, caller_.name, is_named(), may_defer});
    is_worth_remembering_ = entry && entry->grouping.empty();
    if (!is_worth_remembering_) fusion_ = entry;
  }
  // A dry run gives the cost of the unfused steps, which serve until their kernels are compiled.
  if (!fusion_ || program_.dry_run) return PlaceUnfused(std::move(schedule));

  // A caller who names the device is promised equal bits each time, and so waits for the compiler.
  LINALG_ASSIGN_OR_RETURN(const bool is_ready, Groupings::Prepare(fusion_->grouping, caller_, /*waits=*/is_named()));
  if (!is_ready) return PlaceUnfused(std::move(schedule));
  // The data may yet make it run unfused, and whether a program fits must not depend on that, or on the compiler.
  if (!PlaceIfItFits()) return PlaceUnfused(std::move(schedule));
  ApplyGrouping(fusion_->grouping, plan_);
  UpdateInPlace(plan_);
  is_fused_ = is_worth_remembering_ = PlaceIfItFits();
  return is_fused_ ? absl::OkStatus() : MakeUnfusedPlan();
}

bool Planner::MustRunUnfused(const absl::Status& status) const {
  return is_fused_ && (HasReason(status, Reason::kIndexOutOfRange) || HasReason(status, Reason::kInvalidParameter));
}

absl::Status Planner::MakeUnfusedPlan() {
  if (is_fused_) fusion_->is_doubted = true;
  if (arguments_) context_.caches.plans.Take(arguments_->key);
  is_fused_ = is_worth_remembering_ = false;
  LINALG_RETURN_IF_ERROR(Bind());
  return PlaceUnfused(ScheduleOneRun());
}

void Planner::Remember() && {
  const std::vector<StepRun>& runs = placement_.schedule.runs;
  if (!arguments_ || !is_worth_remembering_ || runs.size() > 1 || runs[0].device != run_->device) return;
  context_.caches.plans.Add(std::move(arguments_->key),
                            std::make_shared<PreparedPlan>(program_, std::move(plan_), *run_, effort_, fusion_),
                            program_.packed->bytes + (fusion_ ? fusion_->bytes : 0));
}

std::vector<GroupSummary> Planner::groups() const {
  return fusion_ ? Summaries(fusion_->grouping) : std::vector<GroupSummary>();
}

absl::Status Planner::Bind() {
  LINALG_ASSIGN_OR_RETURN(plan_,
                          BindProgram(program_, context_.limits, caller_.name, context_.store, context_.analyze));
  FoldViews(plan_);
  DropDeadSteps(plan_);
  return absl::OkStatus();
}

bool Planner::UsePreparedPlan() {
  const std::shared_ptr<const PreparedPlan> prepared = context_.caches.plans.Find(arguments_->key);
  if (!prepared) return false;
  run_ = {.device = prepared->work ? context_.costs.Choose(*prepared->work) : prepared->device, .work = prepared->work};
  if (run_->device != prepared->device) return false;
  plan_ = prepared->For(program_, *arguments_);
  effort_ = prepared->effort;
  fusion_ = prepared->fusion;
  const bool fits = PlaceIfItFits();
  if (!fits) fusion_ = nullptr;
  is_fused_ = fusion_ != nullptr;
  return fits;
}

DeviceSchedule Planner::ScheduleOneRun() const {
  DeviceSchedule schedule = ScheduleOn(plan_, run_->device);
  schedule.runs[0].work = run_->work;
  return schedule;
}

bool Planner::PlaceIfItFits() {
  const Resources& resources = context_.resources;
  absl::StatusOr<Placement> placement = PlaceBy(ScheduleOneRun(), plan_, resources);
  // A named device's plan must not depend on what memory is free.
  const bool fits = is_named() ? placement.ok() && CheckFits(*placement, resources, caller_).ok()
                               : FitsNow(placement, resources, caller_);
  if (fits) placement_ = *std::move(placement);
  return fits;
}

absl::Status Planner::PlaceUnfused(DeviceSchedule schedule) {
  const Resources& resources = context_.resources;
  if (run_ && UpdateInPlace(plan_)) schedule = ScheduleOneRun();
  LINALG_ASSIGN_OR_RETURN(placement_, is_named() ? PlaceBy(std::move(schedule), plan_, resources)
                                                 : PlaceWhereItFits(std::move(schedule), plan_, resources, caller_));
  return absl::OkStatus();
}

}  // namespace linalg
