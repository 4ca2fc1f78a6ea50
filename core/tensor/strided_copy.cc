#include "core/tensor/strided_copy.h"

#include <array>
#include <cstring>

namespace linalg {
namespace {

template <int64_t kWidth>
void CopyFromAxis(size_t axis, const std::byte* source, const View& from, std::byte* destination, const View& to) {
  const int64_t size = from.shape[axis];
  const int64_t from_step = from.strides[axis] * kWidth;
  const int64_t to_step = to.strides[axis] * kWidth;
  if (axis + 1 < from.rank()) {
    for (int64_t i = 0; i < size; ++i) {
      CopyFromAxis<kWidth>(axis + 1, source + i * from_step, from, destination + i * to_step, to);
    }
  } else if (from_step == kWidth && to_step == kWidth) {
    std::memcpy(destination, source, size * kWidth);
  } else {
    for (int64_t i = 0; i < size; ++i) std::memcpy(destination + i * to_step, source + i * from_step, kWidth);
  }
}

}  // namespace

void StridedCopy(const std::byte* source, const View& from, std::byte* destination, const View& to) {
  if (from.count() == 0) return;
  std::array views = {from, to};
  if (to.rank() >= 2 && to.strides[to.rank() - 2] == 1) views = {from.Transposed(), to.Transposed()};
  const size_t rank = CoalesceAxes(views, from.rank());
  const int64_t width = SizeOf(from.dtype);
  source += from.offset * width;
  destination += to.offset * width;
  if (rank == 0) {
    std::memcpy(destination, source, width);
    return;
  }
  WithScalar(from.dtype, [&]<class T>() { CopyFromAxis<sizeof(T)>(0, source, views[0], destination, views[1]); });
}

}  // namespace linalg
