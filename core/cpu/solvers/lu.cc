// lu_factor, lu_solve and solve.
#include "core/ops/solvers/lu.h"

#include "core/cpu/interleaved/lu.h"
#include "core/cpu/kernels.h"
#include "core/cpu/schedule.h"
#include "core/cpu/solvers/dense_lu.h"
#include "core/cpu/solvers/factor_then_solve.h"
#include "core/cpu/solvers/lu_factors.h"

namespace linalg::cpu {
namespace {

int32_t& InfoOf(const KernelCall& call, int64_t item) { return *call.results.back().item<int32_t>(item); }

template <class T>
Schedule<T> ScheduleLuFactor(const KernelCall& call) {
  const MatrixBatch& a = call.operands[0];
  Schedule<T> schedule(call, LuCost<T>(a), DenseLu<T>::ScratchBytes(Matrix<T>::Item(call.results[0], 0)));
  schedule.Offer(InterleavedLu<T>::Factor, /*right_hand_sides=*/0);
  return schedule;
}

template <class T>
void LuFactor(Team& team, const KernelCall& call) {
  ScheduleLuFactor<T>(call).Run(team, [&](int64_t item, Team& member, std::byte* scratch) {
    InfoOf(call, item) =
        DenseLu<T>::Factor(member, Matrix<const T>::Item(call.operands[0], item),
                           Matrix<T>::Item(call.results[0], item), call.results[1].item<int32_t>(item), scratch);
  });
}

// The `info` of factors that a caller has given.
template <class T>
int32_t JudgeFactors(Team& team, Matrix<const T> lu, Workspace memory) {
  const int32_t info = DenseLu<T>::Inspect(team, lu);
  return info != 0 ? info : Conditioning<T>(lu.rows, memory).OfLu(team, lu);
}

// Solves every item with one set of factors, whose `info` is known. b is the last operand.
template <class T>
void SubstituteShared(Team& team, const KernelCall& call, Matrix<const T> lu, const MatrixBatch& pivots, int32_t info,
                      Transpose transpose) {
  for (int64_t item = 0; item < call.count; ++item) InfoOf(call, item) = info;
  MatrixBatch b = call.operands.back();
  MatrixBatch x = call.results[0];
  int64_t count = call.count;
  if (b.cols == 1 && pivots.item_stride == 0) {
    b = ItemsAsColumns(b, count);
    x = ItemsAsColumns(x, count);
    count = 1;
  }
  team.ForEachItem(count, SubstitutionCost<T>(call.operands[0], b), [&](int64_t item, Team& member) {
    DenseLu<T>::Substitute(member, lu, Matrix<const int32_t>::Item(pivots, item), info, transpose,
                           Matrix<const T>::Item(b, item), Matrix<T>::Item(x, item));
  });
}

template <class T>
Schedule<T> ScheduleLuSolve(const KernelCall& call) {
  const MatrixBatch& factors = call.operands[0];
  const MatrixBatch& b = call.operands[2];
  Workspace measured(nullptr);
  const Conditioning<T> conditioning(factors.rows, measured);
  Schedule<T> schedule(call, SubstitutionCost<T>(factors, b), measured.used_bytes());
  if (factors.item_stride != 0 && b.cols > 0) schedule.Offer(InterleavedLu<T>::Substitute, b.cols);
  return schedule;
}

template <class T>
void LuSolve(Team& team, const KernelCall& call) {
  const MatrixBatch& factors = call.operands[0];
  const MatrixBatch& pivots = call.operands[1];
  const MatrixBatch& b = call.operands[2];
  const Transpose transpose = LuSolveTranspose(*call.attributes);
  if (factors.item_stride == 0) {
    const auto lu = Matrix<const T>::Item(factors, 0);
    return SubstituteShared(team, call, lu, pivots, JudgeFactors(team, lu, Workspace(call.scratch)), transpose);
  }
  ScheduleLuSolve<T>(call).Run(team, [&](int64_t item, Team& member, std::byte* scratch) {
    const auto lu = Matrix<const T>::Item(factors, item);
    const int32_t info = InfoOf(call, item) = JudgeFactors(member, lu, Workspace(scratch));
    DenseLu<T>::Substitute(member, lu, Matrix<const int32_t>::Item(pivots, item), info, transpose,
                           Matrix<const T>::Item(b, item), Matrix<T>::Item(call.results[0], item));
  });
}

template <class T>
class LuMethod {
 public:
  static constexpr auto kInterleaved = InterleavedLu<T>::Solve;

  LuMethod(const KernelCall& call, Workspace& memory) : a_(call.operands[0]), factors_(a_.rows, memory) {}

  double FactorCost() const { return LuCost<T>(a_); }
  double SolveCost(const MatrixBatch& b) const { return SubstitutionCost<T>(a_, b); }
  int64_t RoomSize(const MatrixBatch& /*b*/) const { return 0; }

  int32_t Factor(Team& team, Matrix<const T> a) const { return factors_.FactorAndJudge(team, a); }

  void Solve(Team& team, Matrix<const T> b, Matrix<T> x, T* /*room*/) const {
    DenseLu<T>::Substitute(team, factors_.lu(), factors_.pivots(), /*info=*/0, Transpose::kNone, b, x);
  }

 private:
  const MatrixBatch& a_;
  LuFactors<T> factors_;
};

TeamKernel LuFactorKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() {
    return TeamKernel{LuFactor<T>, [](int threads, const KernelCall& call) {
                        return ScheduleLuFactor<T>(call).ScratchBytes(threads);
                      }};
  });
}

TeamKernel LuSolveKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() {
    return TeamKernel{
        LuSolve<T>, [](int threads, const KernelCall& call) { return ScheduleLuSolve<T>(call).ScratchBytes(threads); }};
  });
}

const Registration kLuFactorKernels("lu_factor", LuFactorKernel);
const Registration kLuSolveKernels("lu_solve", LuSolveKernel);
const Registration kSolveKernels("solve", FactorThenSolveKernel<LuMethod>);

}  // namespace
}  // namespace linalg::cpu
