// lu_factor, lu_solve and solve.
#include "core/ops/lu.h"

#include "core/cpu/dense_lu.h"
#include "core/cpu/kernels.h"
#include "core/cpu/lane_lu.h"
#include "core/cpu/lu_factors.h"
#include "core/cpu/simd.h"

namespace linalg::cpu {
namespace {

template <class T>
int64_t AlignedBytes(int64_t elements) {
  return RoundUp(elements * sizeof(T), kHostAlignment);
}

int32_t& InfoOf(const KernelCall& call, int64_t item) { return *call.results.back().item<int32_t>(item); }

// How a call's items are shared among threads: in groups of SIMD lanes if they suit that, and otherwise one by one.
// Each seat's scratch holds what a single item needs, then what the lanes need.
template <class T>
class Schedule {
 public:
  using InLanes = void(const KernelCall&, Interval, std::byte*, typename LaneLu<T>::Redo);

  Schedule(const KernelCall& call, double item_cost, int64_t item_bytes)
      : call_(call), item_cost_(item_cost), item_bytes_(item_bytes) {}

  // Opts for the lanes if the first operand and the batch suit them.
  void Offer(InLanes* in_lanes, int64_t right_hand_sides) {
    const MatrixBatch& a = call_.operands[0];
    if (a.rows == a.cols && SuitsLanes(a.rows, kLaneLuOrder, call_.count, kLanes<T>) &&
        right_hand_sides <= kLaneRightHandSides) {
      in_lanes_ = in_lanes;
      lane_bytes_ = AlignedBytes<std::byte>(LaneLu<T>::ScratchBytes(a.rows, right_hand_sides));
    }
  }

  int64_t ScratchBytes(int threads) const {
    const int64_t seats = in_lanes_ == nullptr ? Team::ItemsAtOnce(threads, call_.count, item_cost_)
                                               : std::min<int64_t>(threads, CeilDiv(call_.count, kLanes<T>));
    return seats * (item_bytes_ + lane_bytes_);
  }

  // Calls one_item(item, team, scratch) for each item that the lanes do not settle.
  void Run(Team& team, absl::FunctionRef<void(int64_t, Team&, std::byte*)> one_item) const {
    const auto scratch = [&](const Team& member) {
      return call_.scratch + member.seat() * (item_bytes_ + lane_bytes_);
    };
    if (in_lanes_ == nullptr) {
      return team.ForEachItem(call_.count, item_cost_,
                              [&](int64_t item, Team& member) { one_item(item, member, scratch(member)); });
    }
    team.Split(call_.count, kLanes<T>, (item_cost_ + kItemCost) / kLaneGain, [&](Interval items, Team& member) {
      in_lanes_(call_, items, scratch(member) + item_bytes_,
                [&](int64_t item) { one_item(item, member, scratch(member)); });
    });
  }

 private:
  const KernelCall& call_;
  double item_cost_;
  int64_t item_bytes_;
  InLanes* in_lanes_ = nullptr;
  int64_t lane_bytes_ = 0;
};

template <class T>
Schedule<T> ScheduleLuFactor(const KernelCall& call) {
  const MatrixBatch& a = call.operands[0];
  Schedule<T> schedule(call, LuCost<T>(a), DenseLu<T>::ScratchBytes(Matrix<T>::Item(call.results[0], 0)));
  schedule.Offer(LaneLu<T>::Factor, /*right_hand_sides=*/0);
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
  Schedule<T> schedule(call, SubstitutionCost<T>(factors, b), /*item_bytes=*/0);
  if (factors.item_stride != 0 && b.cols > 0) schedule.Offer(LaneLu<T>::Substitute, b.cols);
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
    return SubstituteShared(team, call, lu, pivots, DenseLu<T>::Inspect(team, lu), transpose);
  }
  ScheduleLuSolve<T>(call).Run(team, [&](int64_t item, Team& member, std::byte* /*scratch*/) {
    const auto lu = Matrix<const T>::Item(factors, item);
    const int32_t info = InfoOf(call, item) = DenseLu<T>::Inspect(member, lu);
    DenseLu<T>::Substitute(member, lu, Matrix<const int32_t>::Item(pivots, item), info, transpose,
                           Matrix<const T>::Item(b, item), Matrix<T>::Item(call.results[0], item));
  });
}

// An item's scratch holds its factors, then its pivots, then what factoring needs.
template <class T>
class Solver {
 public:
  explicit Solver(const KernelCall& call)
      : call_(call),
        a_(call.operands[0]),
        b_(call.operands[1]),
        n_(a_.rows),
        pivots_offset_(AlignedBytes<T>(n_ * n_)),
        work_offset_(pivots_offset_ + AlignedBytes<int32_t>(n_)),
        item_bytes_(work_offset_ + DenseLu<T>::ScratchBytes(Factors(nullptr))) {}

  int64_t ScratchBytes(int threads) const {
    return a_.item_stride == 0 ? item_bytes_ : MakeSchedule().ScratchBytes(threads);
  }

  void Run(Team& team) const {
    if (a_.item_stride == 0) {
      const int32_t info = Factor(team, 0, call_.scratch);
      return SubstituteShared(team, call_, Factors(call_.scratch).Const(), Pivots(call_.scratch), info,
                              Transpose::kNone);
    }
    MakeSchedule().Run(team, [&](int64_t item, Team& member, std::byte* scratch) {
      const int32_t info = InfoOf(call_, item) = Factor(member, item, scratch);
      DenseLu<T>::Substitute(member, Factors(scratch).Const(), Matrix<const int32_t>::Item(Pivots(scratch), 0), info,
                             Transpose::kNone, Matrix<const T>::Item(b_, item),
                             Matrix<T>::Item(call_.results[0], item));
    });
  }

 private:
  Schedule<T> MakeSchedule() const {
    Schedule<T> schedule(call_, LuCost<T>(a_) + SubstitutionCost<T>(a_, b_), item_bytes_);
    if (b_.cols > 0) schedule.Offer(LaneLu<T>::Solve, b_.cols);
    return schedule;
  }

  // A single panel is factored where it lies if it is column-major. A larger matrix swaps faster if it is row-major.
  Matrix<T> Factors(std::byte* scratch) const {
    const auto factors = Matrix<T>::ColumnMajor(reinterpret_cast<T*>(scratch), n_, n_);
    return n_ <= kSinglePanelOrder ? factors : factors.Transposed();
  }

  MatrixBatch Pivots(std::byte* scratch) const {
    return {.data = scratch + pivots_offset_, .dtype = DType::kInt32, .rows = n_, .cols = 1, .row_stride = 1};
  }

  int32_t Factor(Team& team, int64_t item, std::byte* scratch) const {
    return DenseLu<T>::Factor(team, Matrix<const T>::Item(a_, item), Factors(scratch),
                              static_cast<int32_t*>(Pivots(scratch).data), scratch + work_offset_);
  }

  const KernelCall& call_;
  const MatrixBatch& a_;
  const MatrixBatch& b_;
  int64_t n_;
  int64_t pivots_offset_;
  int64_t work_offset_;
  int64_t item_bytes_;
};

}  // namespace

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

TeamKernel SolveKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() {
    return TeamKernel{[](Team& team, const KernelCall& call) { Solver<T>(call).Run(team); },
                      [](int threads, const KernelCall& call) { return Solver<T>(call).ScratchBytes(threads); }};
  });
}

}  // namespace linalg::cpu
