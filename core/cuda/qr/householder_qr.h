#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "core/cuda/array/launchers.h"
#include "core/cuda/batches.h"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/qr/launchers.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/cuda/triangular/launchers.h"
#include "core/cuda/tuning.h"
#include "core/ops/operation.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

// Reduces the first n columns of row-major matrices to R, and applies Q^H to the others. Our kernel takes each panel,
// and cuBLAS the columns to its right: at once within a band of panels, and beyond it for the whole band together.
class HouseholderQr {
 public:
  HouseholderQr(int64_t count, const MatrixBatch& work, int64_t n, Scratch& scratch)
      : count_(count),
        work_(work),
        n_(n),
        panel_width_(std::min<int64_t>(kPanelWidth, work.cols)),
        band_width_(tuning::HouseholderBandWidth(n)),
        top_(TakeRowMajor(scratch, work.dtype, count, panel_width_, panel_width_)),
        grams_(TakeRowMajor(scratch, work.dtype, count, band_width_, panel_width_)),
        shares_(TakeAlignedRows(scratch, work.dtype, count, band_width_ < n ? band_width_ : panel_width_,
                                work.cols - panel_width_)),
        vectors_(TakeRowMajor(scratch, work.dtype, count, work.rows, band_width_ < n ? band_width_ : 0)),
        overlaps_(TakeRowMajor(scratch, work.dtype, count, vectors_.cols, vectors_.cols)),
        pieces_(PiecesSideBySide(count, work.rows)),
        partial_sums_(TakeAlignedRows(scratch, work.dtype, pieces_, shares_.rows,
                                      std::min(shares_.cols, tuning::kMostPiecewiseProducts / shares_.rows))),
        messages_(scratch.Take<std::byte>(HouseholderMessageElements(count, work.rows) * SizeOf(work.dtype))) {}

  absl::Status Run(CudaStream& stream, const KernelCall& call) const {
    Checkpoints checkpoints(stream, call);
    LINALG_RETURN_IF_ERROR(
        stream.Clear(count_, vectors_));  // For the blocks above the diagonal, which no panel writes.
    int64_t first = 0;
    for (; first + band_width_ < n_; first += band_width_) {
      const MatrixBatch band = Block(work_, first, work_.rows, first, first + band_width_);
      const MatrixBatch right = Block(work_, first, work_.rows, first + band_width_, work_.cols);
      LINALG_RETURN_IF_ERROR(ReduceBand(stream, band, band_width_, /*keeps_vectors=*/true, checkpoints));
      LINALG_RETURN_IF_ERROR(ReflectByBand(stream, right));
      const double terms = 2.0 * count_ * right.rows * right.cols * band_width_;
      LINALG_RETURN_IF_ERROR(checkpoints.After(RealFlops(work_.dtype, terms, terms)));
    }
    return ReduceBand(stream, Block(work_, first, work_.rows, first, work_.cols), n_ - first, /*keeps_vectors=*/false,
                      checkpoints);
  }

 private:
  // A plain sum of k equal terms can be off by k / 5 epsilon. Pieces of this length keep that under the default
  // tolerance for rank, 4 sqrt(m) epsilon, so that a constant column is seen to depend on another.
  static int64_t LongestPiece(int64_t rows) { return 16 * static_cast<int64_t>(std::ceil(std::sqrt(rows))); }

  // None where the pieces go in turn. A power of two seldom leaves rows over.
  static int64_t PiecesSideBySide(int64_t count, int64_t rows) {
    if (count > 1 || rows < tuning::kFewestProductPieces * tuning::kShortestProductPiece) return 0;
    const uint64_t pieces = std::max(tuning::kFewestProductPieces, rows / LongestPiece(rows) + 1);
    return static_cast<int64_t>(std::bit_ceil(pieces));
  }

  absl::Status ReduceBand(CudaStream& stream, const MatrixBatch& band, int64_t reflections, bool keeps_vectors,
                          Checkpoints& checkpoints) const {
    for (int64_t first = 0; first < reflections; first += panel_width_) {
      const int64_t end = std::min(first + panel_width_, band.cols);
      const int64_t own = std::min(panel_width_, reflections - first);
      const HouseholderPanel panel{.columns = Block(band, first, band.rows, first, end),
                                   .reflections = static_cast<int>(own),
                                   .top = Block(top_, 0, own, 0, end - first),
                                   .gram = Block(grams_, first, first + own, 0, own),
                                   .messages = messages_};
      LINALG_RETURN_IF_ERROR(Check(LaunchHouseholderPanel(stream, count_, panel)));
      const MatrixBatch vectors = Columns(panel.columns, 0, own);
      LINALG_RETURN_IF_ERROR(
          ReflectByPanel(stream, vectors, panel.gram, Block(band, first, band.rows, end, band.cols)));
      if (keeps_vectors) {
        LINALG_RETURN_IF_ERROR(
            Check(LaunchCopy(stream, count_, vectors, Block(vectors_, first, band.rows, first, end))));
      }
      LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count_, panel.top, Rows(panel.columns, 0, own))));
      // Tall panels are bound by memory, and get through a tenth of the flops of a product.
      const double terms = 1.0 * count_ * vectors.rows * panel_width_ * (2 * (band.cols - first) + 10 * panel_width_);
      LINALG_RETURN_IF_ERROR(checkpoints.After(RealFlops(work_.dtype, terms, terms)));
    }
    return absl::OkStatus();
  }

  absl::Status InnerProducts(CudaStream& stream, const MatrixBatch& left, const MatrixBatch& right,
                             const MatrixBatch& products) const {
    int64_t first = 0;
    if (pieces_ > 0 && left.rows >= pieces_ * tuning::kShortestProductPiece && products.cols <= partial_sums_.cols) {
      const int64_t length = left.rows / pieces_;
      const MatrixBatch sums = Block(partial_sums_, 0, products.rows, 0, products.cols);
      LINALG_RETURN_IF_ERROR(stream.blas().MultiplyIntoRows(pieces_, 1.0, Adjoint(RowsAsItems(left, length)),
                                                            RowsAsItems(right, length), 0.0, sums));
      LINALG_RETURN_IF_ERROR(Check(LaunchSumOfItems(stream, pieces_, sums, products)));
      first = pieces_ * length;
    }
    for (const int64_t piece = LongestPiece(work_.rows); first < left.rows; first += piece) {
      const int64_t rows = std::min(piece, left.rows - first);
      LINALG_RETURN_IF_ERROR(stream.blas().MultiplyIntoRows(count_, 1.0, Adjoint(Rows(left, first, rows)),
                                                            Rows(right, first, rows), first > 0 ? 1.0 : 0.0, products));
    }
    return absl::OkStatus();
  }

  absl::Status ReflectByPanel(CudaStream& stream, const MatrixBatch& vectors, const MatrixBatch& gram,
                              const MatrixBatch& right) const {
    if (right.cols == 0) return absl::OkStatus();
    const MatrixBatch shares = Block(shares_, 0, vectors.cols, 0, right.cols);
    LINALG_RETURN_IF_ERROR(InnerProducts(stream, vectors, right, shares));
    LINALG_RETURN_IF_ERROR(Check(LaunchColumnSubstitution(stream, count_, gram, shares)));
    return stream.blas().MultiplyIntoRows(count_, -1.0, vectors, shares, 1.0, right);
  }

  // The band's Gram matrix has those of its panels on the diagonal, and the overlaps below.
  absl::Status ReflectByBand(CudaStream& stream, const MatrixBatch& right) const {
    Blas& blas = stream.blas();
    const MatrixBatch vectors = Rows(vectors_, 0, right.rows);
    const MatrixBatch shares = Columns(shares_, 0, right.cols);
    LINALG_RETURN_IF_ERROR(InnerProducts(stream, vectors, vectors, overlaps_));
    LINALG_RETURN_IF_ERROR(InnerProducts(stream, vectors, right, shares));
    for (int64_t first = 0; first < band_width_; first += kPanelWidth) {
      const int64_t end = first + kPanelWidth;
      const MatrixBatch solved = Rows(shares, first, kPanelWidth);
      LINALG_RETURN_IF_ERROR(Check(LaunchColumnSubstitution(stream, count_, Rows(grams_, first, kPanelWidth), solved)));
      if (end == band_width_) break;
      LINALG_RETURN_IF_ERROR(blas.MultiplyIntoRows(count_, -1.0, Block(overlaps_, end, band_width_, first, end), solved,
                                                   1.0, Rows(shares, end, band_width_ - end)));
    }
    return blas.MultiplyIntoRows(count_, -1.0, vectors, shares, 1.0, right);
  }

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
