#include "client/cpp/lazy/lazy_program.h"

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "client/cpp/chunks/dispatch.h"
#include "client/cpp/net/lease.h"
#include "client/cpp/record/host_array.h"
#include "core/graph/key_writer.h"
#include "core/ops/info.h"

namespace linalgd::internal {
namespace {

// A shorter program costs little to build, and to plan.
constexpr size_t kFewestRememberedSteps = 8;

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
      : steps_(steps),
        wanted_(wanted),
        graph_(program_.graph()),
        is_remembered_(steps.size() >= kFewestRememberedSteps) {
    graph_.watches_inputs = false;
    by_value_.reserve(2 * steps.size());
  }

  absl::Status Run(const Client& client, GraphCache& cache, CallOptions call) && {
    LINALG_RETURN_IF_ERROR(Build(cache, call));
    Report report;
    if (!graph_.stored.empty()) {
      LINALG_ASSIGN_OR_RETURN(report, client.Run(program_, call));
    }
    SpreadFailures(report.failures);
    Deliver();
    if (is_remembered_) Remember(cache);
    return absl::OkStatus();
  }

  absl::Status Explain(Cluster& cluster, GraphCache& cache, CallOptions call) && {
    LINALG_RETURN_IF_ERROR(Build(cache, call));
    if (graph_.stored.empty()) return absl::OkStatus();
    wanted_.explanation->steps = std::ssize(graph_.steps);
    LINALG_ASSIGN_OR_RETURN(const auto job, Job::Create(graph_, cluster.budgets(), call));
    CallRecord record;
    return DryRun(*job, cluster, cluster.ContextOf(call, &record), *wanted_.explanation);
  }

 private:
  // Of a value that the steps read or give.
  struct Use {
    std::shared_ptr<ArrayValue> value;
    int64_t reads = 0;
    std::optional<size_t> node;  // Of the whole value, if it is a result or lies in the client.
    SharedFailure failure;
    std::optional<std::pair<uint32_t, uint32_t>> source;  // Of a result: its step, and which of that step's it is.
    std::optional<Resident> kept;
    std::optional<std::string> fetched;
  };

  // The inputs come first and are made afresh. The steps are those of an earlier graph, if one had the same key.
  absl::Status Build(GraphCache& cache, CallOptions& call) {
    call.only_failures = true;
    call.omit_info = false;
    for (size_t i = 0; i < steps_.size(); ++i) LINALG_RETURN_IF_ERROR(AddInputsOf(i));
    inputs_ = graph_.nodes.size();
    for (size_t i = 0; is_remembered_ && i < inputs_; ++i)
      key_.Add(graph_.nodes[i].view.dtype, graph_.nodes[i].view.shape);
    if (const std::unique_ptr<RememberedGraph> known = is_remembered_ ? cache.Take(key_.text()) : nullptr) {
      std::ranges::move(graph_.nodes, known->nodes.begin());
      graph_.nodes = std::move(known->nodes);
      graph_.steps = std::move(known->steps);
      graph_.analysed = std::move(known->analysed);
      sent_as_ = std::move(known->sent_as);
    } else {
      graph_.steps.reserve(steps_.size());
      for (size_t i = 0; i < steps_.size(); ++i) LINALG_RETURN_IF_ERROR(AddStep(i));
      if (is_remembered_) graph_.analysed = std::make_shared<Analysed>();
    }
    for (Use& use : uses_) {
      if (use.source) use.node = NodeOfResult(use);
    }
    AddDestinations();
    return absl::OkStatus();
  }

  void Remember(GraphCache& cache) {
    constexpr size_t kStepBytes = 1024;
    constexpr size_t kOperandBytes = 256;
    for (size_t i = 0; i < inputs_; ++i) graph_.nodes[i].source = {};
    auto remembered = std::make_unique<RememberedGraph>(
        RememberedGraph{std::move(graph_.nodes), std::move(graph_.steps), graph_.analysed, std::move(sent_as_)});
    cache.Add(std::move(key_.text()), std::move(remembered),
              steps_.size() * kStepBytes + input_nodes_.size() * kOperandBytes);
  }

  Use& UseOf(const Resident& array) const { return *by_value_.at(array.value().get()); }

  std::optional<size_t> NodeOfResult(const Use& use) const {
    const std::optional<size_t> sent = sent_as_[use.source->first];
    return sent ? std::optional(graph_.steps[*sent].results[use.source->second].node) : std::nullopt;
  }

  absl::StatusOr<Use*> AddUse(const std::shared_ptr<ArrayValue>& value) {
    Use*& known = by_value_[value.get()];
    if (known != nullptr) return known;
    Use& use = *(known = &uses_.emplace_back());
    use.value = value;
    if (value->host) LINALG_RETURN_IF_ERROR(CheckUnchanged(*value->host));
    const auto lock = value->Lock();
    use.failure = value->failure;
    if (value->lease || !value->local) return &use;
    const auto [constant, is_new] = constants_.try_emplace({*value->local, value->dtype, value->shape});
    if (is_new) {
      const HostArray array = DescribeMemory(value->dtype, value->local->data(), value->shape, {}, Layout::kRowMajor);
      LINALG_ASSIGN_OR_RETURN(constant->second, AddInput(graph_, {.view = array.view, .source = array}));
    }
    use.node = constant->second;
    return &use;
  }

  // Of an operand that no step of the program gives.
  absl::StatusOr<size_t> InputOf(const Resident& operand, const Use& use) {
    if (use.node) return *use.node;
    if (use.value->host) {
      const HostArray array = LocalArrayOf(operand);
      return AddInput(graph_, {.view = array.view, .source = array});
    }
    // With a value of its own, which does not count as a holder of the array's.
    return AddInput(graph_, {.view = operand.view(), .source = Resident(operand.lease(), operand.view())});
  }

  // Notes what a step reads and gives, and adds all that decides its place in the graph to the key.
  absl::Status AddInputsOf(size_t index) {
    const LazyStep& step = *steps_[index];
    is_remembered_ &= !step.pattern;
    if (is_remembered_)
      key_.Add(step.operation, step.attributes, step.origin.spoiled, static_cast<uint8_t>(step.operands.size()));
    SharedFailure failure;
    bool is_blocked = false;
    for (const Resident& operand : step.operands) {
      LINALG_ASSIGN_OR_RETURN(Use* const use, AddUse(operand.value()));
      ++use->reads;
      if (use->failure) failure = Worse(failure, use->failure);
      is_blocked = failure && failure->items.empty();
      is_remembered_ &= !is_blocked;
      size_t& node = input_nodes_.emplace_back();
      if (!use->source && !is_blocked) {
        LINALG_ASSIGN_OR_RETURN(node, InputOf(operand, *use));
      }
      if (!is_remembered_) continue;
      const auto [source, result] = use->source.value_or(std::pair(UINT32_MAX, static_cast<uint32_t>(node)));
      key_.Add(source, result, use->node.has_value());
      if (use->source || use->node) key_.Add(operand.view());
    }
    is_blocked_.push_back(is_blocked);
    for (size_t i = 0; i < step.results.size(); ++i) {
      std::shared_ptr<ArrayValue> value = step.results[i].lock();
      if (!value || value->step.get() != &step) continue;
      Use& use = uses_.emplace_back();
      by_value_[value.get()] = &use;
      use.value = std::move(value);
      use.failure = failure;
      use.source.emplace(index, i);
    }
    return absl::OkStatus();
  }

  absl::Status AddStep(size_t index) {
    const LazyStep& step = *steps_[index];
    const size_t first = std::exchange(operands_added_, operands_added_ + step.operands.size());
    sent_as_.emplace_back();
    if (is_blocked_[index]) return absl::OkStatus();
    std::vector<Argument> arguments(step.operands.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Use& use = UseOf(step.operands[i]);
      const View& view = step.operands[i].view();
      arguments[i].shape = view.shape;
      arguments[i].node = use.source ? NodeOfResult(use).value() : input_nodes_[first + i];
      const bool is_whole = view.shape == use.value->shape && view.offset == 0 && view.IsDense(Layout::kRowMajor);
      if ((use.source || use.node) && !is_whole) arguments[i].view = view;
    }
    LINALG_ASSIGN_OR_RETURN(sent_as_.back(), Send(step, std::move(arguments)));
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
    for (Use& use : uses_) {
      if (!use.source) continue;
      const ArrayValue& value = *use.value;
      const bool is_target = targets.contains(&value);
      const bool is_held = wanted_.only_for ? read_later.contains(&value) : HasOtherHolders(use);
      if (!use.node || !(is_target || (is_held && !value.is_streamed))) continue;
      if (is_target && wanted_.destination != nullptr) {
        graph_.stored.push_back({*use.node, *wanted_.destination});
        continue;
      }
      if (value.bytes() <= (is_target && wanted_.is_read ? kLargestInlineBytes : kLargestLocalBytes)) {
        const void* data = use.fetched.emplace(value.bytes(), '\0').data();
        graph_.stored.push_back(
            {*use.node, Output(DescribeMemory(value.dtype, data, value.shape, {}, Layout::kRowMajor))});
      }
      if (value.bytes() > kLargestLocalBytes) graph_.stored.push_back({*use.node, use.kept.emplace()});
    }
    // An input that is used again should not travel again.
    for (Use& use : uses_) {
      if (use.source || !use.node || use.value->bytes() <= kLargestLocalBytes || wanted_.only_for) continue;
      if (HasOtherHolders(use)) graph_.stored.push_back({*use.node, use.kept.emplace()});
    }
  }

  // Than these steps and the Use. A count that a dying holder still raises only keeps a value for nothing.
  static bool HasOtherHolders(const Use& use) { return use.value.use_count() > use.reads + 1; }

  void SpreadFailures(std::span<const FailedItem> failed) {
    if (failed.empty()) return;
    std::unordered_map<size_t, std::vector<FailedItem>> by_step;
    std::vector<size_t> reported;  // The program's steps whose `info` has come back.
    for (size_t i = 0; i < graph_.steps.size(); ++i) {
      if (graph_.steps[i].is_reported) reported.push_back(i);
    }
    for (const FailedItem& item : failed) by_step[reported.at(item.step)].push_back(item);
    for (size_t i = 0; i < steps_.size(); ++i) {
      const LazyStep& step = *steps_[i];
      SharedFailure failure;
      for (const Resident& operand : step.operands) failure = Worse(failure, UseOf(operand).failure);
      if (const std::optional<size_t> sent = sent_as_[i]; sent && by_step.contains(*sent)) {
        failure = Worse(failure, FailureOf(step, graph_.steps[*sent].results.back().shape, by_step[*sent]));
      }
      for (const std::weak_ptr<ArrayValue>& result : step.results) {
        if (const auto use = by_value_.find(result.lock().get()); use != by_value_.end())
          use->second->failure = failure;
      }
    }
  }

  void Deliver() {
    const auto lock = steps_[0]->operands[0].value()->Lock();
    for (Use& use : uses_) {
      ArrayValue& value = *use.value;
      if (use.kept) use.kept->lease()->DeferRelease(value.bytes());
      if (use.kept && !value.lease) value.lease = use.kept->lease();
      if (!use.source) continue;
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
  bool is_remembered_;
  linalg::KeyWriter key_;
  std::deque<Use> uses_;  // In order, so that a repeat of the steps is the same program.
  absl::flat_hash_map<const ArrayValue*, Use*> by_value_;
  size_t inputs_ = 0;
  std::vector<size_t> input_nodes_;  // For each operand of each step, if it is an input.
  size_t operands_added_ = 0;
  std::vector<bool> is_blocked_;  // By step: whether an operand has no elements.
  std::unordered_map<ConstantKey, size_t, HashOfConstant> constants_;
  std::unordered_multimap<size_t, size_t> steps_by_hash_;
  std::vector<std::optional<size_t>> sent_as_;  // By step. Absent if it is blocked.
};

}  // namespace

absl::Status RunAsProgram(const Client& client, GraphCache& cache, std::span<const std::shared_ptr<LazyStep>> steps,
                          const Wanted& wanted, const CallOptions& call) {
  return LazyProgram(steps, wanted).Run(client, cache, call);
}

absl::Status ExplainProgram(Cluster& cluster, GraphCache& cache, std::span<const std::shared_ptr<LazyStep>> steps,
                            const Wanted& wanted, const CallOptions& call) {
  return LazyProgram(steps, wanted).Explain(cluster, cache, call);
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
