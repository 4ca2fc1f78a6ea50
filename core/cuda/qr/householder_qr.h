#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cuda/batches.h"
#include "core/cuda/stream.h"

namespace linalg::cuda {

// Reduces the first n columns of row-major matrices to R, and applies Q^H to the others. Our kernel takes each panel,
// and cuBLAS the columns to its right: at once within a band of panels, and beyond it for the whole band together.
class HouseholderQr {
 public:
  HouseholderQr(int64_t count, const MatrixBatch& work, int64_t n, Scratch& scratch);

  absl::Status Run(CudaStream& stream, const KernelCall& call) const;

 private:
  absl::Status ReduceBand(CudaStream& stream, const MatrixBatch& band, int64_t reflections, bool keeps_vectors,
                          Checkpoints& checkpoints) const;
  absl::Status InnerProducts(CudaStream& stream, const MatrixBatch& left, const MatrixBatch& right,
                             const MatrixBatch& products) const;
  absl::Status ReflectByPanel(CudaStream& stream, const MatrixBatch& vectors, const MatrixBatch& gram,
                              const MatrixBatch& right) const;
  absl::Status ReflectByBand(CudaStream& stream, const MatrixBatch& right) const;

  int64_t count_;
  MatrixBatch work_;
  int64_t n_, panel_width_, band_width_;
  MatrixBatch top_;
  MatrixBatch grams_;  // Of a band's panels, one below another.
  MatrixBatch shares_;
  MatrixBatch vectors_, overlaps_;  // V and V^H V of a band. Empty if there is only one.
  int64_t pieces_;
  MatrixBatch partial_sums_;
  std::byte* messages_;
};

}  // namespace linalg::cuda
