#include "core/engine/fusion/grouping.h"

#include <algorithm>
#include <list>
#include <map>
#include <numeric>

#include "core/engine/fusion/loop_cuts.h"
#include "core/engine/fusion/step_loops.h"

namespace linalg {
namespace {

constexpr int64_t kFewestItems = 128;
constexpr size_t kMostMembers = 192;
constexpr int64_t kLargeOrder = 6;
// An open group runs late, and keeps its operands in memory until then.
constexpr size_t kMostOpenGroups = 32;

// Steps in the plan's order. One that is there by itself may have no items.
struct Candidate {
  bool Has(size_t step) const { return std::ranges::binary_search(members, step); }

  std::vector<size_t> members;
  int64_t items = 0;
  std::vector<size_t> repeats;  // The members that an earlier candidate also has.
};

// What is known of a plan's steps.
struct Steps {
  Steps(const Plan& bound, const Fuser& fuser, bool with_solvers)
      : plan(bound), dataflow(DataflowOf(bound)), writers(bound.buffers.size()) {
    const auto nothing = [](size_t /*buffer*/) { return StepLoops::Producer(); };
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      for (const size_t buffer : dataflow.steps[i].writes) writers[buffer] = i;
      std::optional<StepLoops>& own = loops.emplace_back(StepLoops::Of(plan.steps[i]));
      if (!own) continue;
      const int64_t items = own->most_items();
      const bool is_taken = items >= kFewestItems && (with_solvers || !own->is_solver()) &&
                            own->CanCut(items, nothing) && fuser.Takes(own->Cut(items, nothing)[0]);
      if (!is_taken) own.reset();
    }
  }

  // Without its node.
  StepLoops::Producer ProducerIn(const Candidate& group, size_t buffer) const {
    const std::optional<size_t> writer = writers[buffer];
    if (!writer || !group.Has(*writer)) return {};
    const auto& writes = dataflow.steps[*writer].writes;
    return {&*loops[*writer], static_cast<size_t>(std::ranges::find(writes, buffer) - writes.begin())};
  }

  const Plan& plan;
  Dataflow dataflow;
  std::vector<std::optional<size_t>> writers;   // By buffer.
  std::vector<std::optional<StepLoops>> loops;  // Of those that a group may have.
};

// Takes steps in order. Each joins the open groups whose results it reads, or closes them. So open groups never depend
// on one another, and the order of closing is one that the steps may run in.
class GroupFinder {
 public:
  GroupFinder(const Steps& steps, bool may_repeat) : steps_(steps), may_repeat_(may_repeat) {}

  void Add(size_t step, bool is_alone = false) {
    const StepLoops* const loops = steps_.loops[step] && !is_alone ? &*steps_.loops[step] : nullptr;
    std::vector<Open> read = OpenGroupsReadBy(step);
    Candidate group{{step}, loops != nullptr ? loops->most_items() : 0};
    std::ranges::stable_sort(read, std::greater(), [](Open open) { return open->members.size(); });
    for (const Open open : read) {
      if (loops == nullptr || !Join(*open, step, group)) closed_.push_back(std::move(*open));
      open_.erase(open);
    }
    if (loops == nullptr) return closed_.push_back(std::move(group));
    for (const size_t buffer : steps_.dataflow.steps[step].reads) {
      const std::optional<size_t> writer = steps_.writers[buffer];
      if (!may_repeat_ || !writer || group.Has(*writer) || !steps_.loops[*writer]) continue;
      const StepLoops& source = *steps_.loops[*writer];
      if (source.Expands()) Join({{*writer}, source.most_items(), {*writer}}, step, group);
    }
    open_.push_back(std::move(group));
    if (open_.size() > kMostOpenGroups) CloseOldest();
  }

  void CloseAll() {
    while (!open_.empty()) CloseOldest();
  }

  std::vector<Candidate> Finish() && {
    CloseAll();
    return std::move(closed_);
  }

 private:
  using Open = std::list<Candidate>::iterator;

  void CloseOldest() {
    closed_.push_back(std::move(open_.front()));
    open_.pop_front();
  }

  std::vector<Open> OpenGroupsReadBy(size_t step) {
    std::vector<Open> read;
    for (auto open = open_.begin(); open != open_.end(); ++open) {
      const auto is_written = [&](size_t buffer) {
        const std::optional<size_t> writer = steps_.writers[buffer];
        return writer && open->Has(*writer) && std::ranges::count(open->repeats, *writer) == 0;
      };
      if (std::ranges::any_of(steps_.dataflow.steps[step].reads, is_written)) read.push_back(open);
    }
    return read;
  }

  // Adds `earlier` to the group that `step` has just begun, with as many items as they can all have.
  bool Join(const Candidate& earlier, size_t step, Candidate& group) const {
    Candidate joint{.repeats = group.repeats};
    std::ranges::set_union(earlier.members, group.members, std::back_inserter(joint.members));
    if (joint.members.size() > kMostMembers) return false;
    joint.repeats.insert(joint.repeats.end(), earlier.repeats.begin(), earlier.repeats.end());
    const auto fits = [&](size_t member) {
      return steps_.loops[member]->CanCut(joint.items, [&](size_t buffer) { return steps_.ProducerIn(joint, buffer); });
    };
    // A repeat may meet readers or operands of its own in the other group.
    const auto still_fits = [&](const Candidate& part) {
      return (part.items == joint.items && joint.repeats.empty()) || std::ranges::all_of(part.members, fits);
    };
    const int64_t common = std::gcd(earlier.items, group.items);
    Dims choices = steps_.loops[step]->WholeCuts();
    if (std::ranges::count(choices, common) == 0) choices.insert(choices.begin(), common);
    for (const int64_t items : choices) {
      joint.items = items;
      if (items < kFewestItems || common % items != 0 || !fits(step) || !still_fits(group) || !still_fits(earlier)) {
        continue;
      }
      group = std::move(joint);
      return true;
    }
    return false;
  }

  const Steps& steps_;
  bool may_repeat_;
  std::list<Candidate> open_;
  std::vector<Candidate> closed_;
};

// Takes candidates from the last to the first, so that it knows which of their results are needed.
class GroupBuilder {
 public:
  GroupBuilder(const Steps& steps, Fuser& fuser) : steps_(steps), fuser_(fuser), is_needed_(steps.plan.buffers.size()) {
    for (const size_t buffer : steps.dataflow.outputs) is_needed_[buffer] = true;
  }

  void AddAll(std::vector<Candidate> candidates) {
    for (; !candidates.empty(); candidates.pop_back()) Add(std::move(candidates.back()));
  }

  Grouping Finish() && {
    if (!has_group_) return {};
    std::ranges::reverse(grouping_);
    return std::move(grouping_);
  }

 private:
  bool IsOutput(const Candidate& group, size_t step, size_t buffer) const {
    return is_needed_[buffer] && std::ranges::count(group.repeats, step) == 0;
  }

  // A step whose readers all repeat it has nothing left to do.
  void DropUnneeded(Candidate& group) const {
    std::vector<size_t> members;
    std::vector<bool> is_read(is_needed_.size());
    for (auto step = group.members.rbegin(); step != group.members.rend(); ++step) {
      const Dataflow::Step& uses = steps_.dataflow.steps[*step];
      const auto is_wanted = [&](size_t buffer) { return is_read[buffer] || IsOutput(group, *step, buffer); };
      if (!uses.can_fail && std::ranges::none_of(uses.writes, is_wanted)) continue;
      members.push_back(*step);
      for (const size_t buffer : uses.reads) is_read[buffer] = true;
    }
    group.members.assign(members.rbegin(), members.rend());
  }

  void Add(Candidate group) {
    if (group.items > 0) DropUnneeded(group);
    if (group.members.empty()) return;
    // A product of an awkward shape can gain from a kernel of its own.
    if (group.members.size() > 1 || (group.items > 0 && steps_.loops[group.members[0]]->is_product())) {
      if (std::shared_ptr<const FusedStep> fused = Build(group)) {
        for (const size_t buffer : fused->reads) is_needed_[buffer] = true;
        grouping_.emplace_back(std::move(fused));
        has_group_ = true;
        return;
      }
    }
    std::erase_if(group.members, [&](size_t step) { return std::ranges::count(group.repeats, step) > 0; });
    if (group.members.size() == 1) {
      for (const size_t buffer : steps_.dataflow.steps[group.members[0]].reads) is_needed_[buffer] = true;
      grouping_.emplace_back(group.members[0]);
      return;
    }
    // Its parts may still pay: those between its large solvers, or else its halves.
    const auto is_large_solver = [&](size_t step) {
      return steps_.loops[step]->is_solver() && steps_.plan.steps[step].binding.size('n') >= kLargeOrder;
    };
    const bool has_large_solver = std::ranges::any_of(group.members, is_large_solver);
    GroupFinder finder(steps_, /*may_repeat=*/false);
    for (size_t i = 0; i < group.members.size(); ++i) {
      if (!has_large_solver && i == group.members.size() / 2) finder.CloseAll();
      finder.Add(group.members[i], /*is_alone=*/is_large_solver(group.members[i]));
    }
    AddAll(std::move(finder).Finish());
  }

  std::shared_ptr<const FusedStep> Build(const Candidate& candidate) const {
    auto fused = std::make_shared<FusedStep>();
    fusion::Group group{.items = candidate.items, .steps = candidate.members.size()};
    std::map<size_t, size_t> nodes;  // By buffer.
    const auto find = [&](size_t buffer) {
      StepLoops::Producer producer = steps_.ProducerIn(candidate, buffer);
      if (producer.loops != nullptr) producer.node = nodes.at(buffer);
      return producer;
    };
    for (const size_t step : candidate.members) {
      const PlannedStep& planned = steps_.plan.steps[step];
      for (fusion::Node& node : steps_.loops[step]->Cut(candidate.items, find)) {
        nodes[node.output->buffer] = group.nodes.size();
        if (!IsOutput(candidate, step, node.output->buffer)) node.output.reset();
        group.nodes.push_back(std::move(node));
      }
      const Effort effort = EffortOf({&planned, 1});
      group.flops += effort.flops;
      for (const size_t buffer : planned.operand_buffers) group.unfused_bytes += BytesRead(planned, buffer);
      for (const Value& result : planned.results) group.unfused_bytes += result.view.bytes();
      fused->summary.operations.push_back(planned.operation->name);
    }
    NumberBuffers(candidate, group, *fused);
    fused->kernel = fuser_.Fuse(group);
    fused->summary = {std::move(fused->summary.operations), group.items, group.flops, group.bytes, group.unfused_bytes};
    return fused->kernel ? fused : nullptr;
  }

  // At most the whole buffer, since what is read again is likely to be in a cache.
  double BytesRead(const PlannedStep& step, size_t buffer) const {
    const size_t i = std::ranges::find(step.operand_buffers, buffer) - step.operand_buffers.begin();
    if (!step.binding.operands[i]) return 0;
    const View& view = step.binding.operands[i]->view;
    double bytes = SizeOf(view.dtype);
    for (size_t axis = 0; axis < view.rank(); ++axis) bytes *= view.strides[axis] == 0 ? 1 : view.shape[axis];
    return std::min<double>(bytes, steps_.plan.buffers[buffer].bytes);
  }

  // Renumbers the group's buffers as its kernel gets them, and counts their bytes.
  void NumberBuffers(const Candidate& candidate, fusion::Group& group, FusedStep& fused) const {
    for (fusion::Node& node : group.nodes) {
      for (fusion::Access& operand : node.operands) {
        if (operand.node) continue;
        const size_t place = std::ranges::find(fused.reads, operand.buffer) - fused.reads.begin();
        if (place == fused.reads.size()) fused.reads.push_back(operand.buffer);
        operand.buffer = place;
      }
      fused.has_solver |= node.kind == fusion::NodeKind::kSolver;
      fused.can_fail |= fused.has_solver || node.kind == fusion::NodeKind::kTake;
    }
    for (const size_t buffer : fused.reads) {
      double bytes = 0;
      for (const size_t step : candidate.members) {
        const PlannedStep& planned = steps_.plan.steps[step];
        if (std::ranges::count(planned.operand_buffers, buffer) > 0) bytes += BytesRead(planned, buffer);
      }
      group.bytes += std::min<double>(bytes, steps_.plan.buffers[buffer].bytes);
    }
    for (fusion::Node& node : group.nodes) {
      if (!node.output) continue;
      const size_t buffer = std::exchange(node.output->buffer, fused.reads.size() + fused.writes.size());
      fused.writes.push_back(buffer);
      if (node.is_info && fuser_.compiles()) fused.infos.push_back(buffer);
      group.bytes += steps_.plan.buffers[buffer].bytes;
    }
  }

  const Steps& steps_;
  Fuser& fuser_;
  std::vector<bool> is_needed_;  // By buffer: whether something later reads it from memory.
  Grouping grouping_;            // Last first.
  bool has_group_ = false;
};

}  // namespace

Grouping GroupSteps(const Plan& plan, Fuser& fuser, bool with_solvers) {
  const Steps steps(plan, fuser, with_solvers);
  const std::vector<bool> cuts = FindLoopCuts(plan, steps.dataflow);
  GroupFinder finder(steps, /*may_repeat=*/true);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    if (cuts[i]) finder.CloseAll();
    finder.Add(i);
  }
  GroupBuilder builder(steps, fuser);
  builder.AddAll(std::move(finder).Finish());
  return std::move(builder).Finish();
}

std::vector<GroupSummary> Summaries(const Grouping& grouping) {
  std::vector<GroupSummary> summaries;
  for (const auto& entry : grouping) {
    if (const auto* fused = std::get_if<1>(&entry)) summaries.push_back((*fused)->summary);
  }
  return summaries;
}

void ApplyGrouping(const Grouping& grouping, Plan& plan) {
  static const Operation kFused{.name = "fused", .signature = Signature("x -> y"), .internal = true};
  std::vector<PlannedStep> steps;
  steps.reserve(grouping.size());
  for (const auto& entry : grouping) {
    if (const size_t* alone = std::get_if<size_t>(&entry)) {
      steps.push_back(std::move(plan.steps[*alone]));
      continue;
    }
    PlannedStep& step = steps.emplace_back(PlannedStep{.operation = &kFused, .fused = std::get<1>(entry)});
    step.operand_buffers.assign(step.fused->reads.begin(), step.fused->reads.end());
    for (const size_t buffer : step.fused->writes) step.results.emplace_back().buffer_index = buffer;
    for (const size_t buffer : step.fused->infos) plan.buffers[buffer].is_zero = true;
  }
  plan.steps = std::move(steps);
}

}  // namespace linalg
