// The part of LazyGraph that decides which steps run, and in how many programs.
#include <algorithm>

#include "client/cpp/lazy/lazy_graph.h"
#include "client/cpp/net/cluster.h"
#include "client/cpp/net/lease.h"
#include "client/cpp/record/host_array.h"
#include "core/ops/registry.h"
#include "linalgd/functions.h"

namespace linalgd::internal {
namespace {

using linalg::Error;
using StepSpan = std::span<const std::shared_ptr<LazyStep>>;

constexpr int64_t kMostTensors = 1000;           // A program may have a few more inputs, and outputs.
constexpr int64_t kLeastSettledBytes = 1 << 20;  // Less is not worth a round trip before a program.

constexpr std::string_view kReadLabel = "get";

bool IsPending(const std::shared_ptr<ArrayValue>& value) { return value->step != nullptr; }

// How many of the first steps one program can take.
size_t StepsThatFit(StepSpan steps, const Budgets& budgets) {
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t info_bytes = 0;
  int64_t count = 0;
  for (const std::shared_ptr<LazyStep>& step : steps) {
    for (const Resident& operand : step->operands) {
      const ArrayValue& value = *operand.value();
      inputs += value.step && value.step->number >= steps[0]->number ? 0 : 1;
      outputs += value.local && value.bytes() > kLargestLocalBytes ? 1 : 0;
    }
    inputs += step->pattern ? 1 : 0;
    outputs += std::ssize(step->results);
    info_bytes += step->info_bytes;
    const bool fits = std::max(inputs, outputs) <= kMostTensors && info_bytes <= budgets.inline_bytes / 2;
    if (count > 0 && (!fits || count == budgets.steps)) break;
    ++count;
  }
  return count;
}

// Whether one step is to blame, and always will be.
bool IsOfOneStep(const absl::Status& refusal) {
  return std::ranges::any_of(std::array{Reason::kIndexOutOfRange, Reason::kInvalidParameter, Reason::kInvalidTensor,
                                        Reason::kUnknownHandle, Reason::kWrongInstance, Reason::kUnknownOperation},
                             [&](Reason reason) { return HasReason(refusal, reason); });
}

// A daemon's error about a program of this step alone, in the caller's terms.
absl::Status Reworded(const absl::Status& refusal, const LazyStep& step) {
  std::string text(refusal.message());
  if (text.starts_with(fmt::format("{}: ", step.operation->name))) text.erase(0, step.operation->name.size() + 2);
  if (absl::IsResourceExhausted(refusal)) {
    text = fmt::format("with an operand of shape {}, it does not fit the daemon{}: {}",
                       linalg::FormatDims(step.operands[0].shape()),
                       step.reads_streamed ? ", and cannot be cut along its first axes" : "", text);
  }
  return linalg::ErrorWithReasonName(refusal.code(), ReasonName(refusal), Describe(step.origin) + ": " + text);
}

// Runs claimed steps in order, in as few programs as a daemon takes.
class Runner {
 public:
  Runner(const Client& client, Cluster& cluster, GraphCache& graphs, LazySteps& steps, const Wanted& wanted,
         const CallOptions& call)
      : client_(client), cluster_(cluster), graphs_(graphs), steps_(steps), wanted_(wanted), call_(call) {}

  // Runs steps [begin, end). A refused program is halved, until the step that is to blame stands alone.
  absl::Status Run(size_t begin, size_t end) {
    const StepSpan steps = StepSpan(steps_).subspan(begin, end - begin);
    cluster_.SettleReleases(kLeastSettledBytes);
    Wanted least = wanted_;
    least.only_for = StepSpan(steps_).subspan(end);
    absl::Status status = RunAsProgram(client_, graphs_, steps, wanted_.only_for ? least : wanted_, call_);
    if (absl::IsResourceExhausted(status)) {
      cluster_.SettleReleases();
      status = RunAsProgram(client_, graphs_, steps, wanted_.targets.empty() ? wanted_ : least, call_);
    }
    const bool is_too_large = HasReason(status, Reason::kTooLarge);
    if (!is_too_large && !IsOfOneStep(status)) return status;
    // Halves would have to keep what streams.
    const LazyStep* streams = nullptr;
    for (const std::shared_ptr<LazyStep>& step : steps) {
      if (step->reads_streamed && (streams == nullptr || step->origin.label != kReadLabel)) streams = step.get();
    }
    if (streams != nullptr) return is_too_large ? Reworded(status, *streams) : status;
    if (steps.size() == 1) {
      if (is_too_large) return Reworded(status, *steps[0]);
      MarkRefused(*steps[0], Reworded(status, *steps[0]));
      return absl::OkStatus();
    }
    const size_t middle = begin + steps.size() / 2;
    LINALG_RETURN_IF_ERROR(Run(begin, middle));
    return Run(middle, end);
  }

 private:
  const Client& client_;
  Cluster& cluster_;
  GraphCache& graphs_;
  LazySteps& steps_;
  const Wanted& wanted_;
  const CallOptions& call_;
};

// What must be computed before the steps, one value after another, so that each program which streams has only steps
// that work item by item.
ArrayValues StreamingOrder(const LazySteps& steps, const Wanted& wanted) {
  ArrayValues order;
  for (const std::shared_ptr<LazyStep>& step : steps) {
    if (!step->reads_streamed) continue;
    for (const Resident& operand : step->operands) {
      if (!operand.value()->is_streamed) order.push_back(operand.value());
    }
    for (const std::weak_ptr<ArrayValue>& result : step->results) {
      const std::shared_ptr<ArrayValue> value = result.lock();
      if (value && !value->is_streamed && wanted.targets != ArrayValues{value}) order.push_back(value);
    }
  }
  return order;
}

absl::Status CopyOut(const HostArray& from, const Output::Prepare& prepare) {
  const Output::Target target = prepare(from.view.shape);
  LINALG_ASSIGN_OR_RETURN(const HostArray to, AsDestination(target.array, from.view));
  if (from.view.count() > 0) Scatter(from.data, from.view, to, Box::Whole(from.view.shape));
  if (target.commit) target.commit();
  return absl::OkStatus();
}

}  // namespace

LazySteps LazyGraph::WithAncestors(const LazySteps& roots, const ArrayValues& values) {
  const int64_t visit = ++last_visit_;
  LazySteps steps;
  const auto add = [&](const std::shared_ptr<LazyStep>& step) {
    if (step && std::exchange(step->visited_by, visit) != visit) steps.push_back(step);
  };
  for (const std::shared_ptr<LazyStep>& root : roots) {
    if (!root->has_run) add(root);
  }
  for (const std::shared_ptr<ArrayValue>& value : values) add(value->step);
  for (size_t i = 0; i < steps.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    for (const Resident& operand : steps[i]->operands) add(operand.value()->step);
  }
  std::ranges::sort(steps, {}, &LazyStep::number);
  return steps;
}

absl::Status LazyGraph::Wait(std::unique_lock<std::mutex>& lock, const CallOptions& call,
                             absl::FunctionRef<bool()> is_ready) {
  CallContext call_context{.stop = call.stop, .while_waiting = call.while_waiting ? &call.while_waiting : nullptr};
  if (call.timeout) call_context = call_context.LimitedTo(*call.timeout);
  while (!changed_.wait_for(lock, kWaitSlice, [&] { return is_closed_ || is_ready(); })) {
    lock.unlock();
    call_context.NoteWaiting();
    const absl::Status status = call_context.Check();
    lock.lock();
    LINALG_RETURN_IF_ERROR(status);
  }
  return is_closed_ ? Error(Reason::kUnknownHandle, "the array's client is closed") : absl::OkStatus();
}

absl::Status LazyGraph::Compute(LazySteps roots, const Wanted& wanted, CallOptions call) {
  std::unique_lock lock(mutex_);
  if (call.device == Device::kAuto) call.device = options_.device;
  if (!call.idle_expiry) call.idle_expiry = options_.idle_expiry;
  const bool may_stream = !streaming_.empty() && wanted.explanation == nullptr;
  ArrayValues first = may_stream ? StreamingOrder(WithAncestors(roots, wanted.targets), wanted) : ArrayValues();
  lock.unlock();
  for (std::shared_ptr<ArrayValue>& value : first) {
    LINALG_RETURN_IF_ERROR(ComputeInStages({.targets = {std::move(value)}}, call));
  }
  return may_stream && roots.empty() ? ComputeInStages(wanted, call) : ComputeAtOnce(std::move(roots), wanted, call);
}

// If the steps cannot stream together, the smallest result among them that streams may yet fit the daemon.
absl::Status LazyGraph::ComputeInStages(const Wanted& wanted, const CallOptions& call) {
  while (true) {
    absl::Status status = ComputeAtOnce({}, wanted, call);
    if (!HasReason(status, Reason::kTooLarge)) return status;
    std::shared_ptr<ArrayValue> smallest;
    std::unique_lock lock(mutex_);
    for (const std::shared_ptr<LazyStep>& step : WithAncestors({}, wanted.targets)) {
      for (const Resident& operand : step->operands) {
        const std::shared_ptr<ArrayValue>& value = operand.value();
        if (value->is_streamed && IsPending(value) && (!smallest || value->bytes() <= smallest->bytes()))
          smallest = value;
      }
    }
    lock.unlock();
    if (!smallest || !ComputeAtOnce({}, {.targets = {smallest}}, call).ok() || (Lock(), IsPending(smallest)))
      return status;
  }
}

absl::Status LazyGraph::ComputeAtOnce(LazySteps roots, const Wanted& wanted, const CallOptions& call) {
  LazySteps steps;
  std::unique_lock lock(mutex_);
  if (roots.empty() && std::ranges::none_of(wanted.targets, IsPending)) return absl::OkStatus();
  LINALG_RETURN_IF_ERROR(Wait(lock, call, [&] {
    steps = WithAncestors(roots, wanted.targets);
    const bool is_free = std::ranges::none_of(steps, &LazyStep::is_running);
    if (!is_free) steps.clear();
    return is_free;
  }));
  if (steps.empty()) return absl::OkStatus();
  for (const std::shared_ptr<LazyStep>& step : steps) step->is_running = true;
  const std::shared_ptr<const Link> link = link_;
  const Budgets budgets = link->cluster->budgets();
  lock.unlock();
  roots.clear();

  Runner runner(link->client, *link->cluster, graphs_, steps, wanted, call);
  const bool streams = std::ranges::any_of(steps, &LazyStep::reads_streamed);
  absl::Status status;
  for (size_t begin = 0, end = 0; begin < steps.size(); begin = end) {
    lock.lock();
    end = streams ? steps.size() : begin + StepsThatFit(StepSpan(steps).subspan(begin), budgets);
    lock.unlock();
    if (wanted.explanation == nullptr) {
      if (status.ok()) status = runner.Run(begin, end);
    } else if (begin == 0) {
      status = ExplainProgram(*link->cluster, graphs_, StepSpan(steps).first(end), wanted, call);
    }
    lock.lock();
    for (size_t i = begin; i < end; ++i) {
      steps[i]->is_running = false;
      if (wanted.explanation == nullptr) steps[i]->has_run = status.ok();
    }
    changed_.notify_all();
    lock.unlock();
    // They hold their operands, whose room the next program may need.
    for (size_t i = begin; i < end; ++i) steps[i] = nullptr;
  }
  return status;
}

absl::Status LazyGraph::Evaluate(ArrayValues values, const CallOptions& call, Explanation* explanation) {
  LINALG_RETURN_IF_ERROR(WaitForQueued(values, call));
  return Compute({}, {.targets = std::move(values), .explanation = explanation}, call);
}

// Taking steps from the queue would make the programs of a loop unlike each other.
absl::Status LazyGraph::WaitForQueued(const ArrayValues& values, const CallOptions& call) {
  std::unique_lock lock(mutex_);
  if (queued_.empty() || std::ranges::none_of(values, IsPending)) return absl::OkStatus();
  const int64_t goal = programs_run_ + std::ssize(queued_);
  return Wait(lock, call, [&] { return programs_run_ >= goal; });
}

absl::Status LazyGraph::Read(const Resident& array, Output destination, const CallOptions& call) {
  const std::shared_ptr<ArrayValue>& value = array.value();
  const auto* prepare = std::get_if<Output::Prepare>(&destination.destination());
  LINALG_RETURN_IF_ERROR(WaitForQueued({value}, call));
  absl::Status status;
  if (!value->is_streamed || prepare == nullptr) status = Compute({}, {.targets = {value}, .is_read = true}, call);
  if (prepare != nullptr && (status.ok() || absl::IsResourceExhausted(status)) && (Lock(), value->step != nullptr)) {
    return Stream(array, destination, call);
  }
  LINALG_RETURN_IF_ERROR(status);
  if (const auto failure = FailureOf(array)) return failure->status;
  if (value->host) LINALG_RETURN_IF_ERROR(CheckUnchanged(*value->host));
  const std::shared_ptr<const Link> link = (Lock(), link_);
  if (!link) return Error(Reason::kUnknownHandle, "the array's client is closed");
  const Client& client = link->client;
  const std::shared_ptr<Lease> lease = (Lock(), value->lease);
  if (lease && (!value->local || prepare == nullptr))
    return client.Get({lease, array.view()}, std::move(destination), call);
  const HostArray local = LocalArrayOf(array);
  if (prepare != nullptr && !local.byte_swapped) return CopyOut(local, *prepare);
  Program program;
  program.Store(Input(local), std::move(destination));
  return client.Run(program, call).status();
}

absl::Status LazyGraph::Stream(const Resident& array, const Output& destination, const CallOptions& call) {
  Resident whole = array;
  if (array.view() != View::Dense(array.dtype(), array.value()->shape)) {
    const auto copy = std::make_shared<LazyStep>();
    copy->operation = &linalg::OperationNamed("cast");
    copy->attributes.Set("dtype", array.dtype());
    copy->operands = {array};
    copy->origin.label = kReadLabel;
    whole = Record(copy)[0];
    LINALG_RETURN_IF_ERROR(whole.status());
  }
  Wanted wanted{.targets = {whole.value()}, .destination = &destination};
  wanted.only_for.emplace();
  LINALG_RETURN_IF_ERROR(Compute({}, wanted, call));
  const auto failure = FailureOf(whole);
  return failure ? failure->status : absl::OkStatus();
}

absl::StatusOr<Input> AsStored(const Resident& array) {
  LINALG_RETURN_IF_ERROR(array.status());
  const ArrayValue& value = *array.value();
  if (!value.graph) return Input(array);
  if ((value.Lock(), value.step != nullptr)) {
    LINALG_RETURN_IF_ERROR(CheckNotReleased(array));
    LINALG_RETURN_IF_ERROR(
        value.graph->Block([&](const CallOptions& call) { return value.graph->Evaluate({array.value()}, call); }));
  }
  if (const auto failure = FailureOf(array)) return failure->status;
  if ((value.Lock(), value.lease != nullptr)) return Input(array);
  LINALG_RETURN_IF_ERROR(CheckNotReleased(array));
  if (value.host) LINALG_RETURN_IF_ERROR(CheckUnchanged(*value.host));
  return Input(LocalArrayOf(array));
}

std::shared_ptr<const ArrayFailure> FailureOf(const Resident& array) {
  const ArrayValue& value = *array.value();
  std::shared_ptr<const ArrayFailure> failure = (value.Lock(), value.failure);
  return failure && failure->is_nan && NanForFailedItems::IsOn() ? nullptr : failure;
}

}  // namespace linalgd::internal
