// sparse_triangular_solve, ilu0 and ic0.
#include "core/cpu/array/transform.h"
#include "core/cpu/kernels.h"
#include "core/cpu/sparse/incomplete_factors.h"
#include "core/cpu/sparse/sparse_triangle.h"

namespace linalg::cpu {
namespace {

// Returns whether the item is OK. The result of one that is not becomes NaN.
template <class T>
bool Report(Team& team, const KernelCall& call, int64_t item, Singularities found) {
  const PatternInfo& pattern = call.patterns[0];
  const int32_t info = *call.results[1].item<int32_t>(item) = found.Info(pattern);
  *call.results[2].item<int32_t>(item) = pattern.ReportedRow(found.symbolic_row);
  *call.results[3].item<int32_t>(item) = pattern.ReportedRow(found.numeric_row);
  if (info != 0) Fill(team, Matrix<T>::Item(call.results[0], item), NotANumber<T>());
  return info == 0;
}

template <class T>
class TriangleSolver {
 public:
  TriangleSolver(const KernelCall& call, Workspace& memory)
      : call_(call),
        pattern_(PatternOf(call)),
        settings_(TriangularSettings::From(*call.attributes)),
        reader_(call, memory) {}

  double cost() const { return ColumnCost() * (call_.results[0].cols + 1) + reader_.cost(); }

  void Run(Team& team, int64_t item) const {
    const SparseTriangle<T> triangle{pattern_, reader_.Of(pattern_, item), settings_.triangle,
                                     settings_.unit_diagonal ? Diagonal::kUnit : Diagonal::kStored};
    const auto x = Matrix<T>::Item(call_.results[0], item);
    if (!Report<T>(team, call_, item, triangle.Inspect(settings_.tolerance)) || x.size() == 0) return;
    CopyMatrix(team, Matrix<const T>::Item(call_.operands[2], item), x);
    team.Split(x.cols, 1, ColumnCost(), [&](Interval columns, Team&) {
      for (int64_t j = columns.begin; j < columns.end; ++j) triangle.Solve(settings_.trans, &x(0, j), x.row_stride);
    });
  }

 private:
  double ColumnCost() const { return kSparseTermCost<T> * (pattern_.entries / 2.0 + pattern_.rows); }

  const KernelCall& call_;
  Pattern pattern_;
  TriangularSettings settings_;
  EntryReader<T> reader_;
};

template <class T, bool kCholesky>
class Factorizer {
 public:
  Factorizer(const KernelCall& call, Workspace& memory)
      : call_(call),
        pattern_(PatternOf(call)),
        tolerance_(PivotTolerance(*call.attributes)),
        factors_(pattern_, memory) {}

  double cost() const {
    const double terms = kCholesky ? pattern_.ic_terms : pattern_.ilu_terms;
    return kSparseTermCost<T> * (terms + pattern_.stored + pattern_.rows);
  }

  void Run(Team& team, int64_t item) {
    GatherEntries(pattern_, Matrix<const T>::Item(call_.operands[0], item), factors_.entries());
    const Singularities found =
        kCholesky ? factors_.FactorCholesky(team, tolerance_) : factors_.FactorLu(team, tolerance_);
    if (!Report<T>(team, call_, item, found)) return;
    ScatterEntries(pattern_, factors_.entries(), Matrix<T>::Item(call_.results[0], item));
  }

 private:
  const KernelCall& call_;
  Pattern pattern_;
  double tolerance_;
  IncompleteFactors<T> factors_;
};

const Registration kIc0("ic0", []<class T>() { return ItemByItem<Factorizer<T, /*kCholesky=*/true>>::kKernel; });
const Registration kIlu0("ilu0", []<class T>() { return ItemByItem<Factorizer<T, /*kCholesky=*/false>>::kKernel; });
const Registration kSolve("sparse_triangular_solve", []<class T>() { return ItemByItem<TriangleSolver<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
