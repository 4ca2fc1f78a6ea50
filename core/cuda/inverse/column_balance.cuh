// The scaling of core/ops/solvers/column_balance.h.
#pragma once

#include "core/cuda/common/exponents.cuh"
#include "core/cuda/common/lane_sums.cuh"
#include "core/ops/solvers/column_balance.h"

namespace linalg::cuda {

// A whole warp divides each column j of U by a power of two, mostly 1, and the lane that did so calls note(j, power).
template <class T, class Note>
__device__ void BalanceColumns(Matrix<T> lu, int64_t n, const Note& note) {
  using Range = ExponentRange<RealOf<T>>;
  const int lane = threadIdx.x % kWarpSize;
  const auto range_of = [&](auto exponent) {
    Range range;
    for (int64_t j = lane; j < n; j += kWarpSize) range.Include(exponent(j));
    return Range{CombinedOverLanes(kWarpSize, range.lowest, Least()),
                 CombinedOverLanes(kWarpSize, range.highest, Greatest())};
  };
  const auto of_column = [&](int64_t j) {
    int exponent = 0;
    for (int64_t i = 0; i <= j; ++i) exponent = max(exponent, ExponentBits(lu(i, j)));
    return exponent;
  };
  const bool may_be_wide = range_of([&](int64_t k) { return ExponentBits(lu(k, k)); }).IsWide();
  const Range columns = may_be_wide ? range_of(of_column) : Range();
  for (int64_t j = lane; j < n; j += kWarpSize) {
    const int power = columns.IsWide() ? columns.PowerFor(of_column(j)) : 0;
    for (int64_t i = 0; power != 0 && i <= j; ++i) lu(i, j) = TimesPowerOfTwo(lu(i, j), -power);
    note(j, power);
  }
  __syncwarp();
}

}  // namespace linalg::cuda
