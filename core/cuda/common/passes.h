// Which triangles of a matrix a substitution goes through.
#pragma once

#include <cstdint>

#include "core/sparse/pattern.h"

namespace linalg::cuda {

// With what on its diagonal.
enum class Pass { kSkipped, kUnit, kStored };

// The lower triangle comes first.
struct Passes {
  LINALG_HOST_DEVICE bool Reads(int64_t i, int64_t j) const {
    if (i == j) return lower == Pass::kStored || upper == Pass::kStored;
    return (i > j ? lower : upper) != Pass::kSkipped;
  }

  Pass lower = Pass::kSkipped;
  Pass upper = Pass::kSkipped;
};

LINALG_HOST_DEVICE constexpr Passes LuPasses(bool transposed) {
  return transposed ? Passes{Pass::kStored, Pass::kUnit} : Passes{Pass::kUnit, Pass::kStored};
}

}  // namespace linalg::cuda
