// LU with the whole device at work on each matrix: our kernels take the panels, and cuBLAS the updates.
//
// cuSOLVER's getrf is no alternative. From an order of about 2000, it may never return from a matrix that has NaN, Inf,
// huge entries or a subnormal column.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cuda/batches.h"
#include "core/cuda/lu/tall_panel.h"
#include "core/cuda/stream.h"

namespace linalg::cuda {

class LargeLu {
 public:
  static bool CanFactor(const MatrixBatch& a, const Device& device);

  // `lu` is row-major and has dense items. `pivots` are dense.
  LargeLu(const KernelCall& call, Scratch& scratch, int64_t count, const MatrixBatch& lu, int32_t* pivots);

  // In place. The factors of an item are right if they are finite and all its pivots are in the safe range.
  absl::Status Run(CudaStream& stream) const;

 private:
  struct Span {
    int64_t size() const { return end - begin; }

    int64_t begin, end;
  };

  TallPanel PanelAt(int64_t first) const;
  // The columns whose updates of the rest are made as one product.
  Span BandFrom(int64_t first) const;
  // Updates the columns up to `reach` on the way.
  absl::Status FactorBand(CudaStream& stream, Span band, int64_t reach) const;
  absl::Status UpdateRightOf(CudaStream& stream, Span band) const;
  // Subtracts from this part of the matrix what the `steps` of elimination owe it.
  absl::Status Eliminate(CudaStream& stream, Span steps, Span rows, Span columns) const;

  const KernelCall& call_;
  int64_t count_;
  MatrixBatch lu_;
  int64_t order_;
  int32_t* pivots_;
  PanelMoves* moves_;
  int64_t mailbox_bytes_;
  std::byte* mailboxes_;
};

}  // namespace linalg::cuda
