#include "core/engine/fusion/groupings.h"

#include <algorithm>

namespace linalg {
namespace {

// A grouping takes a few times the memory of its key.
constexpr size_t kMostKeyBytes = 8 << 20;
constexpr size_t kMostEntries = 256;
// Steps with fewer elements than this are not worth a look.
constexpr int64_t kFewestElements = 1024;

// All of a plan that its grouping depends on, in full, since a hash that collided would give wrong results.
class Key {
 public:
  Key(const Plan& plan, const Fuser& fuser, const std::string& caller) {
    text_.reserve(256 * plan.steps.size());
    Add(&fuser);
    AddList(caller);
    Add(plan.steps.size());
    for (const PlannedStep& step : plan.steps) AddStep(step);
    for (const PlannedOutput& output : plan.outputs) Add(output.value.buffer_index);
  }

  std::string text() && { return std::move(text_); }

 private:
  template <class T>
  void Add(const T& value) {
    text_.append(reinterpret_cast<const char*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }

  template <class List>
  void AddList(const List& list) {
    Add(static_cast<uint32_t>(list.size()));
    text_.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(list[0]));
  }

  void AddValue(size_t buffer, const View& view) {
    Add(std::array<int64_t, 3>{static_cast<int64_t>(buffer), static_cast<int64_t>(view.dtype), view.offset});
    AddList(view.shape);
    AddList(view.strides);
  }

  void AddStep(const PlannedStep& step) {
    Add(step.operation);
    Add(static_cast<uint32_t>(step.binding.operands.size()));
    for (size_t i = 0; i < step.binding.operands.size(); ++i) {
      Add(step.binding.operands[i].has_value());
      if (step.binding.operands[i]) AddValue(step.operand_buffers[i], step.binding.operands[i]->view);
    }
    for (const Value& result : step.results) AddValue(result.buffer_index, result.view);
    Add(static_cast<uint32_t>(step.binding.attributes.entries().size()));
    for (const auto& [name, value] : step.binding.attributes.entries()) {
      AddList(name);
      std::visit(
          [this](const auto& held) {
            if constexpr (requires { held.size(); }) {
              AddList(held);
            } else {
              Add(held);
            }
          },
          value);
    }
  }

  std::string text_;
};

bool HasSolver(const Grouping& grouping) {
  return std::ranges::any_of(grouping,
                             [](const auto& step) { return step.index() == 1 && std::get<1>(step)->has_solver; });
}

}  // namespace

std::shared_ptr<const Groupings::Entry> Groupings::Find(const Plan& plan, Fuser& fuser, const std::string& caller,
                                                        bool is_repeatable) {
  const auto is_large = [](const PlannedStep& step) { return step.results[0].view.count() >= kFewestElements; };
  if (plan.steps.size() < 2 || std::ranges::none_of(plan.steps, is_large)) return nullptr;
  std::string key = Key(plan, fuser, caller).text();
  std::shared_ptr<const Entry> entry = FindOrGroup(key + 'y', plan, fuser, /*with_solvers=*/true);
  if (entry->is_doubted && !is_repeatable && HasSolver(entry->grouping)) {
    entry = FindOrGroup(std::move(key) + 'n', plan, fuser, /*with_solvers=*/false);
  }
  return entry->grouping.empty() ? nullptr : entry;
}

std::shared_ptr<const Groupings::Entry> Groupings::FindOrGroup(std::string key, const Plan& plan, Fuser& fuser,
                                                               bool with_solvers) {
  std::unique_lock lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    recent_.splice(recent_.begin(), recent_, found->second);
    return found->second->second;
  }
  lock.unlock();
  const auto entry = std::make_shared<Entry>();
  entry->grouping = GroupSteps(plan, fuser, with_solvers);
  Recent dropped;  // Their kernels are unloaded outside the lock.
  const std::lock_guard relock(mutex_);
  if (by_key_.contains(key)) return entry;
  key_bytes_ += key.size();
  recent_.emplace_front(std::move(key), entry);
  by_key_.emplace(recent_.front().first, recent_.begin());
  while (key_bytes_ > kMostKeyBytes || recent_.size() > kMostEntries) {
    key_bytes_ -= recent_.back().first.size();
    by_key_.erase(recent_.back().first);
    dropped.splice(dropped.end(), recent_, std::prev(recent_.end()));
  }
  return entry;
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
