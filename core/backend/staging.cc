#include "core/backend/staging.h"

#include <algorithm>

namespace linalg::fusion {
namespace {

// The axes that move through memory, in its order.
std::vector<size_t> MovingAxes(const View& core) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < core.rank(); ++axis) {
    if (core.strides[axis] != 0) axes.push_back(axis);
  }
  std::ranges::stable_sort(axes, std::greater(), [&](size_t axis) { return std::abs(core.strides[axis]); });
  return axes;
}

Node CopyOf(const Access& operand, std::span<const size_t> axes) {
  Node copy{.operation = "copy", .dtype = operand.core.dtype, .operands = {operand}};
  View& core = copy.operands[0].core;
  core.strides.clear();
  for (const size_t axis : axes) {
    copy.shape.push_back(operand.core.shape[axis]);
    core.strides.push_back(operand.core.strides[axis]);
  }
  core.shape = copy.shape;
  copy.operands[0].conjugate = false;
  return copy;
}

}  // namespace

Group WithStagedOperands(const Group& group, absl::FunctionRef<bool(const Node&, size_t, const View&)> stages,
                         std::vector<bool>& is_copy) {
  Group staged = group;
  staged.nodes.clear();
  is_copy.clear();
  std::vector<size_t> places;  // By node of `group`.
  for (Node node : group.nodes) {
    for (size_t i = 0; i < node.operands.size(); ++i) {
      Access& operand = node.operands[i];
      if (operand.node) {
        operand.node = places[*operand.node];
        continue;
      }
      const std::vector<size_t> axes = MovingAxes(operand.core);
      Node copy = CopyOf(operand, axes);
      const View dense = View::Dense(copy.dtype, copy.shape);
      if (!stages(node, i, dense)) continue;
      size_t place = 0;
      while (place < is_copy.size() && !(is_copy[place] && staged.nodes[place].operands == copy.operands)) ++place;
      if (place == is_copy.size()) {
        staged.nodes.push_back(std::move(copy));
        is_copy.push_back(true);
      }
      operand.node = place;
      operand.items.clear();
      operand.core.offset = 0;
      for (size_t k = 0; k < axes.size(); ++k) operand.core.strides[axes[k]] = dense.strides[k];
    }
    places.push_back(staged.nodes.size());
    staged.nodes.push_back(std::move(node));
    is_copy.push_back(false);
  }
  return staged;
}

}  // namespace linalg::fusion
