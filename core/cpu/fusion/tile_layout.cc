#include "core/cpu/fusion/tile_layout.h"

#include <algorithm>

#include "core/backend/staging.h"
#include "core/cpu/matrix.h"
#include "core/cpu/tuning.h"
#include "core/graph/arena.h"

namespace linalg::cpu {
namespace {

using fusion::Access;
using fusion::Node;
using fusion::NodeKind;

constexpr int64_t kLargestSolverOrder = 32;
// Larger items fill vectors by themselves.
constexpr int64_t kMostProductTerms = 1 << 15;

// Of a node with the group's own number of items.
bool FitsTiles(const Node& node) {
  const auto is_shared = [](const Access& operand) { return operand.is_shared(); };
  if (node.kind == NodeKind::kTake) return node.operands[0].items.size() <= 1;
  if (node.kind != NodeKind::kProduct) return node.ends.empty();
  const auto is_long = [](int64_t size) { return size > 1; };
  if (node.is_total)
    return node.shape.back() == 1 && std::count_if(node.shape.begin(), node.shape.end() - 3, is_long) <= 1;
  return !std::all_of(node.operands.begin(), node.operands.begin() + 2, is_shared);
}

}  // namespace

std::string_view MergerOf(const Node& node) {
  constexpr std::array kExtremes = {"all", "any", "max", "min"};
  constexpr std::array kSums = {"gemm", "gemv", "mean", "sum", "vecdot"};
  if (std::ranges::count(kExtremes, node.operation) > 0) return node.operation;
  return std::ranges::count(kSums, node.operation) > 0 && node.dtype == DType::kFloat64 ? "sum" : "";
}

bool IsWrittenInPlace(const Node& node) { return node.output && !node.is_total && node.output->core.count() == 1; }

bool IsTileable(const Node& node) {
  if (node.is_total && MergerOf(node).empty()) return false;
  if (node.kind == NodeKind::kProduct) {
    const DType dtype = node.operands[0].core.dtype;
    return (dtype == DType::kFloat32 || dtype == DType::kFloat64) && ElementCount(node.shape) <= kMostProductTerms &&
           (!node.is_total || (node.operands.size() == 2 && node.attributes.At<double>("alpha") == 1));
  }
  if (node.kind != NodeKind::kSolver) return node.ends.empty();
  constexpr std::array kSolvers = {"solve", "inverse", "det", "slogdet", "cholesky", "positive_solve", "eigh", "svd"};
  return std::ranges::count(kSolvers, node.operation) > 0 &&
         std::ranges::max(node.operands[0].core.shape) <= kLargestSolverOrder &&
         (node.operation != "eigh" || node.operands.size() == 1);
}

std::optional<TileLayout> TileLayout::Of(const fusion::Group& group) {
  if (!std::ranges::all_of(group.nodes, FitsTiles)) return std::nullopt;
  TileLayout layout;
  const auto is_loaded = [](const Node& node, size_t i, const View& /*dense*/) {
    const Access& operand = node.operands[i];
    const bool is_interleaved = operand.items.empty() || (operand.items.size() == 1 && operand.items[0].stride == 1);
    return !is_interleaved && (node.kind != NodeKind::kTake || i > 0);
  };
  layout.group = WithStagedOperands(group, is_loaded, layout.is_load);
  const std::vector<Node>& nodes = layout.group.nodes;
  std::vector<LiveBuffer> live;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const int64_t count = ElementCount(nodes[i].ResultShape());
    const bool is_elsewhere = nodes[i].is_total || IsWrittenInPlace(nodes[i]);
    // A solver writes all its results at once.
    live.push_back({is_elsewhere ? 0 : count * SizeOf(nodes[i].dtype), {i - nodes[i].result, i}});
    for (const Access& operand : nodes[i].operands) {
      if (operand.node) live[*operand.node].lifetime.last = i;
    }
    if (layout.is_load[i] || (nodes[i].output && !is_elsewhere)) layout.transposed_elements += count;
  }
  // A tile has a multiple of 16 items' room, so this starts each value on a cache line.
  const BufferLayout packed = PackBuffers(live, kCacheLineBytes / 16);
  layout.item_bytes = RoundUp(packed.arena_bytes, kCacheLineBytes / 16);
  for (size_t i = 0; i < nodes.size(); ++i) {
    layout.offsets.push_back(nodes[i].is_total ? layout.partial_bytes : packed.addresses[i].offset);
    if (nodes[i].is_total)
      layout.partial_bytes += RoundUp(View::Dense(nodes[i].dtype, nodes[i].ResultShape()).bytes(), 8);
  }
  return layout;
}

}  // namespace linalg::cpu
