// cholesky, cholesky_solve and positive_solve. Kernels know only the lower triangle, and get an upper one turned over.
#include <algorithm>
#include <optional>
#include <vector>

#include "core/cuda/array/launchers.h"
#include "core/cuda/common/launchers.h"
#include "core/cuda/inverse/factor_stage.h"
#include "core/cuda/operations.h"
#include "core/cuda/small/launchers.h"
#include "core/cuda/small/regrouping.h"
#include "core/cuda/status.h"
#include "core/cuda/triangular/bare_substitution.h"
#include "core/cuda/triangular/launchers.h"
#include "core/ops/solvers/triangles.h"

namespace linalg::cuda {
namespace {

// cuBLAS finds what the finished columns owe a band, and our kernel then factors it.
class Cholesky {
 public:
  // If A = U^H U, then U' is the lower factor of A'.
  Cholesky(const KernelCall& call, Scratch& scratch)
      : call_(call),
        lower_(StoredTriangle(*call.attributes) == Triangle::kLower),
        a_(lower_ ? call.operands[0] : call.operands[0].Transposed()),
        l_(lower_ ? call.results[0] : call.results[0].Transposed()),
        ledger_entries_(IsSmallSquare(a_) ? 0 : CholeskyLedgerEntries(call.count, a_.rows)),
        ledger_(scratch.TakeMatrices(DType::kInt32, ledger_entries_, 1, 1)) {}

  absl::Status Run(CudaStream& stream) const {
    const int64_t count = call_.count;
    if (IsSmallSquare(a_)) return Check(LaunchSmallCholesky(stream, count, a_, l_, call_.results[1]));
    LINALG_RETURN_IF_ERROR(stream.Clear(ledger_entries_, ledger_));
    const int64_t n = a_.rows;
    const int64_t band_width = tuning::CholeskyBandWidth(n);
    Checkpoints checkpoints(stream, call_);
    for (int64_t first = 0; first < n; first += band_width) {
      const int64_t end = std::min(first + band_width, n);
      if (first > 0) LINALG_RETURN_IF_ERROR(FindOwed(stream, first, end));
      LINALG_RETURN_IF_ERROR(Check(LaunchCholeskyBand(stream, count, a_, l_, first, end, ledger_.item<int32_t>(0))));
      const double terms = 1.0 * count * (n - first) * (end - first) * end;
      LINALG_RETURN_IF_ERROR(checkpoints.After(RealFlops(a_.dtype, terms, terms)));
    }
    const MatrixBatch& info = ledger_;
    LINALG_RETURN_IF_ERROR(Check(LaunchSpoilFailed(stream, count, info, l_)));
    return Check(LaunchCopy(stream, count, info, call_.results[1]));
  }

 private:
  // The first band of a group finds what all of them are owed from before it, and each other adds the group's own part.
  absl::Status FindOwed(CudaStream& stream, int64_t first, int64_t end) const {
    const int64_t n = l_.rows;
    const int64_t group_width = tuning::CholeskyGroupWidth(call_.count, n);
    const int64_t group = first - first % group_width;
    const int64_t last = group == first ? std::min(first + group_width, n) : end;
    const MatrixBatch left = Block(l_, first, n, group == first ? 0 : group, first);
    const MatrixBatch right = Adjoint(Rows(left, 0, last - first));
    const MatrixBatch owed = Block(l_, first, n, first, last);
    const double beta = group == first || group == 0 ? 0 : 1;
    return l_.row_stride == 1 ? stream.blas().Multiply(call_.count, -1.0, left, right, beta, owed)
                              : stream.blas().MultiplyIntoRows(call_.count, -1.0, left, right, beta, owed);
  }

  const KernelCall& call_;
  bool lower_;
  MatrixBatch a_, l_;
  int64_t ledger_entries_;
  MatrixBatch ledger_;
};

constexpr Passes kBothPasses{Pass::kStored, Pass::kStored};

class CholeskySolve {
 public:
  CholeskySolve(const KernelCall& call, Scratch& scratch, const KernelTable& table) : call_(call) {
    const MatrixBatch l = LowerOperand(call);
    const MatrixBatch& b = call.operands[1];
    const Screen screen = IsSmallSquare(l)                             ? Screen::kDone
                          : SuitsBlockedSubstitution(call.count, l, b) ? Screen::kBounded
                                                                       : Screen::kNone;
    if (ChecksSingularity(call))
      check_.emplace(call.count, FactoredMatrices{.cholesky = true, .factors = l}, screen, scratch);
    if (screen != Screen::kNone) return;
    const MatrixBatch halfway = scratch.TakeMatrices(b.dtype, call.count, b.rows, b.cols);
    const auto pass = [&](const MatrixBatch& a, Triangle triangle, const MatrixBatch& from, const MatrixBatch& to) {
      passes_.emplace_back(
          table, "triangular_solve",
          Delegate::Arguments{call.count, {a, from}, {to, call.results[1]}, Attributes().Set("triangle", triangle)},
          scratch);
    };
    pass(l, Triangle::kLower, b, halfway);
    pass(Adjoint(l), Triangle::kUpper, halfway, call.results[0]);
  }

  absl::Status Run(CudaStream& stream) const {
    LINALG_RETURN_IF_ERROR(Substitute(stream));
    return check_ ? check_->Run(stream, call_.results[1]) : absl::OkStatus();
  }

 private:
  absl::Status Substitute(CudaStream& stream) const {
    const LinearSystems systems = SystemsOf(call_, LowerOperand(call_));
    if (IsSmallSquare(systems.a)) {
      return Check(
          LaunchRegrouped(stream, LaunchSmallTriangles, systems, SmallMatrixKind::kCholeskyFactor, kBothPasses));
    }
    if (passes_.empty()) return Check(LaunchBlockedSubstitution(stream, systems, kBothPasses, /*mirrored=*/true));
    for (const Delegate& pass : passes_) LINALG_RETURN_IF_ERROR(pass.Run(stream, call_));
    return absl::OkStatus();
  }

  const KernelCall& call_;
  std::vector<Delegate> passes_;  // None where one kernel makes both.
  std::optional<SingularityCheck> check_;
};

class PositiveSolve {
 public:
  PositiveSolve(const KernelCall& call, Scratch& scratch, const KernelTable& table)
      : call_(call), check_(Plan(scratch, table)) {}

  absl::Status Run(CudaStream& stream) const {
    if (factoring_ && solving_) {
      LINALG_RETURN_IF_ERROR(factoring_->Run(stream, call_));
      LINALG_RETURN_IF_ERROR(solving_->Run(stream, call_));
      LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, call_.count, factoring_->info(), call_.results[1])));
    } else {
      LINALG_RETURN_IF_ERROR(Check(LaunchRegrouped(stream, LaunchSmallTriangles, SystemsOf(call_, LowerOperand(call_)),
                                                   SmallMatrixKind::kPositiveDefinite, kBothPasses)));
    }
    return check_.Run(stream, call_.results[1]);
  }

 private:
  SingularityCheck Plan(Scratch& scratch, const KernelTable& table) {
    const MatrixBatch a = LowerOperand(call_);
    if (IsSmallSquare(a)) return {call_.count, {.cholesky = true, .a = a}, Screen::kDone, scratch};
    const FactorStage& factoring = factoring_.emplace(table, FactorStage::Method::kCholesky, call_.count, a, scratch);
    solving_.emplace(factoring.Solver(Transpose::kNone, call_.count, call_.operands[1], call_.results[0], scratch));
    return factoring.Checker(call_.count, scratch);
  }

  const KernelCall& call_;
  // Unset where the fused kernel does both.
  std::optional<FactorStage> factoring_;
  std::optional<Delegate> solving_;
  SingularityCheck check_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<Cholesky>("cholesky");
  registry.Add<CholeskySolve>("cholesky_solve", registry.table);
  registry.Add<PositiveSolve>("positive_solve", registry.table);
});

}  // namespace
}  // namespace linalg::cuda
