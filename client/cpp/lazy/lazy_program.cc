#include "client/cpp/lazy/lazy_program.h"

#include <unordered_map>
#include <unordered_set>

#include "absl/hash/hash.h"
#include "client/cpp/chunks/dispatch.h"
#include "client/cpp/net/lease.h"
#include "client/cpp/record/graph.h"
#include "client/cpp/record/host_array.h"
#include "core/ops/info.h"

namespace linalgd::internal {
namespace {

using SharedFailure = std::shared_ptr<const ArrayFailure>;

// The one that fewer readers may ignore, or else the earlier.
const SharedFailure& Worse(const SharedFailure& earlier, const SharedFailure& later) {
  const auto rank = [](const SharedFailure& failure) {
    return !failure ? 0 : failure->is_nan ? 1 : failure->items.empty() ? 3 : 2;
  };
  return rank(later) > rank(earlier) ? later : earlier;
}

SharedFailure FailureOf(const LazyStep& step, const Dims& batch, std::vector<FailedItem> items) {
  if (step.origin.spoiled == Spoiled::kIfSingular) {
    std::erase_if(items, [](const FailedItem& item) { return item.info == linalg::kInfoNotFinite; });
  }
  if (items.empty()) return nullptr;
  const Dims& matrix = step.operands[0].shape();
  const int32_t info = items[0].info;
  const std::string_view meaning = info > 0                         ? step.operation->failure.meaning
                                   : info == linalg::kInfoNotFinite ? "NaN or Inf"
                                                                    : "no convergence";
  const std::string text = fmt::format("{}: {} of {} items failed; item {} has info {}: {}", Describe(step.origin),
                                       items.size(), linalg::ElementCount(batch), items[0].item, info, meaning);
  const bool is_nan = std::ranges::none_of(items, [&](const FailedItem& item) { return item.info > matrix.back(); });
  return std::make_shared<ArrayFailure>(
      ArrayFailure{linalg::ErrorWithReasonName(absl::StatusCode::kFailedPrecondition, "FAILED_ITEMS", text),
                   std::move(items), step.operation, step.origin, matrix, batch, is_nan});
}

bool IsSame(const Argument& a, const Argument& b) { return a.node == b.node && a.view == b.view; }

class LazyProgram {
 public:
  LazyProgram(std::span<const std::shared_ptr<LazyStep>> steps, const Wanted& wanted)
      : steps_(steps), wanted_(wanted), graph_(program_.graph()) {
    graph_.watches_inputs = false;
    graph_.steps.reserve(steps.size());
    graph_.nodes.reserve(2 * steps.size());
    uses_.reserve(2 * steps.size());
  }

  absl::Status Run(const Client& client, CallOptions call) && {
    LINALG_RETURN_IF_ERROR(Build(call));
    Report report;
    if (!graph_.stored.empty()) {
      LINALG_ASSIGN_OR_RETURN(report, client.Run(program_, call));
    }
    SpreadFailures(report.failures);
    Deliver();
    return absl::OkStatus();
  }

  absl::Status Explain(Cluster& cluster, CallOptions call) && {
    LINALG_RETURN_IF_ERROR(Build(call));
    if (graph_.stored.empty()) return absl::OkStatus();
    LINALG_ASSIGN_OR_RETURN(const auto job, Job::Create(graph_, cluster.budgets(), call));
    CallRecord record;
    return DryRun(*job, cluster, cluster.ContextOf(call, &record), *wanted_.explanation);
  }

 private:
  absl::Status Build(CallOptions& call) {
    for (const std::shared_ptr<LazyStep>& step : steps_) LINALG_RETURN_IF_ERROR(Add(*step));
    AddDestinations();
    call.only_failures = true;
    call.omit_info = false;
    return absl::OkStatus();
  }

  // Of a value that the steps read or give.
  struct Use {
    std::shared_ptr<ArrayValue> value;
    int64_t reads = 0;
    std::optional<size_t> node;  // Of the whole value, if it is a result or lies in the client.
    SharedFailure failure;
    bool is_result = false;
    std::optional<Resident> kept;
    std::optional<std::string> fetched;
  };

  absl::StatusOr<Use*> UseOf(const std::shared_ptr<ArrayValue>& value) {
    Use& use = uses_[value.get()];
    if (use.value) return &use;
    use.value = value;
    if (value->host) LINALG_RETURN_IF_ERROR(CheckUnchanged(*value->host));
    const auto lock = value->Lock();
    use.failure = value->failure;
    if (value->lease || !value->local) return &use;
    const auto [known, is_new] = constants_.try_emplace({*value->local, value->dtype, value->shape});
    if (is_new) {
      const HostArray array = DescribeMemory(value->dtype, value->local->data(), value->shape, {}, Layout::kRowMajor);
      LINALG_ASSIGN_OR_RETURN(known->second, AddInput(graph_, {.view = array.view, .source = array}));
    }
    use.node = known->second;
    return &use;
  }

  absl::StatusOr<Argument> ArgumentOf(const Resident& operand, const Use& use) {
    Argument argument{.shape = operand.shape()};
    const View& view = operand.view();
    if (use.node) {
      argument.node = *use.node;
      if (view.shape != use.value->shape || view.offset != 0 || !view.IsDense(Layout::kRowMajor)) argument.view = view;
    } else if (use.value->host) {
      const HostArray array = LocalArrayOf(operand);
      LINALG_ASSIGN_OR_RETURN(argument.node, AddInput(graph_, {.view = array.view, .source = array}));
    } else {
      // With a value of its own, which does not count as a holder of the array's.
      LINALG_ASSIGN_OR_RETURN(argument.node,
                              AddInput(graph_, {.view = view, .source = Resident(operand.lease(), view)}));
    }
    return argument;
  }

  absl::Status Add(const LazyStep& step) {
    std::vector<Argument> arguments;
    arguments.reserve(step.operands.size());
    bool is_blocked = false;
    SharedFailure failure;
    for (const Resident& operand : step.operands) {
      LINALG_ASSIGN_OR_RETURN(Use* const use, UseOf(operand.value()));
      ++use->reads;
      failure = Worse(failure, use->failure);
      is_blocked = failure && failure->items.empty();
      if (!is_blocked) {
        LINALG_ASSIGN_OR_RETURN(arguments.emplace_back(), ArgumentOf(operand, *use));
      }
    }
    std::optional<size_t>& sent = sent_as_.emplace_back();
    if (!is_blocked) {
      LINALG_ASSIGN_OR_RETURN(sent, Send(step, std::move(arguments)));
    }
    for (size_t i = 0; i < step.results.size(); ++i) {
      const std::shared_ptr<ArrayValue> value = step.results[i].lock();
      if (!value || value->step.get() != &step) continue;
      Use& use = uses_[value.get()] = {.value = value, .failure = failure, .is_result = true};
      if (sent) use.node = graph_.steps[*sent].results[i].node;
      results_.push_back(&use);
    }
    return absl::OkStatus();
  }

  // Returns the step's place in the program.
  absl::StatusOr<size_t> Send(const LazyStep& step, std::vector<Argument> arguments) {
    if (step.pattern) {
      LINALG_ASSIGN_OR_RETURN(Node pattern, PatternNodeOf(*step.pattern));
      const auto argument = arguments.insert(arguments.begin() + 1, {.shape = pattern.view.shape});
      LINALG_ASSIGN_OR_RETURN(argument->node, AddInput(graph_, std::move(pattern)));
    }
    const bool is_reported = step.origin.spoiled != Spoiled::kNever;
    size_t hash = absl::HashOf(step.operation);
    for (const Argument& argument : arguments)
      hash = absl::HashOf(hash, argument.node, argument.view ? argument.view->offset : 0);
    for (auto [at, end] = steps_by_hash_.equal_range(hash); at != end; ++at) {
      const Step& earlier = graph_.steps[at->second];
      if (earlier.operation == step.operation && earlier.is_reported == is_reported &&
          std::ranges::equal(earlier.operands, arguments, IsSame) &&
          earlier.attributes.entries() == step.attributes.entries()) {
        return at->second;
      }
    }
    LINALG_ASSIGN_OR_RETURN(const linalg::Binding binding, BindStep(step));
    AddBoundStep(graph_, *step.operation, step.attributes, binding, std::move(arguments));
    graph_.steps.back().is_reported = is_reported;
    const size_t place = graph_.steps.size() - 1;
    if (is_reported) reported_.push_back(place);
    steps_by_hash_.emplace(hash, place);
    return place;
  }

  void AddDestinations() {
    std::unordered_set<const ArrayValue*> targets;
    std::unordered_set<const ArrayValue*> read_later;
    for (const std::shared_ptr<ArrayValue>& target : wanted_.targets) targets.insert(target.get());
    for (const std::shared_ptr<LazyStep>& step : wanted_.only_for.value_or(steps_.first(0))) {
      for (const Resident& operand : step->operands) read_later.insert(operand.value().get());
    }
    for (Use* use : results_) {
      const ArrayValue& value = *use->value;
      const bool is_target = targets.contains(&value);
      const bool is_held = wanted_.only_for ? read_later.contains(&value) : HasOtherHolders(*use);
      if (!use->node || !(is_target || (is_held && !value.is_streamed))) continue;
      if (is_target && wanted_.destination != nullptr) {
        graph_.stored.push_back({*use->node, *wanted_.destination});
        continue;
      }
      if (value.bytes() <= (is_target && wanted_.is_read ? kLargestInlineBytes : kLargestLocalBytes)) {
        const void* data = use->fetched.emplace(value.bytes(), '\0').data();
        graph_.stored.push_back(
            {*use->node, Output(DescribeMemory(value.dtype, data, value.shape, {}, Layout::kRowMajor))});
      }
      if (value.bytes() > kLargestLocalBytes) graph_.stored.push_back({*use->node, use->kept.emplace()});
    }
    // An input that is used again should not travel again.
    for (auto& [value, use] : uses_) {
      if (use.is_result || !use.node || value->bytes() <= kLargestLocalBytes || wanted_.only_for) continue;
      if (HasOtherHolders(use)) graph_.stored.push_back({*use.node, use.kept.emplace()});
    }
  }

  // Than these steps and the Use. A count that a dying holder still raises only keeps a value for nothing.
  static bool HasOtherHolders(const Use& use) { return use.value.use_count() > use.reads + 1; }

  void SpreadFailures(std::span<const FailedItem> failed) {
    if (failed.empty()) return;
    std::unordered_map<size_t, std::vector<FailedItem>> by_step;
    for (const FailedItem& item : failed) by_step[reported_.at(item.step)].push_back(item);
    for (size_t i = 0; i < steps_.size(); ++i) {
      const LazyStep& step = *steps_[i];
      SharedFailure failure;
      for (const Resident& operand : step.operands) failure = Worse(failure, uses_[operand.value().get()].failure);
      if (const std::optional<size_t> sent = sent_as_[i]; sent && by_step.contains(*sent)) {
        failure = Worse(failure, FailureOf(step, graph_.steps[*sent].results.back().shape, by_step[*sent]));
      }
      for (const std::weak_ptr<ArrayValue>& result : step.results) {
        if (const auto use = uses_.find(result.lock().get()); use != uses_.end()) use->second.failure = failure;
      }
    }
  }

  void Deliver() {
    const auto lock = steps_[0]->operands[0].value()->Lock();
    for (auto& [key, use] : uses_) {
      ArrayValue& value = *use.value;
      if (use.kept) use.kept->lease()->DeferRelease(value.bytes());
      if (use.kept && !value.lease) value.lease = use.kept->lease();
      if (!use.is_result) continue;
      value.failure = use.failure;
      value.local = std::move(use.fetched);
      if (value.lease || value.local || !use.node) value.step = nullptr;
    }
  }

  struct ConstantKey {
    bool operator==(const ConstantKey&) const = default;

    std::string_view bytes;
    DType dtype;
    Dims shape;
  };
  struct HashOfConstant {
    size_t operator()(const ConstantKey& key) const { return std::hash<std::string_view>()(key.bytes); }
  };

  std::span<const std::shared_ptr<LazyStep>> steps_;
  const Wanted& wanted_;
  Program program_;
  Graph& graph_;
  std::unordered_map<const ArrayValue*, Use> uses_;
  std::vector<Use*> results_;  // In order, so that a repeat of the steps is the same program.
  std::unordered_map<ConstantKey, size_t, HashOfConstant> constants_;
  std::unordered_multimap<size_t, size_t> steps_by_hash_;
  std::vector<std::optional<size_t>> sent_as_;  // By step. Absent if an operand has no elements.
  std::vector<size_t> reported_;                // The program's steps whose `info` comes back.
};

}  // namespace

absl::Status RunAsProgram(const Client& client, std::span<const std::shared_ptr<LazyStep>> steps, const Wanted& wanted,
                          const CallOptions& call) {
  return LazyProgram(steps, wanted).Run(client, call);
}

absl::Status ExplainProgram(Cluster& cluster, std::span<const std::shared_ptr<LazyStep>> steps, const Wanted& wanted,
                            const CallOptions& call) {
  return LazyProgram(steps, wanted).Explain(cluster, call);
}

void MarkRefused(const LazyStep& step, const absl::Status& refusal) {
  const auto failure = std::make_shared<ArrayFailure>(ArrayFailure{refusal});
  for (const std::weak_ptr<ArrayValue>& result : step.results) {
    const std::shared_ptr<ArrayValue> value = result.lock();
    if (!value) continue;
    const auto lock = value->Lock();
    if (std::exchange(value->step, nullptr)) value->failure = failure;
  }
}

std::string Describe(const StepOrigin& origin) {
  return origin.place.empty() ? std::string(origin.label) : fmt::format("{} ({})", origin.label, origin.place);
}

absl::Status CheckUnchanged(const StreamedArray& streamed) {
  if (HashOfContents(streamed.array) == streamed.checksum) return absl::OkStatus();
  return linalg::Error(Reason::kInvalidProgram,
                       "a host array of shape {} has changed since it became an array of the client. It is too large "
                       "for the daemon, so it was not copied; pass a copy",
                       linalg::FormatDims(streamed.array.view.shape));
}

}  // namespace linalgd::internal
