#include "core/bench/item_sample.h"

#include <algorithm>
#include <numeric>

#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

constexpr int64_t kSampledLines = 12;

}  // namespace

double EpsilonOf(DType dtype) {
  if (IsHalf(dtype)) return dtype == DType::kFloat16 ? 0x1p-10 : 0x1p-7;
  return RealDTypeOf(dtype) == DType::kFloat32 ? 0x1p-23 : 0x1p-52;
}

double Norm(const Line& line) {
  return std::accumulate(line.begin(), line.end(), 0.0, [](double sum, auto value) { return sum + Magnitude(value); });
}

Wide Dot(const Line& a, const Line& b, int64_t terms) {
  Wide sum = 0;
  for (int64_t i = 0; i < terms; ++i) sum += Wide(a[i]) * Wide(b[i]);
  return sum;
}

double NormOfRows(const Lines& rows) {
  const size_t n = rows[0].size();
  double norm = 0;
  // The largest of many short sums overstates a whole column's; their mean does not.
  if (rows.size() < n) {
    for (const Line& row : rows) norm += Norm(row) / n;
    return norm;
  }
  for (size_t k = 0; k < n; ++k) {
    double column_sum = 0;
    for (const Line& row : rows) column_sum += Magnitude(row[k]);
    norm = std::max(norm, column_sum);
  }
  return norm;
}

ItemSample::ItemSample(Machine& machine, const Problem& problem, const Batches& results, int64_t item, uint64_t seed)
    : machine_(machine),
      problem_(problem),
      operands_(problem.operands),
      results_(results),
      item_(item),
      epsilon_(problem.variant.precision == Precision::kTf32 ? 0x1p-10 : EpsilonOf(problem.dtype)) {
  const int64_t most = problem.n <= kLargestWholeItem ? kLargestWholeItem : kSampledLines;
  rows_ = SpreadIndices(results[0].rows, most, RandomBits(seed, 0));
  cols_ = SpreadIndices(results[0].cols, most, RandomBits(seed, 1));
}

absl::StatusOr<Line> ItemSample::Vector(const MatrixBatch& batch) const {
  LINALG_ASSIGN_OR_RETURN(const Lines lines, FetchRows(machine_, batch.Transposed(), item_, {0}));
  return lines[0];
}

absl::StatusOr<double> ItemSample::SolutionRatio(const MatrixBatch& matrices,
                                                 const MatrixBatch& right_hand_sides) const {
  LINALG_ASSIGN_OR_RETURN(const Lines a, Rows(matrices));
  return SolutionRatio(a, right_hand_sides);
}

absl::StatusOr<double> ItemSample::SolutionRatio(const Lines& a, const MatrixBatch& right_hand_sides) const {
  LINALG_ASSIGN_OR_RETURN(const Lines b, Columns(right_hand_sides));
  LINALG_ASSIGN_OR_RETURN(const Lines x, Columns(results_[0]));
  const double a_norm = NormOfRows(a);
  double worst = 0;
  for (size_t j = 0; j < cols_.size(); ++j) {
    double residual = 0;
    for (size_t i = 0; i < rows_.size(); ++i) residual += Magnitude(Wide(b[j][rows_[i]]) - Dot(a[i], x[j], problem_.n));
    worst = Worse(worst, residual / (a_norm * Norm(x[j]) * epsilon_ / 2));
  }
  return worst;
}

}  // namespace linalg::bench
