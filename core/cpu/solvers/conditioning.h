// Whether one matrix of any size is singular to working precision, as core/ops/solvers/conditioning.h decides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/cpu/item_by_item.h"
#include "core/cpu/matrix.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types. Each method takes factors whose `info` is 0, and returns the `info`
// of a solve.
template <class T>
class Conditioning {
 public:
  Conditioning(int64_t n, Workspace& memory) : vectors_(memory.Take<T>(2 * n)), sizes_(memory.Take<double>(2 * n)) {}

  int32_t OfLu(Team& team, Matrix<const T> lu) const;

  // With the arguments that DenseLu::Factor() was given, and its `info`, which may also be positive. It may factor `a`
  // again.
  int32_t OfLu(Team& team, Matrix<const T> a, Matrix<T> lu, int32_t* pivots, std::byte* scratch, int32_t info) const;

  // It reads the lower triangle of both.
  int32_t OfCholesky(Team& team, Matrix<const T> l, std::optional<Matrix<const T>> a = {}) const;

 private:
  T* vectors_;
  double* sizes_;
};

}  // namespace linalg::cpu
