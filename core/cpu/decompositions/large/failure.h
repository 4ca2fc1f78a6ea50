#pragma once

#include <cstdint>

#include "core/cpu/kernels.h"
#include "core/cpu/products/dense_blas.h"

namespace linalg::cpu {

// Sets an item's `info`, the last result. Unless that is 0, the others become NaN.
template <class T>
void ReportInfo(Team& team, const KernelCall& call, int64_t item, int32_t info) {
  *call.results.back().item<int32_t>(item) = info;
  if (info == 0) return;
  for (const MatrixBatch& result : call.results.first(call.results.size() - 1)) {
    if (result.dtype == DTypeOf<T>()) {
      Blas<T>::Fill(team, Matrix<T>::Item(result, item), NotANumber<T>());
    } else {
      Blas<Real<T>>::Fill(team, Matrix<Real<T>>::Item(result, item), NotANumber<Real<T>>());
    }
  }
}

}  // namespace linalg::cpu
