#include "client/cpp/chunks/chunk_plan.h"

#include <algorithm>
#include <utility>

#include "core/graph/arena.h"

namespace linalgd::internal {
namespace {

using linalg::ElementCount;

int64_t BatchRank(const Argument& argument) { return static_cast<int64_t>(argument.shape.size() - argument.core_rank); }

// How an argument's first axes line up with its node's.
struct Alignment {
  Alignment(const Argument& argument, const Dims& shape) : in_place(std::ssize(shape)) {
    if (!argument.view) return;
    const View& view = *argument.view;
    const auto repeats = [&](size_t axis) { return view.shape[axis] == 1 || view.strides[axis] == 0; };
    while (added < std::ssize(view.shape) && repeats(added)) ++added;
    const auto ones = std::find_if(shape.begin(), shape.end(), [](int64_t size) { return size != 1; }) - shape.begin();
    added = std::max<int64_t>(added - ones, 0);

    const View dense = View::Dense(view.dtype, shape);
    View item = view;
    for (in_place = 0; in_place < std::ssize(shape) && added + in_place < std::ssize(view.shape); ++in_place) {
      const int64_t axis = added + in_place;
      const bool is_same = view.shape[axis] == shape[in_place] && view.strides[axis] == dense.strides[in_place];
      if (shape[in_place] == 1 ? !repeats(axis) : !is_same) return;
      item.shape[axis] = 1;
      const linalg::Range reach = item.ByteReach();
      if (reach.begin < 0 || reach.end > dense.strides[in_place] * SizeOf(view.dtype)) return;
    }
  }

  int64_t added = 0;  // Axes that only repeat the node, and come before its own.
  int64_t in_place;   // Of the node's: the view has them as they are, and its other axes stay within one item of them.
};

// An axis that one step needs whole is also whole in every step that it passes through.
std::vector<size_t> LeadingRanks(const Graph& graph) {
  if (graph.analysed && !graph.analysed->leading_ranks.empty()) return graph.analysed->leading_ranks;
  std::vector<size_t> ranks;
  ranks.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) ranks.push_back(node.view.rank());
  bool changed = true;
  const auto settle = [&](const Step& step) {
    absl::InlinedVector<std::pair<const Argument*, int64_t>, 6> arguments;
    int64_t beyond_core = 0;
    for (const auto* list : {&step.operands, &step.results}) {
      for (const Argument& argument : *list) {
        const Alignment alignment(argument, graph.nodes[argument.node].view.shape);
        const int64_t cut = alignment.added + std::min<int64_t>(ranks[argument.node], alignment.in_place);
        beyond_core = std::max(beyond_core, BatchRank(argument) - cut);
        arguments.emplace_back(&argument, alignment.added);
      }
    }
    for (const auto& [argument, added] : arguments) {
      const size_t rank = std::clamp<int64_t>(BatchRank(*argument) - beyond_core - added, 0, ranks[argument->node]);
      changed |= std::exchange(ranks[argument->node], rank) != rank;
    }
  };
  // In both directions, since a long chain would take a pass for each step against the flow.
  while (std::exchange(changed, false)) {
    std::for_each(graph.steps.begin(), graph.steps.end(), settle);
    if (graph.steps.size() > 1) std::for_each(graph.steps.rbegin(), graph.steps.rend(), settle);
  }
  if (graph.analysed) graph.analysed->leading_ranks = ranks;
  return ranks;
}

// If the values have no batch in common, none keeps a leading axis and the program runs whole.
Dims JointBatch(const Graph& graph, std::vector<size_t>& leading_ranks) {
  std::optional<Dims> batch(std::in_place);
  for (size_t node = 0; batch && node < leading_ranks.size(); ++node) {
    batch = linalg::BroadcastShapes(*batch, std::span(graph.nodes[node].view.shape).first(leading_ranks[node]));
  }
  if (batch && linalg::CheckShape(*batch).ok() && !leading_ranks.empty()) return *batch;
  leading_ranks.assign(graph.nodes.size(), 0);
  return {};
}

// By node, as a daemon plans them. What a message carries has memory of its own for the whole call.
std::vector<linalg::LiveBuffer> LiveBuffersOf(const Graph& graph, std::span<const size_t> fetched) {
  linalg::Dataflow dataflow{.buffer_count = graph.nodes.size()};
  for (const Step& step : graph.steps) {
    linalg::Dataflow::Step& uses = dataflow.steps.emplace_back();
    for (const Argument& operand : step.operands) uses.reads.push_back(operand.node);
    for (const Argument& result : step.results) uses.writes.push_back(result.node);
  }
  for (const Stored& stored : graph.stored) dataflow.outputs.push_back(stored.node);
  const linalg::Lifetime whole_call{0, graph.steps.size()};
  std::vector<linalg::LiveBuffer> buffers;
  for (const std::optional<linalg::Lifetime>& lifetime : Lifetimes(dataflow)) {
    const bool is_sent = std::holds_alternative<HostArray>(graph.nodes[buffers.size()].source);
    buffers.push_back({.lifetime = is_sent ? whole_call : lifetime.value_or(whole_call)});
  }
  for (const size_t node : fetched) buffers[node].lifetime = whole_call;
  return buffers;
}

}  // namespace

ChunkPlan::ChunkPlan(const Graph& graph, std::span<const size_t> fetched, const Budgets& budgets)
    : graph_(graph),
      leading_ranks_(LeadingRanks(graph)),
      batch_(JointBatch(graph, leading_ranks_)),
      tiling_(Cut(fetched, budgets)) {
  const Dims largest = tiling_[0].shape;
  double sent = 0;
  double received = 0;
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    if (IsOnHost(node) && !IsShared(node)) sent += BytesOf(node, largest);
  }
  for (const size_t node : fetched) received += BytesOf(node, largest);
  message_bytes_ = static_cast<int64_t>(std::max(sent, received));
}

Tiling ChunkPlan::Cut(std::span<const size_t> fetched, const Budgets& budgets) const {
  // Work on values that do not vary, such as factoring one matrix for all items, is repeated in every chunk. Larger
  // chunks repeat it less.
  int64_t wire_bytes = budgets.chunk_bytes;
  for (size_t node = 0; node < graph_.nodes.size(); ++node) {
    if (IsConstant(node)) wire_bytes = std::max(wire_bytes, graph_.nodes[node].view.bytes());
  }
  wire_bytes = std::min(wire_bytes, budgets.inline_bytes / 2);

  std::vector<linalg::LiveBuffer> buffers = LiveBuffersOf(graph_, fetched);
  const auto fits = [&](const Dims& shape) {
    const int64_t most_bytes = shape == batch_ ? std::max(wire_bytes, budgets.uncut_bytes) : wire_bytes;
    const auto varying_bytes = [&](size_t node) { return IsConstant(node) ? 0 : BytesOf(node, shape); };
    double sent = 0;
    double received = 0;
    double flops = 0;
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
      if (varying_bytes(node) > budgets.working_bytes) return false;  // So that their sum cannot overflow.
      buffers[node].bytes = static_cast<int64_t>(varying_bytes(node));
      if (IsOnHost(node)) sent += varying_bytes(node);
    }
    for (const size_t node : fetched) received += varying_bytes(node);
    for (const Step& step : graph_.steps) {
      const size_t result = step.results.back().node;
      flops += step.flops * varying_bytes(result) / std::max<int64_t>(graph_.nodes[result].view.bytes(), 1);
    }
    return std::max(sent, received) <= most_bytes && PeakBytes(buffers) <= budgets.working_bytes &&
           flops <= budgets.flops;
  };
  return {batch_, fits};
}

int64_t ChunkPlan::SizeAlong(size_t node, size_t axis) const {
  const size_t missing = batch_.size() - leading_ranks_[node];
  return axis < missing ? 1 : graph_.nodes[node].view.shape[axis - missing];
}

bool ChunkPlan::IsConstant(size_t node) const {
  return ElementCount(std::span(graph_.nodes[node].view.shape).first(leading_ranks_[node])) == 1;
}

double ChunkPlan::BytesOf(size_t node, const Dims& chunk_shape) const {
  return static_cast<double>(ElementCount(PartOf(node, Box::Whole(chunk_shape)).shape) *
                             SizeOf(graph_.nodes[node].view.dtype));
}

Box ChunkPlan::PartOf(size_t node, const Box& chunk) const {
  Box part = Box::Whole(graph_.nodes[node].view.shape);
  const size_t missing = batch_.size() - leading_ranks_[node];
  for (size_t axis = 0; axis < leading_ranks_[node]; ++axis) {
    if (part.shape[axis] == 1) continue;
    part.begin[axis] = chunk.begin[missing + axis];
    part.shape[axis] = chunk.shape[missing + axis];
  }
  return part;
}

View ChunkPlan::ViewOf(const Step& step, const Argument& operand, const Box& chunk) const {
  View view = *operand.view;
  if (count() == 1) return view;
  const Argument& result = step.results[0];
  const int64_t beyond_core = BatchRank(result) - static_cast<int64_t>(leading_ranks_[result.node]);
  const int64_t leading = leading_ranks_[result.node] == 0 ? 0 : BatchRank(operand) - beyond_core;
  const int64_t added = Alignment(operand, graph_.nodes[operand.node].view.shape).added;
  const View part = View::Dense(view.dtype, PartOf(operand.node, chunk).shape);
  for (int64_t axis = 0; axis < leading; ++axis) {
    if (view.shape[axis] == 1) continue;
    view.shape[axis] = chunk.shape[batch_.size() - leading + axis];
    if (view.strides[axis] != 0) view.strides[axis] = part.strides[axis - added];
  }
  return view;
}

bool ChunkPlan::IsFirstWithItsPart(size_t node, const Box& chunk) const {
  for (size_t axis = 0; axis < batch_.size(); ++axis) {
    if (chunk.begin[axis] > 0 && SizeAlong(node, axis) == 1) return false;
  }
  return true;
}

bool ChunkPlan::IsShared(size_t node) const {
  // Less costs less to send again than to upload and release.
  constexpr int64_t kSmallestSharedBytes = 16 << 10;
  return IsOnHost(node) && graph_.nodes[node].view.bytes() >= kSmallestSharedBytes &&
         !IsFirstWithItsPart(node, tiling_[count() - 1]);
}

}  // namespace linalgd::internal
