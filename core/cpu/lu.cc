// lu_factor, lu_solve and solve.
#include "core/ops/lu.h"

#include "core/cpu/dense_lu.h"
#include "core/cpu/kernels.h"
#include "core/cpu/lane_solve.h"
#include "core/cpu/transform.h"

namespace linalg::cpu {
namespace {

// Small factorizations are bound by their passes over the matrix, not by their flops.
template <class T>
double FactorCost(const MatrixBatch& a) {
  return FactorFlops(DTypeOf<T>(), a.rows, a.cols) + 8 * PassCost(a);
}

template <class T>
double SubstitutionCost(const MatrixBatch& lu, const MatrixBatch& b) {
  return SubstitutionFlops(DTypeOf<T>(), lu.rows, b.cols) + 2 * PassCost(lu) + 8 * PassCost(b);
}

template <class T>
int64_t AlignedBytes(int64_t elements) {
  return RoundUp(elements * sizeof(T), kHostAlignment);
}

int32_t& InfoOf(const KernelCall& call, int64_t item) { return *call.results.back().item<int32_t>(item); }

// Factors are computed column-major, so a row-major result passes through scratch.
template <class T>
int64_t LuFactorSeatBytes(const KernelCall& call) {
  const MatrixBatch& lu = call.results[0];
  return lu.rows <= 1 || lu.row_stride == 1 ? 0 : AlignedBytes<T>(lu.rows * lu.cols);
}

template <class T>
int64_t LuFactorScratchBytes(int threads, const KernelCall& call) {
  return Team::ItemsAtOnce(threads, call.count, FactorCost<T>(call.operands[0])) * LuFactorSeatBytes<T>(call);
}

template <class T>
void LuFactor(Team& team, const KernelCall& call) {
  const int64_t seat_bytes = LuFactorSeatBytes<T>(call);
  team.ForEachItem(call.count, FactorCost<T>(call.operands[0]), [&](int64_t item, Team& member) {
    const auto a = Matrix<const T>::Item(call.operands[0], item);
    const auto result = Matrix<T>::Item(call.results[0], item);
    T* const scratch = reinterpret_cast<T*>(call.scratch + member.seat() * seat_bytes);
    const Matrix<T> lu = seat_bytes == 0 ? result : Matrix<T>::ColumnMajor(scratch, a.rows, a.cols);
    InfoOf(call, item) = DenseLu<T>::Factor(member, a, lu, call.results[1].item<int32_t>(item));
    if (seat_bytes != 0) CopyMatrix(member, lu.Const(), result);
  });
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
void LuSolve(Team& team, const KernelCall& call) {
  const MatrixBatch& factors = call.operands[0];
  const MatrixBatch& pivots = call.operands[1];
  const MatrixBatch& b = call.operands[2];
  const Transpose transpose = LuSolveTranspose(*call.attributes);
  if (factors.item_stride == 0) {
    const auto lu = Matrix<const T>::Item(factors, 0);
    return SubstituteShared(team, call, lu, pivots, DenseLu<T>::Inspect(team, lu), transpose);
  }
  team.ForEachItem(call.count, SubstitutionCost<T>(factors, b), [&](int64_t item, Team& member) {
    const auto lu = Matrix<const T>::Item(factors, item);
    const int32_t info = InfoOf(call, item) = DenseLu<T>::Inspect(member, lu);
    DenseLu<T>::Substitute(member, lu, Matrix<const int32_t>::Item(pivots, item), info, transpose,
                           Matrix<const T>::Item(b, item), Matrix<T>::Item(call.results[0], item));
  });
}

// Each seat's scratch holds the factors of one matrix, then its pivots, then what the lanes need.
template <class T>
class Solver {
 public:
  explicit Solver(const KernelCall& call)
      : call_(call),
        a_(call.operands[0]),
        b_(call.operands[1]),
        n_(a_.rows),
        pivots_offset_(AlignedBytes<T>(n_ * n_)),
        lanes_offset_(pivots_offset_ + AlignedBytes<int32_t>(n_)),
        seat_bytes_(lanes_offset_) {
    if constexpr (!kIsComplex<T>) {
      if (SuitsLanes()) seat_bytes_ += AlignedBytes<std::byte>(LaneSolver<T>::ScratchBytes(n_, b_.cols));
    }
  }

  int64_t ScratchBytes(int threads) const {
    return (a_.item_stride == 0 ? 1 : Team::ItemsAtOnce(threads, call_.count, ItemCost())) * seat_bytes_;
  }

  void Run(Team& team) const {
    if (a_.item_stride == 0) return SolveShared(team);
    if constexpr (!kIsComplex<T>) {
      if (SuitsLanes()) return SolveInLanes(team);
    }
    team.ForEachItem(call_.count, ItemCost(), [&](int64_t item, Team& member) { SolveItem(member, item); });
  }

 private:
  bool SuitsLanes() const {
    return a_.item_stride != 0 && call_.count >= kLaneMinItems && n_ > 0 && n_ <= kLaneMaxOrder && b_.cols > 0 &&
           b_.cols <= kLaneMaxRightHandSides;
  }

  double ItemCost() const { return FactorCost<T>(a_) + SubstitutionCost<T>(a_, b_); }

  std::byte* Scratch(const Team& team) const { return call_.scratch + team.seat() * seat_bytes_; }
  Matrix<T> Factors(const Team& team) const {
    return Matrix<T>::ColumnMajor(reinterpret_cast<T*>(Scratch(team)), n_, n_);
  }
  MatrixBatch Pivots(const Team& team) const {
    return {.data = Scratch(team) + pivots_offset_, .dtype = DType::kInt32, .rows = n_, .cols = 1, .row_stride = 1};
  }

  int32_t Factor(Team& team, int64_t item) const {
    return DenseLu<T>::Factor(team, Matrix<const T>::Item(a_, item), Factors(team),
                              static_cast<int32_t*>(Pivots(team).data));
  }

  void SolveItem(Team& team, int64_t item) const {
    const int32_t info = InfoOf(call_, item) = Factor(team, item);
    DenseLu<T>::Substitute(team, Factors(team).Const(), Matrix<const int32_t>::Item(Pivots(team), 0), info,
                           Transpose::kNone, Matrix<const T>::Item(b_, item), Matrix<T>::Item(call_.results[0], item));
  }

  void SolveShared(Team& team) const {
    SubstituteShared(team, call_, Factors(team).Const(), Pivots(team), Factor(team, 0), Transpose::kNone);
  }

  void SolveInLanes(Team& team) const {
    const int64_t lanes = LaneSolver<T>::Lanes();
    team.Split(call_.count, lanes, (ItemCost() + kItemCost) / lanes, [&](Interval items, Team& member) {
      for (int64_t item = items.begin; item < items.end; ++item) InfoOf(call_, item) = 0;
      LaneSolver<T>::Solve(a_, b_, call_.results[0], items, Scratch(member) + lanes_offset_,
                           [&](int64_t item) { SolveItem(member, item); });
    });
  }

  const KernelCall& call_;
  const MatrixBatch& a_;
  const MatrixBatch& b_;
  int64_t n_;
  int64_t pivots_offset_;
  int64_t lanes_offset_;
  int64_t seat_bytes_;
};

}  // namespace

TeamKernel LuFactorKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() {
    return TeamKernel{LuFactor<T>, LuFactorScratchBytes<T>};
  });
}

TeamKernel LuSolveKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() { return TeamKernel{LuSolve<T>}; });
}

TeamKernel SolveKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() {
    return TeamKernel{[](Team& team, const KernelCall& call) { Solver<T>(call).Run(team); },
                      [](int threads, const KernelCall& call) { return Solver<T>(call).ScratchBytes(threads); }};
  });
}

}  // namespace linalg::cpu
