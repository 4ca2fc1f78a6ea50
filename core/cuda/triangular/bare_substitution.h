// Substitutions that do not judge their matrix, so that their callers must check and repair what they give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/cuda/batches.h"
#include "core/cuda/common/passes.h"
#include "core/cuda/products/blas_input.h"
#include "core/cuda/stream.h"

namespace linalg::cuda {

// Whether one block for a matrix beats a BareSubstitution, on matrices that are not small.
bool SuitsBlockedSubstitution(int64_t count, const MatrixBatch& triangles, const MatrixBatch& b);

// By a chain of our blocks where columns are few, and otherwise by the vendor.
class BareSubstitution {
 public:
  // In place. `x` is not empty; it is dense and column-major, and its items follow one another.
  BareSubstitution(int64_t count, const MatrixBatch& triangles, const MatrixBatch& x, Scratch& scratch);

  absl::Status Run(CudaStream& stream, Passes passes) const;

 private:
  absl::Status RunChain(CudaStream& stream, Triangle triangle, Diagonal diagonal) const;
  absl::Status RunVendor(CudaStream& stream, const MatrixBatch& readable, Triangle triangle, Diagonal diagonal) const;

  int64_t count_;
  MatrixBatch triangles_, x_;
  std::byte* chains_ = nullptr;
  std::optional<BlasInput> for_vendor_;  // Unset for a chain.
  void** pointers_ = nullptr;
};

}  // namespace linalg::cuda
