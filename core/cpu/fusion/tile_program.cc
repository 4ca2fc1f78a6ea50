#include "core/cpu/fusion/tile_program.h"

#include <algorithm>
#include <map>

#include "core/algorithms/array/indices.h"
#include "core/backend/staging.h"
#include "core/cpu/fusion/tile_arithmetic.h"
#include "core/cpu/fusion/tile_product.h"
#include "core/cpu/fusion/tile_transfer.h"
#include "core/cpu/matrix.h"
#include "core/graph/arena.h"
#include "core/ops/registry.h"
#include "core/ops/solvers/triangles.h"
#include "core/tensor/aligned_scratch.h"

namespace linalg::cpu {
namespace {

using fusion::Access;
using fusion::Node;
using fusion::NodeKind;
using Home = TileArray::Home;

constexpr int64_t kLargestSolverOrder = 32;
// Larger items fill vectors by themselves.
constexpr int64_t kMostProductTerms = 1 << 15;

// The reduction that merges a total's partials; or empty. Partial sums of a narrow type would lose range and digits.
std::string_view MergerOf(const Node& node) {
  constexpr std::array kExtremes = {"all", "any", "max", "min"};
  constexpr std::array kSums = {"gemm", "gemv", "mean", "sum", "vecdot"};
  if (std::ranges::count(kExtremes, node.operation) > 0) return node.operation;
  return std::ranges::count(kSums, node.operation) > 0 && node.dtype == DType::kFloat64 ? "sum" : "";
}

Attributes BoundTo(std::string_view operation, const Attributes& attributes) {
  return attributes.Bound(OperationNamed(operation).attributes).value();
}

// A call of a kernel that takes arrays.
struct ArrayStep {
  template <class Use>
  auto WithCall(const Tile* tile, const Use& use) const {
    absl::InlinedVector<StridedArray, 6> strided;
    for (const TileArray& array : arrays) {
      strided.push_back(
          {tile != nullptr ? array.In(*tile) : nullptr, array.view.dtype, array.view.shape, array.view.strides});
    }
    KernelCall call{.attributes = &attributes, .arrays = strided, .operation = operation};
    if (tile != nullptr) std::tie(call.scratch, call.index_guard) = std::pair(tile->scratch, tile->guard);
    return use(call);
  }

  absl::Status operator()(const Tile& tile) const {
    return WithCall(&tile, [&](const KernelCall& call) { return kernel->run(*tile.stream, call); });
  }
  int64_t ScratchBytes() const { return WithCall(nullptr, kernel->scratch_bytes); }

  const Kernel* kernel;
  std::string_view operation;
  Attributes attributes;
  std::vector<TileArray> arrays;
};

// A call of a kernel that takes a batch of matrices. If the batch is the tile's items, the kernel writes its results
// one item after another to the scratch, and they are interleaved from there.
struct MatrixStep {
  absl::Status operator()(const Tile& tile) const {
    AlignedScratch<kCacheLineBytes> scratch(tile.scratch);
    const Batches batches = BatchesIn(&tile, scratch);
    const KernelCall call = CallFor(batches, scratch.Take<std::byte>(0));
    if (inspector != nullptr) LINALG_RETURN_IF_ERROR(CheckTriangle(tile, call));
    LINALG_RETURN_IF_ERROR(kernel->run(*tile.stream, call));
    for (size_t i = 0; i < results.size(); ++i) {
      const MatrixBatch& result = call.results[i];
      CopyTransposed(result.dtype, result.item<std::byte>(0), result.item_stride, results[i].In(tile), count, count,
                     result.item_stride);
    }
    return absl::OkStatus();
  }

  int64_t ScratchBytes() const {
    AlignedScratch<kCacheLineBytes> scratch(nullptr);
    const Batches batches = BatchesIn(nullptr, scratch);
    return scratch.used_bytes() + kernel->scratch_bytes(CallFor(batches, nullptr));
  }

  using Batches = absl::InlinedVector<MatrixBatch, 6>;

  Batches BatchesIn(const Tile* tile, AlignedScratch<kCacheLineBytes>& scratch) const {
    Batches batches = shapes;
    for (size_t i = 0; tile != nullptr && i < arrays.size(); ++i) {
      if (batches[i].present) batches[i].data = arrays[i].In(*tile);
    }
    for (size_t i = arrays.size(); i < batches.size(); ++i) {
      batches[i].data = scratch.Take<std::byte>(count * batches[i].item_stride * SizeOf(batches[i].dtype));
    }
    return batches;
  }

  KernelCall CallFor(const Batches& batches, std::byte* scratch) const {
    return {.count = count,
            .operands = std::span(batches).first(operand_count),
            .results = std::span(batches).subspan(operand_count),
            .attributes = &attributes,
            .scratch = scratch};
  }

  absl::Status CheckTriangle(const Tile& tile, const KernelCall& call) const {
    const MatrixBatch a =
        StoredTriangle(attributes) == Triangle::kLower ? call.operands[0] : call.operands[0].Transposed();
    const Attributes hermitian = Attributes().Set("hermitian", true);
    const MatrixBatch& faults = call.results.back();
    LINALG_RETURN_IF_ERROR(inspector->run(
        *tile.stream, {.count = count, .operands = {&a, 1}, .results = {&faults, 1}, .attributes = &hermitian}));
    if (std::any_of(faults.item<int32_t>(0), faults.item<int32_t>(count), std::identity()))
      arrays::Report(tile.guard, 0, 0);
    return absl::OkStatus();
  }

  const Kernel* kernel = nullptr;
  const Kernel* inspector = nullptr;  // Of triangles.
  Attributes attributes;
  int64_t count = 0;
  size_t operand_count = 0;
  Batches shapes;                  // The operands and then the results, without their data.
  std::vector<TileArray> arrays;   // Of the first of those.
  std::vector<TileArray> results;  // Where the others go.
};

bool IsWrittenInPlace(const Node& node) { return node.output && !node.is_total && node.output->core.count() == 1; }

class ProgramBuilder {
 public:
  ProgramBuilder(const TileLayout& layout, const KernelTable& kernels, int64_t items, TileProgram& program)
      : layout_(layout), nodes_(layout.group.nodes), kernels_(kernels), items_(items), program_(program) {}

  void AddNode(size_t i) {
    const Node& node = nodes_[i];
    if (layout_.is_load[i]) {
      program_.steps.push_back(LoadStep(node.operands[0], ResultOf(i)));
    } else if (node.kind == NodeKind::kSolver) {
      if (node.result == 0) AddSolver(i);
    } else if (node.kind != NodeKind::kProduct) {
      AddArrayStep(i);
    } else if (node.is_total) {
      AddTotalProduct(i);
    } else {
      program_.steps.push_back(ProductStep(OperandsOf(node), ResultOf(i), node.attributes.At<double>("alpha"),
                                           node.attributes.At<double>("beta")));
    }
    if (node.output && !node.is_total && !IsWrittenInPlace(node)) {
      program_.steps.push_back(StoreStep(ResultOf(i), *node.output, layout_.group.items));
    }
  }

 private:
  TileArray ResultOf(size_t i) const {
    const Node& node = nodes_[i];
    Dims shape = node.ResultShape();
    shape.push_back(node.is_total ? 1 : items_);
    const View view = View::Dense(node.dtype, shape);
    if (node.is_total) return {Home::kPartials, layout_.offsets[i], view};
    if (IsWrittenInPlace(node)) return {Home::kBuffer, static_cast<int64_t>(node.output->buffer), view};
    return {Home::kMemory, layout_.offsets[i] * RoundUp(items_, 16), view};
  }

  std::vector<TileArray> OperandsOf(const Node& node) const {
    std::vector<TileArray> arrays;
    for (const Access& operand : node.operands) {
      TileArray& array = arrays.emplace_back(
          operand.node ? ResultOf(*operand.node) : TileArray{Home::kBuffer, static_cast<int64_t>(operand.buffer)});
      View& view = array.view = operand.core;
      if (operand.node) {
        view.offset *= items_;
        for (int64_t& stride : view.strides) stride *= items_;
      }
      view.shape.push_back(items_);
      array.item_stride = operand.node ? 1 : operand.items.empty() ? 0 : operand.items[0].stride;
      view.strides.push_back(array.item_stride);
    }
    return arrays;
  }

  template <class Step>
  void Add(Step step) {
    program_.scratch_bytes = std::max(program_.scratch_bytes, step.ScratchBytes());
    program_.steps.emplace_back(std::move(step));
  }

  void AddArrayStep(size_t i) {
    const Node& node = nodes_[i];
    std::string_view operation = node.kind == NodeKind::kCast ? "cast" : node.operation;
    std::vector<TileArray> arrays = OperandsOf(node);
    if (TileStep step = ArithmeticStep(operation, arrays, ResultOf(i)))
      return program_.steps.push_back(std::move(step));
    const DType dtype = arrays[operation == "where" ? 1 : 0].view.dtype;
    Attributes attributes;
    if (node.kind == NodeKind::kCast) attributes.Set("dtype", node.dtype);
    if (node.kind == NodeKind::kConcat || node.kind == NodeKind::kTake) attributes.Set("axis", node.axis);
    if (node.kind == NodeKind::kTake) {
      arrays[0].view.shape[node.axis] = node.indexed.size;
      arrays[0].view.strides[node.axis] = node.indexed.stride * (node.operands[0].node ? items_ : 1);
      if (!node.operands[0].node && node.operands[0].core.strides.back() == 1) return AddRowTake(i, std::move(arrays));
    }
    if (node.kind == NodeKind::kReduction) {
      std::vector<int64_t> axes;
      for (size_t loop = 0; loop <= node.shape.size(); ++loop) {
        if (loop < node.shape.size() ? node.IsReduced(loop) : node.is_total) axes.push_back(static_cast<int64_t>(loop));
      }
      if (node.is_total && operation == "mean") operation = "sum";
      attributes = operation == node.operation ? node.attributes : Attributes();
      attributes.Set("axes", axes).Set("keepdims", true);
    }
    arrays.push_back(ResultOf(i));
    Add(ArrayStep{&kernels_.at({operation, dtype}), operation, BoundTo(operation, attributes), std::move(arrays)});
  }

  // Whole rows of a table go to the scratch, one item after another, and are interleaved from there.
  void AddRowTake(size_t i, std::vector<TileArray> arrays) {
    const TileArray result = ResultOf(i);
    arrays.push_back({Home::kScratch, 0, result.view});
    for (TileArray& array : arrays) {
      for (Dims* dims : {&array.view.shape, &array.view.strides})
        std::rotate(dims->begin(), dims->end() - 1, dims->end());
    }
    const View rows = arrays[2].view = View::Dense(result.view.dtype, arrays[2].view.shape);
    program_.scratch_bytes = std::max(program_.scratch_bytes, rows.bytes());
    Add(ArrayStep{&kernels_.at({"take", rows.dtype}), "take",
                  BoundTo("take", Attributes().Set("axis", nodes_[i].axis + 1)), std::move(arrays)});
    program_.steps.emplace_back([result, items = items_, count = rows.strides[0]](const Tile& tile) {
      CopyTransposed(result.view.dtype, tile.scratch, count, result.In(tile), items, items, count);
      return absl::OkStatus();
    });
  }

  // The tile's items are its k, and its other loops are one batch.
  void AddTotalProduct(size_t i) {
    const Node& node = nodes_[i];
    const size_t m = node.shape.size() - 3;
    MatrixStep step{.kernel = &kernels_.at({"gemm", node.dtype}),
                    .attributes = BoundTo("gemm", {}),
                    .operand_count = 3,
                    .arrays = OperandsOf(node)};
    const size_t batch = std::ranges::max_element(node.shape.begin(), node.shape.begin() + m) - node.shape.begin();
    step.count = m == 0 ? 1 : node.shape[batch];
    const Dims& a = step.arrays[0].view.strides;
    const Dims& b = step.arrays[1].view.strides;
    const int64_t rows = node.shape[m];
    const int64_t columns = node.shape[m + 1];
    step.shapes = {{.dtype = node.dtype,
                    .rows = rows,
                    .cols = items_,
                    .item_stride = a[batch],
                    .row_stride = a[m],
                    .col_stride = a.back()},
                   {.dtype = node.dtype,
                    .rows = items_,
                    .cols = columns,
                    .item_stride = b[batch],
                    .row_stride = b.back(),
                    .col_stride = b[m + 1]},
                   {.present = false},
                   {.dtype = node.dtype,
                    .rows = rows,
                    .cols = columns,
                    .item_stride = rows * columns,
                    .row_stride = columns,
                    .col_stride = 1}};
    step.arrays.resize(4, ResultOf(i));
    Add(std::move(step));
  }

  void AddSolver(size_t first) {
    const Node& node = nodes_[first];
    const DType dtype = node.operands[0].core.dtype;
    const Signature& signature = OperationNamed(node.operation).signature;
    MatrixStep step{.kernel = &kernels_.at({node.operation, dtype}),
                    .inspector = node.checks_triangle ? &kernels_.at({"inspect_triangles", dtype}) : nullptr,
                    .attributes = node.attributes,
                    .count = items_,
                    .operand_count = signature.operands.size(),
                    .arrays = OperandsOf(node)};
    for (size_t i = 0; i < step.arrays.size(); ++i) {
      const View& view = step.arrays[i].view;
      step.shapes.push_back({.dtype = view.dtype,
                             .rows = view.shape[0],
                             .cols = view.shape[1],
                             .item_stride = view.strides[2],
                             .row_stride = view.strides[0],
                             .col_stride = view.strides[1],
                             .conjugate = node.operands[i].conjugate});
    }
    step.shapes.resize(step.operand_count, {.present = false});
    step.arrays.resize(step.operand_count);
    for (size_t i = first; i < first + signature.results.size(); ++i) {
      const Dims& shape = nodes_[i].shape;
      step.shapes.push_back({.dtype = nodes_[i].dtype,
                             .rows = shape[0],
                             .cols = shape[1],
                             .item_stride = shape[0] * shape[1],
                             .row_stride = shape[1],
                             .col_stride = 1});
      step.results.push_back(ResultOf(i));
    }
    Add(std::move(step));
  }

  const TileLayout& layout_;
  const std::vector<Node>& nodes_;
  const KernelTable& kernels_;
  int64_t items_;
  TileProgram& program_;
};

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

TileProgram::TileProgram(const TileLayout& layout, const KernelTable& kernels, int64_t items) {
  ProgramBuilder builder(layout, kernels, items, *this);
  for (size_t i = 0; i < layout.group.nodes.size(); ++i) builder.AddNode(i);
}

absl::Status FinishTotals(const TileLayout& layout, const KernelTable& kernels, int64_t tiles, const Tile& tile) {
  for (size_t i = 0; i < layout.group.nodes.size(); ++i) {
    const Node& node = layout.group.nodes[i];
    if (!node.is_total) continue;
    const std::string_view merger = MergerOf(node);
    const int64_t count = node.output->core.count();
    const TileArray partials{Home::kPartials,
                             layout.offsets[i],
                             {node.dtype, {tiles, count}, {layout.partial_bytes / SizeOf(node.dtype), 1}}};
    const TileArray output{Home::kBuffer, static_cast<int64_t>(node.output->buffer), View::Dense(node.dtype, {count})};
    const ArrayStep merge{&kernels.at({merger, node.dtype}),
                          merger,
                          BoundTo(merger, Attributes().Set("axes", std::vector<int64_t>{0})),
                          {partials, output}};
    std::vector<std::byte> scratch(merge.ScratchBytes());
    Tile with_scratch = tile;
    with_scratch.scratch = scratch.data();
    LINALG_RETURN_IF_ERROR(merge(with_scratch));
    if (node.operation != "mean") continue;
    const double divisor = 1.0 * layout.group.items * ElementCount(node.shape) / count;
    for (double& sum : std::span(reinterpret_cast<double*>(output.In(tile)), count)) sum /= divisor;
  }
  return absl::OkStatus();
}

}  // namespace linalg::cpu
