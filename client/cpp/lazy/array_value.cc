#include "client/cpp/lazy/array_value.h"

#include "client/cpp/lazy/lazy_graph.h"
#include "client/cpp/net/lease.h"
#include "client/cpp/record/graph.h"
#include "client/cpp/record/pattern_state.h"

namespace linalgd::internal {

std::unique_lock<std::mutex> ArrayValue::Lock() const { return graph ? graph->Lock() : std::unique_lock<std::mutex>(); }

bool ArrayValue::IsReleased() const { return is_released || (lease ? lease->released() : graph->is_closed()); }

bool ArrayValue::BlocksWhenDropped() const {
  const auto lock = Lock();
  return lease && !lease->is_deferred();
}

// The outermost destructor lets go of the steps before it one by one, since a long chain would overflow the stack.
LazyStep::~LazyStep() {
  thread_local ArrayValues* waiting = nullptr;
  ArrayValues own;
  const bool is_outermost = waiting == nullptr;
  if (is_outermost) waiting = &own;
  for (const Resident& operand : operands) waiting->push_back(operand.value());
  operands.clear();
  if (!is_outermost) return;
  while (!own.empty()) {
    const std::shared_ptr<ArrayValue> last = std::move(own.back());
    own.pop_back();
  }
  waiting = nullptr;
}

absl::StatusOr<linalg::Binding> BindStep(const LazyStep& step) {
  absl::InlinedVector<std::optional<linalg::View>, 4> views;
  for (const Resident& operand : step.operands) views.emplace_back(operand.view());
  std::span<const linalg::PatternInfo> patterns;
  if (step.pattern) {
    LINALG_ASSIGN_OR_RETURN(const Node node, PatternNodeOf(*step.pattern));
    views.insert(views.begin() + 1, node.view);
    patterns = {&node.pattern()->info, 1};
  }
  if (const size_t declared = step.operation->signature.operands.size(); views.size() < declared)
    views.resize(declared);
  return Bind(*step.operation, views, step.attributes, patterns);
}

HostArray LocalArrayOf(const Resident& array) {
  ArrayValue& value = *array.value();
  HostArray local{.view = array.view(), .owner = array.value()};
  local.data = value.host ? value.host->array.data : reinterpret_cast<std::byte*>(value.local->data());
  local.byte_swapped = value.host && value.host->array.byte_swapped;
  if (local.view.count() > 0) local.data += local.view.offset * SizeOf(value.dtype);
  local.view.offset = 0;
  return local;
}

}  // namespace linalgd::internal
