#include "core/cpu/fusion/tile_program.h"

#include <algorithm>

#include "core/cpu/fusion/kernel_steps.h"
#include "core/cpu/fusion/tile_arithmetic.h"
#include "core/cpu/fusion/tile_product.h"
#include "core/cpu/fusion/tile_transfer.h"
#include "core/ops/registry.h"

namespace linalg::cpu {
namespace {

using fusion::Access;
using fusion::Node;
using fusion::NodeKind;
using Home = TileArray::Home;

Attributes BoundTo(std::string_view operation, const Attributes& attributes) {
  return attributes.Bound(OperationNamed(operation).attributes).value();
}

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

}  // namespace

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
