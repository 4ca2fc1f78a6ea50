#include "core/cuda/jit/layout.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/backend/staging.h"
#include "core/cuda/jit/tuning.h"
#include "core/graph/arena.h"
#include "core/tensor/rounding.h"

namespace linalg::cuda::jit {
namespace {

using fusion::Access;
using fusion::Node;
using fusion::NodeKind;
using Storage = NodeLayout::Storage;

constexpr int64_t kAlignment = 16;
constexpr int64_t kBankRowBytes = 128;

bool IsContraction(const Node& node) { return node.kind == NodeKind::kReduction || node.kind == NodeKind::kProduct; }

int64_t DistinctCount(const View& core) {
  int64_t count = 1;
  for (size_t axis = 0; axis < core.rank(); ++axis) count *= core.strides[axis] == 0 ? 1 : core.shape[axis];
  return count;
}

// Lays a group out for one number of lanes. It goes from the last node to the first, and so knows of each how often its
// elements are read before it decides whether to store them.
class Planner {
 public:
  Planner(const fusion::Group& group, int lanes, int64_t most_copied_bytes) : is_copy_(group.nodes.size()) {
    layout_.lanes = lanes;
    int64_t block_bytes = 0;
    const auto stages = [&](const Node& node, size_t operand, const View& dense) {
      const bool is_factor = (node.kind == NodeKind::kProduct && operand < 2) || node.kind == NodeKind::kSolver;
      if (!is_factor || dense.count() < 4 || dense.bytes() > most_copied_bytes) return false;
      return !node.operands[operand].is_shared() || (block_bytes += dense.bytes()) <= tuning::kMostBlockBytes;
    };
    layout_.group = lanes == 1 ? group : WithStagedOperands(group, stages, is_copy_);
    layout_.nodes.resize(nodes().size());
    uses_.resize(nodes().size());
    for (const Node& node : nodes()) {
      for (const Access& operand : node.operands) {
        if (operand.node) ++uses_[*operand.node].readers;
      }
    }
  }

  std::optional<KernelLayout> Plan(int64_t most_shared_bytes) && {
    for (size_t i = nodes().size(); i-- > 0;) {
      if (!PlanNode(i)) return std::nullopt;
    }
    const int64_t peak_bytes = AssignMemory();
    const int64_t thread_bytes = total_bytes_ + (lanes() == 1 ? peak_bytes : tile_bytes_);
    if (instructions_ > tuning::kMostInstructions || total_bytes_ > tuning::kMostTotalBytes ||
        thread_bytes > tuning::kMostThreadBytes || layout_.shared_bytes() > most_shared_bytes) {
      return std::nullopt;
    }
    const auto is_scalar = [](const Node& node) { return ElementCount(node.shape) == 1; };
    if (lanes() == 1 && instructions_ < 400 && std::ranges::all_of(nodes(), is_scalar))
      layout_.items_per_thread = instructions_ < 32 ? 8 : 4;
    Estimate(thread_bytes);
    return std::move(layout_);
  }

 private:
  // Of a node's elements, by all its readers.
  struct Use {
    double reads = 0;  // For one item, counting idle lanes.
    double sites = 0;  // In the code.
    int readers = 0;
    size_t last_reader = 0;
    bool is_indexed = false;
    bool is_mapped = false;  // A reader is not a contraction.
  };

  const std::vector<Node>& nodes() const { return layout_.group.nodes; }
  int lanes() const { return layout_.lanes; }

  // A warp's access takes a cycle for each line that it touches.
  double MemoryCost(const Access& access) const {
    if (access.items.empty()) return 2;
    const double apart = std::abs(access.items.back().stride) * SizeOf(access.core.dtype);
    return 2 * std::max(2.0, 1.0 * kWarp / lanes() * std::min(apart / kBankRowBytes, 1.0));
  }

  // Notes that a statement, which is computed at node `when`, reads so many elements of the operand.
  void Read(const Node& reader, const Access& operand, double reads, double sites, size_t when) {
    if (!operand.node) {
      // A thread with an item to itself loads an element once for each node.
      const double loads = lanes() == 1 ? std::min<double>(reads, DistinctCount(operand.core)) : reads;
      return Spend(loads, sites * loads / reads, MemoryCost(operand), 1);
    }
    Use& use = uses_[*operand.node];
    use.reads += reads;
    use.sites += sites;
    use.last_reader = std::max(use.last_reader, when);
    use.is_mapped |= !IsContraction(reader);
    use.is_indexed |= reader.kind == NodeKind::kTake && &operand == reader.operands.data();
  }

  void Spend(double times, double sites, double cost, double instructions) {
    cost_ += times * cost;
    instructions_ += sites * instructions;
  }

  // Of a loop that shares so many elements among the lanes: how many it computes, and how often its body is in the
  // code.
  std::pair<double, double> Loop(int64_t count) const {
    const int64_t rounds = CeilDiv(count, lanes());
    return {rounds * lanes(), lanes() == 1 || rounds < 8 ? rounds : 8 + rounds % 8};
  }

  bool PlanNode(size_t i) {
    const Node& node = nodes()[i];
    NodeLayout& own = layout_.nodes[i];
    Use& use = uses_[i];
    const int64_t count = ElementCount(node.ResultShape());
    const auto [evaluations, sites] = Loop(count);
    use.last_reader = std::max(use.last_reader, i);
    if (node.output && !node.is_total) {
      use.reads += evaluations;
      use.sites += sites;
      Spend(evaluations, sites, lanes() == 1 && IsStaged(node) ? 12 : MemoryCost(*node.output) + 2, 2);
      if (lanes() == 1 && count * SizeOf(node.dtype) > tuning::kLargestStagedBytes) return false;
    }
    const bool must_run =
        node.is_total || node.kind == NodeKind::kTake || (node.kind == NodeKind::kSolver && node.result == 0);
    if (use.reads == 0 && !must_run) return true;
    if (node.is_info) {
      own.storage = Storage::kInline;
      return true;
    }
    own.storage = node.is_total ? Storage::kTotal : StorageOf(i, evaluations);
    if (own.storage != Storage::kInline && lanes() > 1) Spend(use.reads, use.sites, tuning::kSharedLoadCost, 1);
    if (own.storage == Storage::kItem && count * SizeOf(node.dtype) > tuning::kLargestStoredBytes) return false;
    if (own.storage == Storage::kBlock) return true;
    if (IsContraction(node)) return PlanContraction(i);
    if (node.kind == NodeKind::kSolver) return PlanSolver(i);
    if (own.storage == Storage::kInline) {
      PlanMap(node, use.reads, use.sites, use.last_reader);
    } else {
      if (lanes() > 1) Spend(evaluations, sites, 2 * tuning::kSharedLoadCost, 4);
      PlanMap(node, evaluations, sites, i);
    }
    return true;
  }

  Storage StorageOf(size_t i, double evaluations) const {
    const Node& node = nodes()[i];
    const Use& use = uses_[i];
    if (is_copy_[i]) return node.operands[0].is_shared() ? Storage::kBlock : Storage::kItem;
    // Every index must be checked, whether or not its element is read.
    if (IsContraction(node) || node.kind == NodeKind::kSolver || node.kind == NodeKind::kTake || use.is_indexed) {
      return Storage::kItem;
    }
    const int64_t count = ElementCount(node.shape);
    if (use.reads <= evaluations || count * SizeOf(node.dtype) > tuning::kLargestStoredBytes) return Storage::kInline;
    // A large scaled factor of a product costs less to compute again than its memory would.
    const auto is_at_hand = [&](const Access& operand) {
      return !operand.node || uses_[*operand.node].readers > 1 || 4 * DistinctCount(operand.core) <= count;
    };
    const bool is_cheap = lanes() > 1 && !use.is_mapped && count >= 128 && ArithmeticCost(node) <= 4 &&
                          use.reads <= 8 * evaluations && std::ranges::all_of(node.operands, is_at_hand);
    return is_cheap ? Storage::kInline : Storage::kItem;
  }

  void PlanMap(const Node& node, double evaluations, double sites, size_t when) {
    Spend(evaluations, sites, ArithmeticCost(node), ArithmeticCost(node));
    for (const Access& operand : node.operands) {
      // A concat chooses its operand when it is compiled, if a thread has the whole item.
      const bool is_chosen = node.kind == NodeKind::kConcat && node.ends.empty();
      const double share = is_chosen ? 1.0 * operand.core.shape[node.axis] / node.shape[node.axis] : 1;
      if (is_chosen && lanes() > 1) Spend(evaluations, sites, 3, 3);
      Read(node, operand, evaluations * share, lanes() == 1 ? sites * share : sites, when);
    }
  }

  bool PlanSolver(size_t i) {
    const Node& node = nodes()[i];
    const double n = node.operands[0].core.shape[0];
    const double parts = IsComplex(node.operands[0].core.dtype) ? 4 : 1;
    const double sides = IsDeterminant(node) ? 0 : static_cast<double>(CeilDiv(node.shape[1], lanes()));
    const double instructions = parts * (n * n * n / 3 + sides * n * n) + (3 + 2 * sides) * n * n + 15 * n;
    // Every lane factors the matrix. Rows are seldom exchanged, but the code for that is long.
    Spend(lanes(), 1, instructions, instructions + n * n * n);
    Read(node, node.operands[0], lanes() * n * n, n * n, i);
    if (node.operands.size() > 1) Read(node, node.operands[1], lanes() * sides * n, sides * n, i);
    solver_bytes_ = std::max<int64_t>(solver_bytes_, (n + 3) * n * SizeOf(node.dtype));
    tile_bytes_ = std::max(tile_bytes_, solver_bytes_);
    return lanes() == 1 || lanes() * instructions <= tuning::kMostSharedSolverCost;
  }

  bool PlanContraction(size_t i) {
    const Node& node = nodes()[i];
    const ContractionSizes sizes(node);
    NodeLayout& own = layout_.nodes[i];
    const auto rounds = [&](const NodeLayout& tile) {
      return CeilDiv(sizes.batch * CeilDiv(sizes.m, tile.rows) * CeilDiv(sizes.n, tile.columns), lanes() / tile.split);
    };
    const auto bytes = [&](const NodeLayout& tile) {
      return (node.is_total ? rounds(tile) : 1) * tile.rows * tile.columns * StateBytes(node);
    };
    const double term = ArithmeticCost(node);
    const auto finishing = [&](const NodeLayout& tile) {
      const double merging = tuning::kShuffleCost * std::log2(tile.split) * static_cast<double>(StateBytes(node)) / 8;
      return node.is_total || lanes() == 1 ? 0 : 8 + tile.rows * tile.columns * (merging + tuning::kSharedLoadCost);
    };
    const auto cost = [&](const NodeLayout& tile) {
      const double step = tile.rows * tile.columns * term + (tile.rows + tile.columns) * tuning::kSharedLoadCost;
      return rounds(tile) * (CeilDiv(sizes.k, tile.split) * step + finishing(tile));
    };
    if (lanes() == 1) {
      if (ElementCount(node.shape) > tuning::kMostInstructions) return false;
      own.rows = static_cast<int>(sizes.m);
      own.columns = static_cast<int>(sizes.n);
    }
    const int64_t most_bytes = node.is_total ? tuning::kMostTotalBytes : tuning::kMostTileBytes;
    for (NodeLayout tile = own; lanes() > 1 && tile.split <= std::min<int64_t>(lanes(), sizes.k); tile.split *= 2) {
      for (tile.rows = 1; tile.rows <= std::min<int64_t>(sizes.m, 12); ++tile.rows) {
        for (tile.columns = 1; tile.columns <= std::min<int64_t>(sizes.n, 12); ++tile.columns) {
          if (bytes(tile) <= most_bytes && (bytes(own) > most_bytes || cost(tile) < cost(own))) own = tile;
        }
      }
    }
    if (node.is_total) total_bytes_ += bytes(own);
    if (!node.is_total) tile_bytes_ = std::max(tile_bytes_, bytes(own));

    const int64_t steps = CeilDiv(sizes.k, own.split);
    const double all_steps = 1.0 * lanes() * rounds(own) * steps;
    const double rolled_rounds = node.is_total || rounds(own) <= 2 ? rounds(own) : 1;
    const double sites = lanes() == 1 ? all_steps : rolled_rounds * std::min<int64_t>(steps, 8);
    Spend(all_steps, sites, own.rows * own.columns * term, own.rows * own.columns * term);
    Spend(1.0 * lanes() * rounds(own), rolled_rounds, finishing(own), finishing(own));
    Read(node, node.operands[0], all_steps * own.rows, sites * own.rows, i);
    if (node.operands.size() > 1) Read(node, node.operands[1], all_steps * own.columns, sites * own.columns, i);
    if (node.operands.size() > 2) {
      const double results = 1.0 * rounds(own) * own.rows * own.columns;
      Read(node, node.operands[2], lanes() * results, results, i);
    }
    return true;
  }

  // Rows get an odd length, so that lanes which go down a column use different banks of shared memory.
  void SetStrides(size_t i) {
    const Dims shape = nodes()[i].ResultShape();
    NodeLayout& own = layout_.nodes[i];
    own.strides.resize(shape.size());
    own.count = 1;
    for (size_t axis = shape.size(); axis-- > 0;) {
      const bool is_padded = lanes() > 1 && shape[axis] > 1 && own.count >= 4;
      own.strides[axis] = is_padded ? own.count | 1 : own.count;
      own.count = own.strides[axis] * shape[axis];
    }
  }

  // Returns the most bytes of an item that are stored at once.
  int64_t AssignMemory() {
    std::vector<size_t> stored;
    std::vector<LiveBuffer> live;
    for (size_t i = 0; i < nodes().size(); ++i) {
      const Node& node = nodes()[i];
      NodeLayout& own = layout_.nodes[i];
      SetStrides(i);
      const int64_t bytes = RoundUp(own.count * SizeOf(node.dtype), kAlignment);
      if (own.storage == Storage::kBlock) own.offset = std::exchange(layout_.block_bytes, layout_.block_bytes + bytes);
      if (own.storage == Storage::kTotal) {
        own.offset = layout_.warp_scratch_bytes;
        layout_.warp_scratch_bytes += ElementCount(node.ResultShape()) * StateBytes(node);
      }
      if (own.storage == Storage::kItem) {
        stored.push_back(i);
        live.push_back({lanes() == 1 ? own.count * SizeOf(node.dtype) : bytes, {i, uses_[i].last_reader}});
      }
      if (lanes() == 1 && IsStaged(node)) {
        layout_.item_bytes = std::max(layout_.item_bytes, (node.output->items[0].stride | 1) * SizeOf(node.dtype));
      }
    }
    if (lanes() == 1) return PeakBytes(live) + solver_bytes_;
    const BufferLayout packed = PackBuffers(live, kAlignment);
    for (size_t k = 0; k < stored.size(); ++k) layout_.nodes[stored[k]].offset = packed.addresses[k].offset;
    // The items of a warp start in different banks.
    layout_.item_bytes = packed.arena_bytes;
    while (layout_.item_bytes > 0 && layout_.item_bytes % kBankRowBytes != lanes() * int64_t{8} % kBankRowBytes) {
      layout_.item_bytes += kAlignment;
    }
    return packed.arena_bytes;
  }

  void Estimate(int64_t thread_bytes) {
    constexpr int64_t kRegisterFileBytes = 256 << 10;
    constexpr int64_t kBlockWarps = kBlockThreads / kWarp;
    const int64_t register_bytes = std::min<int64_t>(thread_bytes + 192, 1024);
    const int64_t blocks = std::min({int64_t{12}, kRegisterFileBytes / (kBlockThreads * register_bytes),
                                     tuning::kProcessorSharedBytes / (layout_.shared_bytes() + 1024)});
    layout_.resident_warps = std::max<int64_t>(blocks, 1) * kBlockWarps;
    // One thread's independent instructions hide latency as other warps would.
    const double idleness = lanes() == 1 ? 1 : std::max(1.0, tuning::kBusyWarps / layout_.resident_warps);
    const double spilling = std::max(1.0, std::pow(1.0 * thread_bytes / tuning::kThreadBytes, 2));
    layout_.item_seconds = (cost_ + 20 * lanes()) * idleness * spilling / tuning::kInstructionsPerSecond;
  }

  KernelLayout layout_;
  std::vector<bool> is_copy_;
  std::vector<Use> uses_;
  double cost_ = 0;          // Of one item, over all its lanes.
  double instructions_ = 0;  // In the code.
  // Of one thread's registers.
  int64_t total_bytes_ = 0;
  int64_t tile_bytes_ = 0;
  int64_t solver_bytes_ = 0;
};

}  // namespace

bool IsStaged(const Node& node) { return node.output && !node.is_total && node.output->items[0].stride > 1; }

std::optional<KernelLayout> ChooseLayout(const fusion::Group& group, int64_t most_shared_bytes) {
  std::optional<KernelLayout> best;
  const auto consider = [&](int lanes, int64_t most_copied_bytes) {
    std::optional<KernelLayout> layout = Planner(group, lanes, most_copied_bytes).Plan(most_shared_bytes);
    if (layout && (!best || layout->item_seconds < best->item_seconds)) best = std::move(layout);
  };
  int64_t largest = 1;
  for (const Node& node : group.nodes) largest = std::max(largest, ElementCount(node.shape));
  for (const int lanes : tuning::kLanes) {
    if (lanes <= 2 * largest) consider(lanes, tuning::kLargestStoredBytes);
  }
  // Large operands may be better left in memory, if their copies leave room for few warps.
  if (!best || (best->lanes > 1 && best->resident_warps < tuning::kBusyWarps / 2))
    consider(kWarp, tuning::kLargestStoredBytes / 4);
  return best;
}

bool Pays(const KernelLayout& layout) {
  const fusion::Group& group = layout.group;
  const double warps = std::ceil(1.0 * group.items * layout.lanes / kWarp);
  // Few warps leave processors idle, and each then takes its item's whole latency.
  const double idleness = std::max(1.0, tuning::kProcessors * 8 / warps);
  const double totals = std::min(warps, tuning::kProcessors * layout.resident_warps) * layout.warp_scratch_bytes;
  const double fused = std::max(group.items * layout.item_seconds * idleness, group.bytes / tuning::kBytesPerSecond) +
                       4 * totals / tuning::kBytesPerSecond + tuning::kLaunchSeconds;
  double unfused = group.unfused_bytes / tuning::kBytesPerSecond + group.steps * tuning::kLaunchSeconds;
  for (const Node& node : group.nodes) {
    unfused +=
        group.items * PaddedFlops(node) / tuning::kBlasFlopsPerSecond + ExtraLaunches(node) * tuning::kLaunchSeconds;
  }
  // The estimates are rough, and a compile must be worth its time.
  return tuning::kLeastGain * fused < unfused;
}

}  // namespace linalg::cuda::jit
