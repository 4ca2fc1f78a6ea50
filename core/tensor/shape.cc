#include "core/tensor/shape.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/tensor/error.h"

namespace linalg {

absl::Status CheckShape(std::span<const int64_t> shape) {
  if (shape.size() > kMaxRank) {
    return Error(Reason::kInvalidTensor, "a tensor may have {} axes, but this has {}", kMaxRank, shape.size());
  }
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) return Error(Reason::kInvalidTensor, "shape {} has a negative size", FormatDims(shape));
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) || count > kMaxElements) {
      return Error(Reason::kInvalidTensor, "shape {} overflows the limit of 2^48 elements", FormatDims(shape));
    }
  }
  return absl::OkStatus();
}

int64_t ElementCount(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

std::optional<Dims> BroadcastShapes(std::span<const int64_t> a, std::span<const int64_t> b) {
  if (a.size() < b.size()) std::swap(a, b);
  Dims result(a.begin(), a.end());
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& size = result[a.size() - b.size() + axis];
    if (size == 1) {
      size = b[axis];
    } else if (b[axis] != 1 && b[axis] != size) {
      return std::nullopt;
    }
  }
  return result;
}

bool NextIndex(std::span<int64_t> index, std::span<const int64_t> shape) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

std::string FormatDims(std::span<const int64_t> dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

}  // namespace linalg
