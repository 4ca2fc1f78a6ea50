#include "core/engine/fusion/groupings.h"

#include <algorithm>

#include "core/graph/key_writer.h"

namespace linalg {
namespace {

// Steps with fewer elements than this are not worth a look.
constexpr int64_t kFewestElements = 1024;
constexpr ptrdiff_t kMostDeferred = 32;
// About what a grouping holds for each operand and result.
constexpr size_t kArgumentBytes = 1536;

// All of a plan that its grouping depends on.
std::string KeyOf(const Plan& plan, const Fuser& fuser, const std::string& caller) {
  KeyWriter key;
  key.Add(&fuser, caller, plan.steps.size(), plan.buffers.size());
  for (const PlannedStep& step : plan.steps) {
    key.Add(step.operation, step.binding.attributes, static_cast<uint8_t>(step.operand_buffers.size()));
    for (size_t i = 0; i < step.operand_buffers.size(); ++i) {
      key.Add(step.binding.operands[i].has_value());
      if (step.binding.operands[i]) key.Add(step.operand_buffers[i], step.binding.operands[i]->view);
    }
    for (const Value& result : step.results) key.Add(result.buffer_index, result.view);
  }
  for (const PlannedBuffer& buffer : plan.buffers) key.Add(buffer.bytes);
  for (const PlannedOutput& output : plan.outputs) key.Add(output.value.buffer_index);
  return std::move(key.text());
}

bool HasSolver(const Grouping& grouping) {
  return std::ranges::any_of(grouping,
                             [](const auto& step) { return step.index() == 1 && std::get<1>(step)->has_solver; });
}

}  // namespace

std::shared_ptr<const Groupings::Entry> Groupings::Find(const Request& request) {
  static const auto kNoGroups = std::make_shared<const Entry>();
  const auto is_large = [](const PlannedStep& step) {
    return step.results[0].view.count() >= kFewestElements || step.binding.size('n') >= kFewestElements;
  };
  if (request.plan.steps.size() < 2 || std::ranges::none_of(request.plan.steps, is_large)) return kNoGroups;
  std::string key = KeyOf(request.plan, request.fuser, request.caller);
  std::shared_ptr<const Entry> entry = FindOrGroup(key + 'y', request, /*with_solvers=*/true);
  if (!entry || !entry->is_doubted || request.is_repeatable || !HasSolver(entry->grouping)) return entry;
  return FindOrGroup(std::move(key) + 'n', request, /*with_solvers=*/false);
}

std::shared_ptr<const Groupings::Entry> Groupings::FindOrGroup(std::string key, const Request& request,
                                                               bool with_solvers) {
  if (std::shared_ptr<const Entry> known = recent_.Find(key)) return known;
  if (!request.may_defer) return Group(std::move(key), request.plan, request.fuser, with_solvers);
  Defer(std::move(key), request, with_solvers);
  return nullptr;
}

std::shared_ptr<const Groupings::Entry> Groupings::Group(std::string key, const Plan& plan, Fuser& fuser,
                                                         bool with_solvers) {
  const auto entry = std::make_shared<Entry>();
  entry->grouping = GroupSteps(plan, fuser, with_solvers);
  for (const PlannedStep& step : plan.steps)
    entry->bytes += (step.operand_buffers.size() + step.results.size()) * kArgumentBytes;
  recent_.Add(std::move(key), entry, entry->bytes);
  return entry;
}

void Groupings::Defer(std::string key, const Request& request, bool with_solvers) {
  const std::lock_guard lock(mutex_);
  if (recent_.Find(key) || std::ssize(deferred_) == kMostDeferred ||
      std::ranges::count(deferred_, request.caller, &Deferred::caller) == kMostDeferred / 2 ||
      std::ranges::count(deferred_, key, &Deferred::key) > 0) {
    return;
  }
  Plan& plan = deferred_
                   .emplace_back(Deferred{
                       std::move(key), {.steps = request.plan.steps}, &request.fuser, request.caller, with_solvers})
                   .plan;
  for (const PlannedBuffer& buffer : request.plan.buffers) plan.buffers.emplace_back().bytes = buffer.bytes;
  for (const PlannedOutput& output : request.plan.outputs) plan.outputs.emplace_back().value = output.value;
  if (!thread_.joinable()) thread_ = std::jthread(std::bind_front(&Groupings::GroupDeferred, this));
  changed_.notify_one();
}

void Groupings::GroupDeferred(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !deferred_.empty(); }) && !stop.stop_requested()) {
    const Deferred& next = deferred_.front();
    lock.unlock();
    try {
      const auto entry = Group(next.key, next.plan, *next.fuser, next.with_solvers);
      Prepare(entry->grouping, {.name = next.caller}, /*waits=*/false).IgnoreError();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the plan's next run defers it again.
    }
    lock.lock();
    deferred_.pop_front();
  }
}

absl::StatusOr<bool> Groupings::Prepare(const Grouping& grouping, const Caller& caller, bool waits) {
  using State = FusedKernel::State;
  for (std::chrono::milliseconds patience{0};; patience = std::chrono::milliseconds(5)) {
    bool is_ready = true;
    for (const auto& step : grouping) {
      if (step.index() == 0) continue;
      const State state = std::get<1>(step)->kernel->Prepare(caller.name, is_ready ? patience : patience.zero());
      if (state == State::kFailed) return false;
      is_ready &= state == State::kReady;
    }
    if (is_ready || !waits) return is_ready;
    LINALG_RETURN_IF_ERROR(caller.CheckStop());
  }
}

}  // namespace linalg
