#include "core/tensor/strided_array.h"

#include <algorithm>
#include <cstdlib>

#include "core/tensor/shape.h"

namespace linalg {

static_assert(LoopNest::kMostAxes == kMaxRank);

LoopNest::LoopNest(std::span<const StridedArray> arrays, uint32_t chosen) {
  for (int axis = arrays[0].rank(); axis-- > 0;) {
    if ((chosen >> axis & 1) == 0) continue;
    Axis loop{arrays[0].shape[axis]};
    for (size_t k = 0; k < arrays.size(); ++k) loop.strides.at(k) = arrays[k].strides[axis];
    Enclose(loop);
  }
}

void LoopNest::Enclose(const Axis& axis) {
  if (axis.size == 1) return;
  count *= axis.size;
  bool continues = rank > 0;
  for (int k = 0; continues && k < kMostArrays; ++k) {
    continues = axis.strides[k] == axes[rank - 1].strides[k] * axes[rank - 1].size;
  }
  if (continues) {
    axes[rank - 1].size *= axis.size;
  } else {
    axes.at(rank++) = axis;
  }
}

void LoopNest::Enclose(const LoopNest& outer, int first) {
  for (int axis = first; axis < outer.rank; ++axis) Enclose(outer.axes[axis]);
}

LoopNest LoopNest::Of(int array) const {
  LoopNest own;
  for (int axis = 0; axis < rank; ++axis) own.Enclose({axes[axis].size, {axes[axis].strides[array]}});
  return own;
}

LoopNest LoopNest::SortedBy(int array) const {
  std::array order = axes;
  // A broadcast axis goes outermost, since its neighbours are not neighbours in memory.
  const auto distance = [&](const Axis& axis) { return static_cast<uint64_t>(std::abs(axis.strides[array])) - 1; };
  std::stable_sort(order.begin(), order.begin() + rank,
                   [&](const Axis& a, const Axis& b) { return distance(a) < distance(b); });
  LoopNest sorted;
  for (int axis = 0; axis < rank; ++axis) sorted.Enclose(order[axis]);
  return sorted;
}

}  // namespace linalg
