#include "core/engine/fusion/step_loops.h"

#include <algorithm>

#include "core/ops/array/indexing.h"
#include "core/ops/products/product.h"

namespace linalg {
namespace {

using fusion::Access;
using fusion::NodeKind;

constexpr int64_t kLongLoop = 256;
constexpr int64_t kMostLeadingElements = 32;  // Of the core's loops that come before the items.
constexpr int64_t kMostTotals = 2048;         // The results of a step that reduces the items.
constexpr int64_t kLargestCore = 1 << 17;

int64_t CountOf(const Dims& shape, size_t begin, size_t end) {
  return ElementCount(std::span(shape).subspan(begin, end - begin));
}

View WithLoop(View view, size_t position, int64_t size) {
  view.shape.insert(view.shape.begin() + static_cast<ptrdiff_t>(position), size);
  view.strides.insert(view.strides.begin() + static_cast<ptrdiff_t>(position), 0);
  return view;
}

// Turns a view of a buffer whose axes are (outer, items, inner) into one of a single item's (outer, inner). False if it
// reaches into another item.
bool Localize(View& core, int64_t items, int64_t inner) {
  const int64_t slab = items * inner;
  int64_t lowest = core.offset % slab;
  int64_t highest = lowest;
  core.offset = core.offset / slab * inner + lowest;
  for (size_t axis = 0; axis < core.rank(); ++axis) {
    int64_t& stride = core.strides[axis];
    if (stride % slab == 0) {
      stride /= items;
    } else {
      (stride < 0 ? lowest : highest) += stride * (core.shape[axis] - 1);
    }
  }
  return lowest >= 0 && highest < inner;
}

}  // namespace

std::optional<StepLoops> StepLoops::Of(const PlannedStep& step) {
  const auto is_plain = [](const Value& result) {
    return result.view.count() > 0 && result.view.IsDense(Layout::kRowMajor) && result.view.rank() + 3 < kMaxRank;
  };
  if (!std::ranges::all_of(step.results, is_plain) || !step.binding.patterns.empty() || step.binding.index_rule) {
    return std::nullopt;
  }
  StepLoops loops;
  loops.step_ = &step;
  for (const std::optional<BoundOperand>& operand : step.binding.operands) {
    if (!operand) break;
    if (!CheckShape(operand->view.shape).ok() || operand->view.count() == 0) return std::nullopt;
    loops.operands_.push_back(operand->view);
  }
  const auto present = std::ranges::count_if(step.binding.operands, &std::optional<BoundOperand>::has_value);
  if (present != std::ssize(loops.operands_) || !loops.Describe() || loops.shape_.empty() ||
      !CheckShape(loops.shape_).ok()) {
    return std::nullopt;
  }
  loops.ChooseItems();
  return loops;
}

bool StepLoops::Describe() {
  const Operation& operation = *step_->operation;
  const Binding& binding = step_->binding;
  const std::string_view name = operation.name;
  shape_ = operands_[0].shape;
  if (operation.kind == Kind::kElementwise) {
    kind_ = name == "cast" || name == "astype" || name == "copy" ? NodeKind::kCast : NodeKind::kFunction;
    return name != "add" || operands_.size() == 2;
  }
  if (operation.kind == Kind::kReduction) {
    kind_ = NodeKind::kReduction;
    reduced_ = ReducedAxes(binding.attributes, static_cast<int>(shape_.size()));
    return true;
  }
  if (name == "take" || name == "concat") {
    kind_ = name == "take" ? NodeKind::kTake : NodeKind::kConcat;
    shape_ = step_->results[0].view.shape;
    axis_ = AxisOf(binding.attributes, static_cast<int>(shape_.size()));
    return true;
  }
  if (name == "gemm" || name == "gemv") {
    DescribeProduct();
    const auto [alpha, beta] = ProductScalars::From(binding.attributes);
    // A node reads every operand of its step.
    return alpha != 0.0 && (beta != 0.0 || operands_.size() == 2) && alpha.imag() == 0 && beta.imag() == 0;
  }
  kind_ = NodeKind::kSolver;
  shape_ = binding.batch;
  // A matrix that several items share is factored once by the step's own kernel.
  for (size_t axis = 0; operation.kind == Kind::kBatched && axis < shape_.size(); ++axis) {
    if (shape_[axis] > 1 && operands_[0].strides[axis] == 0) return false;
  }
  return operation.kind == Kind::kBatched;
}

void StepLoops::DescribeProduct() {
  const Binding& binding = step_->binding;
  const size_t m = binding.batch.size();
  kind_ = NodeKind::kProduct;
  operands_[0] = WithLoop(operands_[0], m + 1, binding.size('n'));
  operands_[1] = WithLoop(operands_[1].Transposed(), m, binding.size('m'));
  if (operands_.size() > 2) operands_[2] = WithLoop(operands_[2], m + 2, binding.size('k'));
  shape_ = operands_[0].shape;
  reduced_ = uint32_t{1} << (m + 2);
}

void StepLoops::ChooseItems() {
  const size_t rank = shape_.size();
  const auto is_reduced = [&](size_t loop) { return (reduced_ >> loop & 1) != 0; };
  const int64_t results = step_->results[0].view.count();
  // A few leading rows, such as the components of a mixture, belong to the core.
  for (size_t loop = 1; !is_solver() && loop < rank; ++loop) {
    const int64_t before = CountOf(shape_, 0, loop);
    const bool is_long = shape_[loop] >= kLongLoop && shape_[loop] > shape_[first_];
    const bool is_few = kind_ == NodeKind::kProduct && is_reduced(loop)
                            ? before <= kMostTotals && 8 * before <= shape_[loop]
                            : before <= kMostLeadingElements && 32 * before <= shape_[loop];
    if (before == 1 || (is_long && is_few)) first_ = loop;
  }
  while (is_total() && results > kMostTotals && first_ + 1 < rank) ++first_;
  most_items_ = shape_[first_];
  for (size_t loop = first_ + 1; loop < rank && is_reduced(loop) == is_total(); ++loop) {
    // An item keeps the rows and columns that share a product's factors, and the few parts of a stack.
    const bool is_kept = kind_ == NodeKind::kProduct ? loop + 3 >= rank : kind_ == NodeKind::kConcat && loop == axis_;
    if (is_kept && (shape_[loop] < kLongLoop || (kind_ == NodeKind::kProduct && loop + 3 > rank))) break;
    most_items_ *= shape_[loop];
  }
}

bool StepLoops::Expands() const {
  if (kind_ != NodeKind::kFunction || step_->binding.item_flops > 4) return false;
  int64_t distinct = 0;
  for (const View& operand : operands_) {
    int64_t count = 1;
    for (size_t loop = 0; loop < shape_.size(); ++loop) count *= operand.strides[loop] == 0 ? 1 : shape_[loop];
    distinct += count;
  }
  return 3 * distinct < ElementCount(shape_);
}

Dims StepLoops::WholeCuts() const {
  Dims cuts;
  for (size_t end = shape_.size(); end > first_; --end) {
    const int64_t items = CountOf(shape_, first_, end);
    if (items <= most_items_ && shape_[end - 1] > 1) cuts.push_back(items);
  }
  return cuts;
}

std::optional<Dims> StepLoops::Split(int64_t items) const {
  if (most_items_ % items != 0 || (is_solver() && items != most_items_)) return std::nullopt;
  if (ElementCount(shape_) / items > kLargestCore) return std::nullopt;
  Dims split(shape_.size(), 1);
  for (size_t loop = first_; items > 1; items /= split[loop++]) {
    split[loop] = std::min(shape_[loop], items);
    if (std::max(shape_[loop], items) % split[loop] != 0) return std::nullopt;
  }
  const bool splits_parts = kind_ == NodeKind::kConcat && split[axis_] != 1 && split[axis_] != shape_[axis_];
  return splits_parts ? std::nullopt : std::optional(split);
}

int64_t StepLoops::ItemStride(size_t result, int64_t items) const {
  int64_t stride = step_->results[result].view.count() / items;
  for (size_t loop = 0; loop < first_; ++loop) stride /= (reduced_ >> loop & 1) != 0 ? 1 : shape_[loop];
  return stride;
}

Access StepLoops::CutView(const View& view, const Dims& split) const {
  Access access{.core = view};
  for (size_t loop = 0; loop < split.size(); ++loop) {
    if (split[loop] == 1) continue;
    access.core.shape[loop] = shape_[loop] / split[loop];
    const fusion::ItemAxis axis{split[loop], view.strides[loop] * access.core.shape[loop]};
    if (!access.items.empty() && access.items.back().stride == axis.size * axis.stride) {
      access.items.back() = {access.items.back().size * axis.size, axis.stride};
    } else {
      access.items.push_back(axis);
    }
  }
  if (access.items.size() == 1 && access.items[0].stride == 0) access.items.clear();
  View& core = access.core;
  if (is_solver()) {
    core.shape.erase(core.shape.begin(), core.shape.end() - 2);
    core.strides.erase(core.strides.begin(), core.strides.end() - 2);
  }
  for (size_t axis = 0; axis < core.rank(); ++axis) core.strides[axis] *= core.shape[axis] > 1 ? 1 : 0;
  return access;
}

std::optional<Access> StepLoops::CutOperand(size_t operand, const Dims& split, int64_t items, FindProducer find) const {
  const size_t buffer = step_->operand_buffers[operand];
  const Producer producer = find(buffer);
  const bool is_table = kind_ == NodeKind::kTake && operand == 0;
  View view = operands_[operand];
  if ((is_table || kind_ == NodeKind::kConcat) && split[axis_] > 1) {
    if (producer.loops != nullptr) return std::nullopt;
    if (is_table) view.strides[axis_] = 0;
    for (size_t i = 0; i < operand; ++i) view.offset -= operands_[i].shape[axis_] * view.strides[axis_];
  }
  Access access = CutView(view, split);
  access.conjugate = step_->binding.operands[operand]->conjugate;
  if (producer.loops == nullptr) {
    access.buffer = buffer;
    return access;
  }
  if (producer.loops->is_total()) return std::nullopt;
  const int64_t inner = producer.loops->ItemStride(producer.result, items);
  if (access.items.size() != 1 || access.items[0].stride != inner || !Localize(access.core, items, inner)) {
    return std::nullopt;
  }
  access.items.clear();
  access.node = producer.node;
  return access;
}

bool StepLoops::CanCut(int64_t items, FindProducer find) const {
  const std::optional<Dims> split = Split(items);
  for (size_t i = 0; split && i < operands_.size(); ++i) {
    if (find(step_->operand_buffers[i]).loops != nullptr && !CutOperand(i, *split, items, find)) return false;
  }
  return split.has_value();
}

std::vector<fusion::Node> StepLoops::Cut(int64_t items, FindProducer find) const {
  const Dims split = Split(items).value();
  fusion::Node node{.kind = kind_,
                    .operation = step_->operation->name == "add" ? "plus" : step_->operation->name,
                    .attributes = step_->binding.attributes,
                    .shape = shape_,
                    .reduced = reduced_,
                    .is_total = is_total(),
                    .axis = axis_,
                    .checks_triangle = step_->binding.triangle_check.has_value()};
  for (size_t i = 0; i < operands_.size(); ++i) node.operands.push_back(CutOperand(i, split, items, find).value());
  // The result as the loops index it.
  View whole = View::Dense(node.dtype, node.ResultShape());
  for (size_t loop = 0; loop < shape_.size(); ++loop) {
    whole.strides[loop] *= node.IsReduced(loop) ? 0 : 1;
    node.shape[loop] /= split[loop];
  }
  if (kind_ == NodeKind::kTake) {
    View& table = node.operands[0].core;
    node.indexed = {operands_[0].shape[axis_], (node.operands[0].node ? table : operands_[0]).strides[axis_]};
    table.shape[axis_] = node.shape[axis_];
    table.strides[axis_] = 0;
  } else if (kind_ == NodeKind::kConcat && split[axis_] > 1) {
    for (const View& part : operands_)
      node.ends.push_back(part.shape[axis_] + (node.ends.empty() ? 0 : node.ends.back()));
    node.items_per_position = CountOf(split, axis_ + 1, split.size());
  }

  std::vector<fusion::Node> nodes(step_->results.size(), node);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Value& result = step_->results[i];
    fusion::Node& part = nodes[i];
    whole.dtype = part.dtype = result.view.dtype;
    Access& output = part.output.emplace(
        CutView(is_solver() ? AsMatrices(result.view, step_->binding.results[i].core_rank) : whole, split));
    output.buffer = result.buffer_index;
    if (is_solver()) part.shape = output.core.shape;
    output.core.shape = part.ResultShape();
    part.result = i;
    part.is_info = step_->operation->signature.results[i].name == "info";
  }
  return nodes;
}

}  // namespace linalg
