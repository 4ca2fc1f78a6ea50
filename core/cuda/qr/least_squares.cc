// least_squares.
#include "core/ops/solvers/least_squares.h"

#include <optional>
#include <vector>

#include "core/cuda/array/launchers.h"
#include "core/cuda/delegate.h"
#include "core/cuda/operations.h"
#include "core/cuda/qr/householder_qr.h"
#include "core/cuda/qr/launchers.h"
#include "core/cuda/status.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

// Where items share their matrix, one column of each makes up a single problem, so that few factorizations serve all.
// Those run one after another, which pays only where each stands for many.
std::vector<LinearSystems> ProblemsOf(const KernelCall& call) {
  const MatrixBatch& a = call.operands[0];
  const MatrixBatch& b = call.operands[1];
  const MatrixBatch& x = call.results[0];
  const bool cheap_to_factor = a.cols < tuning::kFewestJoinedLeastSquaresColumns && FitsSmallLeastSquares(a, b);
  if (a.item_stride != 0 || call.count <= b.cols * b.cols || cheap_to_factor) return {SystemsOf(call, a)};
  if (b.cols == 0) return {{1, a, b, x, call.results[1]}};
  std::vector<LinearSystems> joined;
  joined.reserve(b.cols);
  for (int64_t j = 0; j < b.cols; ++j) {
    joined.push_back(
        {1, a, AsColumns(Columns(b, j, 1), call.count), AsColumns(Columns(x, j, 1), call.count), call.results[1]});
  }
  return joined;
}

// One more column goes through the back substitution beside those of b: the y of core/ops/solvers/least_squares.h.
class LargeLeastSquares {
 public:
  // For problems of this shape.
  LargeLeastSquares(const KernelCall& call, const LinearSystems& problems, Scratch& scratch, const KernelTable& table)
      : call_(call),
        count_(problems.count),
        n_(problems.a.cols),
        k_(problems.b.cols),
        work_(TakeAlignedRows(scratch, problems.a.dtype, count_, problems.a.rows, n_ + k_ + 1)),
        qr_(count_, Columns(work_, 0, n_ + k_), n_, scratch),
        exponents_(scratch.TakeMatrices(DType::kInt32, count_, n_ + k_, 1)),
        lengths_(scratch.TakeMatrices(RealDTypeOf(work_.dtype), count_, n_, 1)),
        probe_(scratch.TakeMatrices(work_.dtype, count_, n_, 1)),
        y_(scratch.TakeMatrices(work_.dtype, count_, n_, 1)),
        solutions_(TakeRowMajor(scratch, work_.dtype, count_, n_, k_ + 1)),
        info_(scratch.TakeMatrices(DType::kInt32, count_, 1, 1)),
        forward_(table, "triangular_solve", {count_, {Adjoint(R()), probe_}, {y_, info_}}, scratch),
        backward_(table, "triangular_solve",
                  {count_,
                   {R(), Block(work_, 0, n_, n_, work_.cols)},
                   {solutions_, info_},
                   Attributes().Set("triangle", Triangle::kUpper)},
                  scratch) {}

  absl::Status Run(CudaStream& stream, const LinearSystems& problems, double tolerance) const {
    const MatrixBatch a_exponents = Rows(exponents_, 0, n_);
    const MatrixBatch b_exponents = Rows(exponents_, n_, k_);
    LINALG_RETURN_IF_ERROR(stream.Clear(count_, exponents_));
    LINALG_RETURN_IF_ERROR(Check(LaunchScaleColumns(stream, count_, problems.a, a_exponents, Columns(work_, 0, n_))));
    LINALG_RETURN_IF_ERROR(Check(LaunchScaleColumns(stream, count_, problems.b, b_exponents, Columns(work_, n_, k_))));
    LINALG_RETURN_IF_ERROR(qr_.Run(stream, call_));

    LINALG_RETURN_IF_ERROR(Check(LaunchColumnLengths(stream, count_, R(), lengths_, probe_)));
    LINALG_RETURN_IF_ERROR(forward_.Run(stream, call_));
    LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, count_, y_, Block(work_, 0, n_, n_ + k_, work_.cols))));
    LINALG_RETURN_IF_ERROR(backward_.Run(stream, call_));
    LINALG_RETURN_IF_ERROR(Check(LaunchJudgeRank(
        stream, count_, {a_exponents, R(), lengths_, y_, Columns(solutions_, k_, 1), tolerance}, info_)));
    LINALG_RETURN_IF_ERROR(
        Check(LaunchUnscale(stream, count_, a_exponents, b_exponents, info_, solutions_, problems.x)));
    return Check(LaunchCopy(stream, count_, info_, problems.info));
  }

 private:
  MatrixBatch R() const { return Block(work_, 0, n_, 0, n_); }

  const KernelCall& call_;
  int64_t count_, n_, k_;
  MatrixBatch work_;
  HouseholderQr qr_;
  MatrixBatch exponents_, lengths_, probe_, y_, solutions_, info_;
  Delegate forward_, backward_;
};

class LeastSquares {
 public:
  LeastSquares(const KernelCall& call, Scratch& scratch, const KernelTable& table)
      : call_(call), parts_(ProblemsOf(call)) {
    if (call.operands[0].cols == 0) {
      no_faults_ = scratch.TakeMatrices(DType::kInt32, 1, 1, 1);
    } else if (!FitsSmallLeastSquares(parts_[0].a, parts_[0].b)) {
      large_.emplace(call, parts_[0], scratch, table);
    }
  }

  absl::Status Run(CudaStream& stream) const {
    const MatrixBatch& a = call_.operands[0];
    if (a.cols == 0) {
      LINALG_RETURN_IF_ERROR(stream.Clear(1, no_faults_));
      return Check(LaunchCopy(stream, call_.count, no_faults_, call_.results[1]));
    }
    const double tolerance = RankTolerance(*call_.attributes, a.dtype, a.rows);
    Checkpoints checkpoints(stream, call_);
    for (const LinearSystems& part : parts_) {
      LINALG_RETURN_IF_ERROR(
          large_ ? large_->Run(stream, part, tolerance)
                 : Check(LaunchSmallLeastSquares(stream, part.count, a, part.b, tolerance, part.x, part.info)));
      const double terms = 1.0 * part.count * a.rows * a.cols * (a.cols + 2 * part.b.cols);
      LINALG_RETURN_IF_ERROR(checkpoints.After(RealFlops(a.dtype, terms, terms)));
    }
    if (parts_[0].count == call_.count) return absl::OkStatus();
    return Check(LaunchCopy(stream, call_.count - 1, Repeated(call_.results[1], 0), ItemsFrom(call_.results[1], 1)));
  }

 private:
  const KernelCall& call_;
  std::vector<LinearSystems> parts_;
  MatrixBatch no_faults_;
  std::optional<LargeLeastSquares> large_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<LeastSquares>("tall_least_squares", registry.table);
});

}  // namespace
}  // namespace linalg::cuda
