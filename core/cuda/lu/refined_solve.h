// solve with Precision::kRefined: factors in single precision, and refines the solution in double.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "core/cuda/array/launchers.h"
#include "core/cuda/batches.h"
#include "core/cuda/lu/factorization.h"
#include "core/cuda/lu/launchers.h"
#include "core/cuda/products/blas_input.h"
#include "core/cuda/status.h"
#include "core/cuda/stream.h"
#include "core/cuda/triangular/substitution.h"
#include "core/cuda/tuning.h"
#include "core/ops/precision.h"
#include "core/tensor/error.h"

namespace linalg::cuda {

// Iterative refinement, as LAPACK's dsgesv. cuSOLVER has one too, but it cannot vouch that the matrix is regular.
//
// A singular system that happens to have solutions would converge, though the plain solve might report a zero pivot. So
// a column of noise, the probe, is solved beside b: no singular matrix gives that a solution of modest size.
class RefinedSolve {
 public:
  // Whether the call permits it, and is large enough to gain.
  static bool Suits(const KernelCall& call) {
    if (PrecisionOf(*call.attributes) != Precision::kRefined) return false;
    const MatrixBatch& a = call.operands[0];
    const int64_t columns_per_matrix = call.operands[1].cols * (call.count / DistinctItems(a, call.count));
    return a.rows >= tuning::kSmallestRefinedSolve && columns_per_matrix > 0 &&
           columns_per_matrix <= a.rows / tuning::kRefinedColumnsRatio;
  }

  RefinedSolve(const KernelCall& call, Scratch& scratch, const Device& device)
      : call_(call),
        matrices_(DistinctItems(call.operands[0], call.count)),
        a_(call.operands[0], call.count, scratch),
        b_(scratch.TakeMatrices(call.operands[1].dtype, call.count, call.operands[1].rows, call.operands[1].cols + 1)),
        x_(TakeLike(b_, b_.dtype, call.count, scratch)),
        residual_(TakeLike(b_, b_.dtype, call.count, scratch)),
        a_norms_(scratch.Take<double>(matrices_ * b_.rows)),
        x_norms_(scratch.Take<double>(call.count * b_.cols)),
        residual_norms_(scratch.Take<double>(call.count * b_.cols)),
        narrow_operands_{TakeNarrowMatrices(a_.readable(), matrices_, scratch),
                         TakeLike(b_, NarrowDType(b_.dtype), call.count, scratch)},
        narrow_results_{TakeLike(b_, NarrowDType(b_.dtype), call.count, scratch),
                        scratch.TakeMatrices(DType::kInt32, call.count, 1, 1)},
        narrow_call_{.count = call.count,
                     .operands = narrow_operands_,
                     .results = narrow_results_,
                     .attributes = call.attributes,
                     .check_stop = call.check_stop},
        factorization_(narrow_call_, scratch, device),
        substitution_(narrow_call_, scratch, factorization_.factors(), Transpose::kNone, narrow_operands_[1]) {}

  RefinedSolve(const RefinedSolve&) = delete;
  RefinedSolve& operator=(const RefinedSolve&) = delete;

  // False, with no result written, unless every item is far from singular and has reached full accuracy.
  absl::StatusOr<bool> Run(CudaStream& stream) const {
    LINALG_RETURN_IF_ERROR(a_.Prepare(stream));
    LINALG_ASSIGN_OR_RETURN(const std::optional<std::vector<double>> matrix_norms, MatrixNorms(stream));
    if (!matrix_norms) return false;
    LINALG_RETURN_IF_ERROR(Check(LaunchNarrow(stream, matrices_, a_.readable(), nullptr, narrow_operands_[0])));
    LINALG_RETURN_IF_ERROR(factorization_.Run(stream));
    LINALG_RETURN_IF_ERROR(StartFromZero(stream));

    // Factors that failed give a correction of NaN, which ends this at once.
    double ratio = kInfinity;
    for (int corrections = 0; corrections < kMostCorrections && ratio > 1; ++corrections) {
      LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
      LINALG_RETURN_IF_ERROR(Correct(stream));
      LINALG_ASSIGN_OR_RETURN(const Progress progress, Measure(stream, *matrix_norms));
      if (progress.probe_growth > kLargestProbeGrowth) return false;
      const bool stalled = progress.residual_ratio >= ratio / 2;
      ratio = progress.residual_ratio;
      if (stalled) break;
    }
    if (ratio > LargestResidualRatio(b_.rows)) return false;

    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call_.count, Columns(x_, 0, x_.cols - 1), call_.results[0])));
    // The probe has shown the matrices to be well-conditioned, whatever the screen made of their narrow factors.
    LINALG_RETURN_IF_ERROR(stream.Clear(call_.count, narrow_results_[1]));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call_.count, narrow_results_[1], call_.results[1])));
    return true;
  }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr double kUnitRoundoff = 0x1p-53;
  static constexpr int kMostCorrections = 20;
  // With a norm within this factor of 1, pivots and corrections stay well inside single precision's range.
  static constexpr double kNormReach = 0x1p45;
  // A zero pivot in double precision would mean a growth near 2^53.
  static constexpr double kLargestProbeGrowth = 0x1p30;

  // Half of what solve promises, since the residual that is measured has rounding errors of its own.
  static double LargestResidualRatio(int64_t n) { return 15 * std::max(1.0, static_cast<double>(n) / 1024); }

  // Unlike std::max, it does not lose a NaN.
  static double Worse(double worst, double value) { return std::isnan(value) ? kInfinity : std::max(worst, value); }

  static double ResidualRatio(double residual_norm, double a_norm, double x_norm) {
    if (!std::isfinite(x_norm)) return kInfinity;
    return residual_norm == 0 ? 0 : residual_norm / x_norm / a_norm / kUnitRoundoff;
  }

  static DType NarrowDType(DType wide) { return IsComplex(wide) ? DType::kComplex64 : DType::kFloat32; }

  static MatrixBatch TakeLike(const MatrixBatch& model, DType dtype, int64_t count, Scratch& scratch) {
    return scratch.TakeMatrices(dtype, count, model.rows, model.cols);
  }

  // In the layout of the square `wide`, so that narrowing reads and writes along the same axis.
  static MatrixBatch TakeNarrowMatrices(const MatrixBatch& wide, int64_t count, Scratch& scratch) {
    const MatrixBatch narrow = TakeLike(wide, NarrowDType(wide.dtype), count, scratch);
    return wide.row_stride == 1 ? narrow : narrow.Transposed();
  }

  static absl::StatusOr<std::vector<double>> FetchColumnNorms(CudaStream& stream, int64_t count,
                                                              const MatrixBatch& batch, double* on_device) {
    LINALG_RETURN_IF_ERROR(Check(LaunchColumnNorms(stream, count, batch, on_device)));
    std::vector<double> norms(count * batch.cols);
    LINALG_RETURN_IF_ERROR(stream.Fetch(norms.data(), on_device, std::ssize(norms) * int64_t{sizeof(double)}));
    return norms;
  }

  // The worst of all columns. Infinite where something is NaN.
  struct Progress {
    double residual_ratio = 0;  // LAPACK's: |b - A x| / (|A| |x| u).
    double probe_growth = 0;    // About |A| |x| / |b|, which the condition number bounds.
  };

  // One for each distinct matrix. Nothing if single precision cannot hold one of them with room to spare.
  absl::StatusOr<std::optional<std::vector<double>>> MatrixNorms(CudaStream& stream) const {
    LINALG_ASSIGN_OR_RETURN(const std::vector<double> columns,
                            FetchColumnNorms(stream, matrices_, a_.readable(), a_norms_));
    std::vector<double> norms(matrices_);
    for (int64_t column = 0; column < std::ssize(columns); ++column) {
      double& norm = norms[column / b_.rows];
      norm = Worse(norm, columns[column]);
    }
    const auto [least, most] = std::ranges::minmax(norms);
    if (least < 1 / kNormReach || most > kNormReach) return std::nullopt;
    return norms;
  }

  absl::Status StartFromZero(CudaStream& stream) const {
    const int64_t count = call_.count;
    const int64_t probe = b_.cols - 1;
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count, call_.operands[1], Columns(b_, 0, probe))));
    LINALG_RETURN_IF_ERROR(Check(LaunchFillWithNoise(stream, count, Columns(b_, probe, 1))));
    LINALG_RETURN_IF_ERROR(stream.Clear(count, x_));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count, b_, residual_)));
    return Check(LaunchColumnNorms(stream, count, residual_, residual_norms_));
  }

  // Each column is scaled to the norm 1, or a shrinking residual would fall out of single precision's range.
  absl::Status Correct(CudaStream& stream) const {
    const int64_t count = call_.count;
    LINALG_RETURN_IF_ERROR(Check(LaunchNarrow(stream, count, residual_, residual_norms_, narrow_operands_[1])));
    LINALG_RETURN_IF_ERROR(substitution_.Run(stream));
    LINALG_RETURN_IF_ERROR(Check(LaunchAddWidened(stream, count, narrow_results_[0], residual_norms_, x_)));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count, b_, residual_)));
    return stream.blas().Multiply(count, -1, a_.readable(), x_, 1, residual_);
  }

  // It also leaves on the device the norms that the next correction scales by.
  absl::StatusOr<Progress> Measure(CudaStream& stream, const std::vector<double>& matrix_norms) const {
    LINALG_ASSIGN_OR_RETURN(const std::vector<double> residuals,
                            FetchColumnNorms(stream, call_.count, residual_, residual_norms_));
    LINALG_ASSIGN_OR_RETURN(const std::vector<double> solutions, FetchColumnNorms(stream, call_.count, x_, x_norms_));
    Progress worst;
    for (int64_t t = 0; t < call_.count; ++t) {
      const double a_norm = matrix_norms[t % matrices_];
      const int64_t probe = (t + 1) * x_.cols - 1;
      for (int64_t column = t * x_.cols; column <= probe; ++column) {
        worst.residual_ratio = Worse(worst.residual_ratio, ResidualRatio(residuals[column], a_norm, solutions[column]));
      }
      worst.probe_growth = Worse(worst.probe_growth, a_norm * solutions[probe] / static_cast<double>(x_.rows));
    }
    return worst;
  }

  const KernelCall& call_;
  int64_t matrices_;  // Distinct ones.
  BlasInput a_;
  // These have the probe as their last column.
  MatrixBatch b_;
  MatrixBatch x_;
  MatrixBatch residual_;
  // Of each column.
  double* a_norms_;
  double* x_norms_;
  double* residual_norms_;
  // The single-precision solve of A correction = residual.
  std::array<MatrixBatch, 2> narrow_operands_;
  std::array<MatrixBatch, 2> narrow_results_;
  KernelCall narrow_call_;
  Factorization factorization_;
  Substitution substitution_;
};

}  // namespace linalg::cuda
