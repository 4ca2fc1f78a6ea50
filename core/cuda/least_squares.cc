// least_squares.
#include "core/ops/least_squares.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/cuda/delegate.h"
#include "core/cuda/kernels/launchers.h"
#include "core/cuda/kernels/solver_launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/status.h"
#include "core/ops/registry.h"

namespace linalg::cuda {
namespace {

// cuBLAS is faster where every row starts at a multiple of 16 bytes.
MatrixBatch TakeAlignedRows(Scratch& scratch, DType dtype, int64_t count, int64_t rows, int64_t cols) {
  const int64_t step = 16 / SizeOf(dtype);
  return Columns(TakeRowMajor(scratch, dtype, count, rows, (cols + step - 1) / step * step), 0, cols);
}

// Reduces the first columns of row-major matrices to R, and applies Q^H to the others: our kernel takes each panel, and
// cuBLAS the columns to its right.
class HouseholderQr {
 public:
  HouseholderQr(int64_t count, const MatrixBatch& work, Scratch& scratch)
      : count_(count),
        work_(work),
        width_(std::min<int64_t>(kPanelWidth, work.cols)),
        top_(TakeRowMajor(scratch, work.dtype, count, width_, width_)),
        gram_(TakeRowMajor(scratch, work.dtype, count, width_, width_)),
        shares_(TakeAlignedRows(scratch, work.dtype, count, width_, work.cols - width_)),
        messages_(scratch.Take<std::byte>(HouseholderMessageElements(count, work.rows) * SizeOf(work.dtype))) {}

  absl::Status Run(CudaLane& lane, const KernelCall& call, int64_t n) const {
    Checkpoints checkpoints(lane, call);
    for (int64_t first = 0; first < n; first += width_) {
      LINALG_RETURN_IF_ERROR(
          Reduce(lane, Block(work_, first, work_.rows, first, work_.cols), std::min(width_, n - first)));
      // Tall panels are bound by memory, and get through a tenth of the flops of a product.
      const double terms = 1.0 * count_ * (work_.rows - first) * width_ * (2 * (work_.cols - first) + 10 * width_);
      LINALG_RETURN_IF_ERROR(checkpoints.After(RealFlops(work_.dtype, terms, terms)));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Reduce(CudaLane& lane, const MatrixBatch& rest, int64_t reflections) const {
    const int64_t width = std::min(width_, rest.cols);
    const HouseholderPanel panel{.columns = Columns(rest, 0, width),
                                 .reflections = static_cast<int>(reflections),
                                 .top = Block(top_, 0, reflections, 0, width),
                                 .gram = Block(gram_, 0, reflections, 0, reflections),
                                 .messages = messages_};
    LINALG_RETURN_IF_ERROR(Check(LaunchHouseholderPanel(lane.stream(), count_, panel)));
    if (width < rest.cols) {
      const MatrixBatch vectors = Columns(rest, 0, reflections);
      const MatrixBatch right = Columns(rest, width, rest.cols - width);
      const MatrixBatch shares = Block(shares_, 0, reflections, 0, right.cols);
      LINALG_RETURN_IF_ERROR(lane.blas().MultiplyIntoRows(count_, 1.0, Adjoint(vectors), right, 0.0, shares));
      LINALG_RETURN_IF_ERROR(Check(LaunchColumnSubstitution(lane.stream(), count_, panel.gram, shares)));
      LINALG_RETURN_IF_ERROR(lane.blas().MultiplyIntoRows(count_, -1.0, vectors, shares, 1.0, right));
    }
    return Check(LaunchCopy(lane.stream(), count_, panel.top, Rows(panel.columns, 0, reflections)));
  }

  int64_t count_;
  MatrixBatch work_;
  int64_t width_;
  MatrixBatch top_, gram_, shares_;
  std::byte* messages_;
};

struct Problems {
  // Vectors that share a matrix become the columns of one problem.
  explicit Problems(const KernelCall& call)
      : count(call.count), a(call.operands[0]), b(call.operands[1]), x(call.results[0]) {
    if (a.item_stride != 0 || b.cols != 1) return;
    b = AsColumns(b, count);
    x = AsColumns(x, count);
    count = 1;
  }

  int64_t count;
  MatrixBatch a, b, x;
};

// One more column goes through the back substitution beside those of b: the y of core/ops/least_squares.h.
class LargeLeastSquares {
 public:
  LargeLeastSquares(const KernelCall& call, Scratch& scratch, const KernelTable& table)
      : call_(call),
        problems_(call),
        count_(problems_.count),
        n_(problems_.a.cols),
        k_(problems_.b.cols),
        work_(TakeAlignedRows(scratch, problems_.a.dtype, count_, problems_.a.rows, n_ + k_ + 1)),
        qr_(count_, Columns(work_, 0, n_ + k_), scratch),
        exponents_(scratch.TakeMatrices(DType::kInt32, count_, n_ + k_, 1)),
        lengths_(scratch.TakeMatrices(RealDTypeOf(work_.dtype), count_, n_, 1)),
        probe_(scratch.TakeMatrices(work_.dtype, count_, n_, 1)),
        y_(scratch.TakeMatrices(work_.dtype, count_, n_, 1)),
        solutions_(TakeRowMajor(scratch, work_.dtype, count_, n_, k_ + 1)),
        info_(scratch.TakeMatrices(DType::kInt32, count_, 1, 1)),
        forward_(table, TriangularSolveOperation(), {count_, {Adjoint(R()), probe_}, {y_, info_}}, scratch),
        backward_(table, TriangularSolveOperation(),
                  {count_,
                   {R(), Block(work_, 0, n_, n_, work_.cols)},
                   {solutions_, info_},
                   Attributes().Set("triangle", Triangle::kUpper)},
                  scratch) {}

  absl::Status Run(CudaLane& lane, double tolerance) const {
    cudaStream_t stream = lane.stream();
    const MatrixBatch a_exponents = Rows(exponents_, 0, n_);
    const MatrixBatch b_exponents = Rows(exponents_, n_, k_);
    LINALG_RETURN_IF_ERROR(lane.Clear(count_, exponents_));
    LINALG_RETURN_IF_ERROR(Check(LaunchScaleColumns(stream, count_, problems_.a, a_exponents, Columns(work_, 0, n_))));
    LINALG_RETURN_IF_ERROR(Check(LaunchScaleColumns(stream, count_, problems_.b, b_exponents, Columns(work_, n_, k_))));
    LINALG_RETURN_IF_ERROR(qr_.Run(lane, call_, n_));

    LINALG_RETURN_IF_ERROR(Check(LaunchColumnLengths(stream, count_, R(), lengths_, probe_)));
    LINALG_RETURN_IF_ERROR(forward_.Run(lane, call_));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count_, y_, Block(work_, 0, n_, n_ + k_, work_.cols))));
    LINALG_RETURN_IF_ERROR(backward_.Run(lane, call_));
    LINALG_RETURN_IF_ERROR(Check(LaunchJudgeRank(
        stream, count_, {a_exponents, R(), lengths_, y_, Columns(solutions_, k_, 1), tolerance}, info_)));
    LINALG_RETURN_IF_ERROR(
        Check(LaunchUnscale(stream, count_, a_exponents, b_exponents, info_, solutions_, problems_.x)));
    return Check(LaunchCopy(stream, call_.count, info_, call_.results[1]));
  }

 private:
  MatrixBatch R() const { return Block(work_, 0, n_, 0, n_); }

  const KernelCall& call_;
  Problems problems_;
  int64_t count_, n_, k_;
  MatrixBatch work_;
  HouseholderQr qr_;
  MatrixBatch exponents_, lengths_, probe_, y_, solutions_, info_;
  Delegate forward_, backward_;
};

class LeastSquares {
 public:
  LeastSquares(const KernelCall& call, Scratch& scratch, const KernelTable& table) : call_(call) {
    if (call.operands[0].cols == 0) {
      no_faults_ = scratch.TakeMatrices(DType::kInt32, 1, 1, 1);
    } else if (!FitsSmallLeastSquares(call.operands[0])) {
      large_.emplace(call, scratch, table);
    }
  }

  absl::Status Run(CudaLane& lane) const {
    const MatrixBatch& a = call_.operands[0];
    if (a.cols == 0) {
      LINALG_RETURN_IF_ERROR(lane.Clear(1, no_faults_));
      return Check(LaunchCopy(lane.stream(), call_.count, no_faults_, call_.results[1]));
    }
    const double tolerance = RankTolerance(*call_.attributes, a.dtype, a.rows);
    if (large_) return large_->Run(lane, tolerance);
    return Check(LaunchSmallLeastSquares(lane.stream(), call_.count, a, call_.operands[1], tolerance, call_.results[0],
                                         call_.results[1]));
  }

 private:
  const KernelCall& call_;
  MatrixBatch no_faults_;
  std::optional<LargeLeastSquares> large_;
};

}  // namespace

void AddLeastSquaresKernels(KernelTable& table) { AddKernels<LeastSquares>(table, LeastSquaresOperation(), table); }

}  // namespace linalg::cuda
