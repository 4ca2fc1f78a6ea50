#pragma once

#include <span>

#include "core/tensor/matrix_batch.h"

namespace linalg::algorithms::eig {

// The operand and results of a call. `v` is absent for eigvals.
struct Problems {
  static Problems Of(const MatrixBatch& a, std::span<const MatrixBatch> results) {
    return {a, results[0], results.size() == 3 ? results[1] : AbsentBatch(), results.back()};
  }

  MatrixBatch a, w, v, info;
};

}  // namespace linalg::algorithms::eig
