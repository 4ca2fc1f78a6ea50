#include "core/cpu/array/transform.h"
#include "core/cpu/kernels.h"
#include "core/cpu/sparse/krylov_system.h"
#include "core/ops/solvers/conditioning.h"

namespace linalg::cpu {
namespace {

template <class T>
bool AllFinite(Team& team, Matrix<const T> matrix) {
  for (int64_t j = 0; j < matrix.cols && matrix.rows > 0 && team.Proceed(kElementCost * matrix.rows); ++j) {
    for (int64_t i = 0; i < matrix.rows; ++i) {
      if (!IsFinite(matrix(i, j))) return false;
    }
  }
  return true;
}

// Over the columns of one item.
struct ItemStatus {
  int32_t info = 0;
  int32_t iterations = 0;
  double residual = 0;
};

template <class T>
class IterativeSolver {
 public:
  IterativeSolver(const KernelCall& call, Workspace& memory)
      : call_(call),
        pattern_(PatternOf(call)),
        settings_(IterativeSettings::From(*call.attributes, pattern_.rows)),
        reader_(call, memory),
        preconditioner_(settings_.preconditioner, pattern_, memory) {
    for (T*& vector : vectors_) vector = memory.Take<T>(pattern_.rows);
  }

  double cost() const {
    constexpr double kTypicalProducts = 30;
    return kTypicalProducts * kSparseTermCost<T> * (1.0 * pattern_.entries + pattern_.rows) *
               std::max<int64_t>(call_.results[0].cols, 1) +
           reader_.cost();
  }

  void Run(Team& team, int64_t item) {
    b_ = Matrix<const T>::Item(call_.operands[2], item);
    if (call_.operands[3].present) x0_ = Matrix<const T>::Item(call_.operands[3], item);
    x_ = Matrix<T>::Item(call_.results[0], item);
    entries_ = reader_.Of(pattern_, item);
    ItemStatus item_status{.info = Prepare(team)};
    if (item_status.info == 0) {
      for (int64_t j = 0; j < x_.cols && x_.rows > 0 && team.Proceed(kElementCost * x_.rows); ++j) {
        SolveColumn(team, {j, j + 1}, item_status);
      }
    } else {
      Fill(team, x_, NotANumber<T>());
      item_status.residual = NotANumber<double>();
    }
    *call_.results[1].item<int32_t>(item) = item_status.info;
    *call_.results[2].item<int32_t>(item) = item_status.iterations;
    *call_.results[3].item<double>(item) = item_status.residual;
  }

 private:
  // Returns `info`.
  int32_t Prepare(Team& team) {
    const bool finite = AllFinite(team, Matrix<const T>::ColumnMajor(entries_, pattern_.entries, 1)) &&
                        AllFinite(team, b_) && (!x0_ || AllFinite(team, *x0_));
    return finite ? preconditioner_.Compute(team, entries_).Info(pattern_) : kInfoNotFinite;
  }

  void SolveColumn(Team& team, Interval column, ItemStatus& item_status) {
    const std::optional<int> exponent = LargestExponent(b_.Columns(column));
    if (!exponent) return Fill(team, x_.Columns(column), T(0));
    KrylovSystem<T> system(team, pattern_, entries_, preconditioner_, vectors_, b_.Columns(column), *exponent);
    system.Guess(x0_ ? std::optional(x0_->Columns(column)) : std::nullopt);
    const double squared_norm = system.SquaredNormOfB();
    const krylov::Goal goal{settings_.rtol.value_or(-1), squared_norm, conditioning::kEpsilon<Real<T>>,
                            settings_.max_iterations};
    krylov::State<typename KrylovSystem<T>::Scalar> state;
    const bool ended = settings_.method == IterativeMethod::kCg ? krylov::Solve<krylov::Cg>(system, goal, state)
                                                                : krylov::Solve<krylov::Bicgstab>(system, goal, state);
    if (!ended) return;
    const krylov::Progress& progress = state.progress;
    system.Store(x_.Columns(column));

    const double residual = std::sqrt(progress.squared_residual / squared_norm);
    if (!state.Converged()) item_status.info = kInfoNotConverged;
    if (std::isnan(residual) || residual > item_status.residual) item_status.residual = residual;
    item_status.iterations = std::max(item_status.iterations, progress.iterations);
  }

  const KernelCall& call_;
  Pattern pattern_;
  IterativeSettings settings_;
  EntryReader<T> reader_;
  ItemPreconditioner<T> preconditioner_;
  typename KrylovSystem<T>::Vectors vectors_{};

  const T* entries_ = nullptr;
  Matrix<const T> b_;
  std::optional<Matrix<const T>> x0_;
  Matrix<T> x_;
};

const Registration kIterativeSolve("iterative_solve",
                                   []<class T>() { return ItemByItem<IterativeSolver<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
