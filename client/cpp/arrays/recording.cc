#include "client/cpp/arrays/recording.h"

#include <map>

#include "core/ops/registry.h"

namespace linalgd {
namespace {

thread_local bool takes_nan = false;

}  // namespace

bool NanForFailedItems::IsOn() { return takes_nan; }
bool NanForFailedItems::Set(bool on) { return std::exchange(takes_nan, on); }

absl::Status Evaluate(std::span<const Resident> arrays, const CallOptions& call) {
  std::map<internal::LazyGraph*, internal::ArrayValues> by_client;
  for (const Resident& array : arrays) {
    LINALG_RETURN_IF_ERROR(internal::CheckNotReleased(array));
    by_client[array.value()->graph.get()].push_back(array.value());
  }
  for (auto& [graph, values] : by_client) LINALG_RETURN_IF_ERROR(graph->Evaluate(std::move(values), call));
  return absl::OkStatus();
}

absl::StatusOr<Explanation> Explain(std::span<const Resident> arrays, const CallOptions& call) {
  internal::ArrayValues values;
  for (const Resident& array : arrays) {
    LINALG_RETURN_IF_ERROR(internal::CheckNotReleased(array));
    values.push_back(array.value());
    if (array.value()->graph != values[0]->graph) {
      return linalg::Error(Reason::kInvalidParameter, "explain: the arrays belong to different clients");
    }
  }
  Explanation explanation;
  if (!values.empty()) LINALG_RETURN_IF_ERROR(values[0]->graph->Evaluate(values, call, &explanation));
  return explanation;
}

namespace internal {

using linalg::Error;

LazyGraph::Results Record(const std::shared_ptr<LazyStep>& step) {
  const linalg::Operation& operation = *step->operation;
  for (const Resident& operand : step->operands) {
    if (operand.empty()) return LazyGraph::Results(operation.signature.results.size(), operand);
  }
  LazyGraph& graph = *step->operands[0].value()->graph;
  const bool can_fail =
      step->origin.spoiled != Spoiled::kNever ||
      (operation.kind == linalg::Kind::kIndexing && FindParameter(operation.signature.operands, "indices"));
  if (can_fail && graph.embedding().place) step->origin.place = graph.embedding().place();
  return graph.Record(step);
}

Resident Apply(std::string_view operation, std::span<const Resident> operands, Attributes attributes,
               std::string_view label) {
  auto step = std::make_shared<LazyStep>();
  step->operation = &linalg::OperationNamed(operation);
  step->attributes = std::move(attributes);
  step->operands.assign(operands.begin(), operands.end());
  step->origin.label = label.empty() ? step->operation->name : label;
  return std::move(Record(step)[0]);
}

absl::StatusOr<int64_t> AxisAmong(int64_t rank, int64_t axis) {
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  return Error(Reason::kIndexOutOfRange, "axis {} is out of range for an array with {} axes", axis, rank);
}

absl::StatusOr<Dims> AxesAmong(int64_t rank, const Axes& axes) {
  Dims chosen;
  if (!axes) {
    for (int64_t axis = 0; axis < rank; ++axis) chosen.push_back(axis);
    return chosen;
  }
  for (const int64_t given : *axes) {
    LINALG_ASSIGN_OR_RETURN(const int64_t axis, AxisAmong(rank, given));
    if (std::ranges::count(chosen, axis) > 0) return Error(Reason::kInvalidParameter, "axis {} is given twice", axis);
    chosen.push_back(axis);
  }
  return chosen;
}

absl::StatusOr<int64_t> ReadInteger(const Resident& x) {
  LINALG_RETURN_IF_ERROR(x.status());
  LazyGraph& graph = *x.value()->graph;
  int64_t integer = 0;
  LINALG_RETURN_IF_ERROR(graph.Block([&](const CallOptions& call) { return graph.Read(x, integer, call); }));
  return integer;
}

}  // namespace internal
}  // namespace linalgd
