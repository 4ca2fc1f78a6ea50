// LU with the whole device at work on each matrix: our kernels take the panels, and cuBLAS the updates.
//
// cuSOLVER's getrf is no alternative. From an order of about 2000, it may never return from a matrix that has NaN, Inf,
// huge entries or a subnormal column.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/cuda/batches.h"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/cuda/tuning.h"
#include "core/ops/operation.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

class LargeLu {
 public:
  static bool CanFactor(const MatrixBatch& a, const Device& device) {
    return std::min(a.rows, a.cols) >= kPanelWidth && a.rows <= TallestPanel(a.dtype, device.processors()) &&
           BlasCanWrite(Scratch(nullptr).TakeMatrices(a.dtype, 1, a.cols, a.rows));
  }

  // `lu` is row-major and has dense items. `pivots` are dense.
  LargeLu(const KernelCall& call, Scratch& scratch, int64_t count, const MatrixBatch& lu, int32_t* pivots)
      : call_(call),
        count_(count),
        lu_(lu),
        order_(std::min(lu.rows, lu.cols)),
        pivots_(pivots),
        moves_(scratch.Take<PanelMoves>(count)),
        mailbox_bytes_(count * MailboxBytes(lu.dtype, lu.rows)),
        mailboxes_(scratch.Take<std::byte>(mailbox_bytes_)) {}

  // In place. The factors of an item are right if they are finite and all its pivots are in the safe range.
  absl::Status Run(CudaStream& stream) const {
    LINALG_RETURN_IF_ERROR(Check(cudaMemsetAsync(mailboxes_, 0, mailbox_bytes_, stream)));
    Checkpoints checkpoints(stream, call_);
    for (Span band = BandFrom(0); band.size() > 0; band = BandFrom(band.end)) {
      const bool last = band.end == order_;
      LINALG_RETURN_IF_ERROR(FactorBand(stream, band, last ? lu_.cols : band.end));
      if (last) break;
      LINALG_RETURN_IF_ERROR(UpdateRightOf(stream, band));

      const double terms = static_cast<double>(count_ * band.size()) * (lu_.rows - band.end) * (lu_.cols - band.end);
      LINALG_RETURN_IF_ERROR(checkpoints.After(RealFlops(lu_.dtype, terms, terms)));
    }
    return absl::OkStatus();
  }

 private:
  struct Span {
    int64_t size() const { return end - begin; }

    int64_t begin, end;
  };

  TallPanel PanelAt(int64_t first) const {
    return {.count = count_,
            .lu = lu_,
            .first = first,
            .width = static_cast<int>(std::min<int64_t>(kPanelWidth, order_ - first)),
            .moves = moves_};
  }

  // The columns whose updates of the rest are made as one product.
  Span BandFrom(int64_t first) const {
    static_assert(tuning::kLuBandWidth % kPanelWidth == 0);
    const int64_t bytes_left = count_ * (lu_.rows - first) * (lu_.cols - first) * SizeOf(lu_.dtype);
    return {first, bytes_left <= tuning::kLastLuBandBytes ? order_ : std::min(first + tuning::kLuBandWidth, order_)};
  }

  // Updates the columns up to `reach` on the way.
  absl::Status FactorBand(CudaStream& stream, Span band, int64_t reach) const {
    for (int64_t first = band.begin; first < band.end; first += kPanelWidth) {
      const TallPanel panel = PanelAt(first);
      const int64_t end = first + panel.width;
      LINALG_RETURN_IF_ERROR(
          Check(LaunchFactorPanel(stream, stream.device().processors(), panel, pivots_, mailboxes_)));
      LINALG_RETURN_IF_ERROR(Check(LaunchFollowPanel(stream, panel, 0, reach, /*swapped=*/true)));
      LINALG_RETURN_IF_ERROR(Eliminate(stream, {first, end}, {end, lu_.rows}, {end, reach}));
    }
    return absl::OkStatus();
  }

  absl::Status UpdateRightOf(CudaStream& stream, Span band) const {
    const Span right{band.end, lu_.cols};
    for (int64_t first = band.begin; first < band.end; first += kPanelWidth) {
      const int64_t end = first + kPanelWidth;
      LINALG_RETURN_IF_ERROR(
          Check(LaunchFollowPanel(stream, PanelAt(first), right.begin, right.end, /*swapped=*/false)));
      LINALG_RETURN_IF_ERROR(Eliminate(stream, {first, end}, {end, band.end}, right));
    }
    return Eliminate(stream, band, {band.end, lu_.rows}, right);
  }

  // Subtracts from this part of the matrix what the `steps` of elimination owe it.
  absl::Status Eliminate(CudaStream& stream, Span steps, Span rows, Span columns) const {
    if (rows.size() == 0 || columns.size() == 0) return absl::OkStatus();
    const auto block = [&](Span down, Span across) {
      return Block(lu_, down.begin, down.end, across.begin, across.end);
    };
    return stream.blas().MultiplyIntoRows(count_, -1, block(rows, steps), block(steps, columns), 1,
                                          block(rows, columns));
  }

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
