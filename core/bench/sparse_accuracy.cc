#include "core/bench/sparse_accuracy.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/bench/sample.h"
#include "core/bench/sparse_problem.h"
#include "core/ops/registry.h"
#include "core/ops/sparse/sparse.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

using Wide = std::complex<long double>;

constexpr int64_t kSampledRows = 256;
constexpr int64_t kSampledColumns = 4;

// Terms that should cancel.
class Balance {
 public:
  void Add(Wide term) {
    sum_ += term;
    magnitudes_ += std::abs(term.real()) + std::abs(term.imag());
    ++terms_;
  }

  Wide sum() const { return sum_; }

  // What is left over what rounding explains, which grows with the root of a long sum's length.
  double Ratio(DType dtype) const {
    const bool single = dtype == DType::kFloat32 || dtype == DType::kComplex64;
    const long double epsilon = single ? 0x1p-23 : 0x1p-52;
    const long double underflow = single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
    const long double allowed = (epsilon * magnitudes_ + underflow) * std::max(1.0, std::sqrt(terms_ / 256.0));
    return (std::abs(sum_.real()) + std::abs(sum_.imag())) / allowed;
  }

 private:
  Wide sum_ = 0;
  long double magnitudes_ = 0;
  int64_t terms_ = 0;
};

class ItemCheck {
 public:
  ItemCheck(Machine& machine, const Problem& problem, const MatrixBatch& result, int64_t item)
      : problem_(problem),
        offsets_(problem.source->offsets),
        indices_(problem.source->indices),
        a_(machine, problem.stored[kSparseValues], item),
        b_(machine, problem.stored[IsIncompleteFactorization(problem) ? kSparseValues : kSparseB], item),
        result_(machine, result, item) {}

  absl::StatusOr<double> Ratio(uint64_t seed) {
    const Indices columns = SpreadIndices(problem_.right_hand_sides, kSampledColumns, RandomBits(seed, 0));
    if (problem_.Is(IterativeSolveOperation())) {
      for (const int64_t column : columns) worst_ = Worse(worst_, ResidualOverGoal(column));
    } else {
      Indices rows = SpreadIndices(problem_.n, kSampledRows, RandomBits(seed, 1));
      if (problem_.n > kSampledRows) rows.push_back(LongestRow());
      for (const int64_t row : rows) CheckRow(row, columns);
    }
    for (const ItemReader* reader : {&a_, &b_, &result_}) LINALG_RETURN_IF_ERROR(reader->status());
    return worst_;
  }

 private:
  int64_t LongestRow() const {
    int64_t longest = 0;
    for (int64_t row = 1; row < problem_.n; ++row) {
      if (offsets_[row + 1] - offsets_[row] > offsets_[longest + 1] - offsets_[longest]) longest = row;
    }
    return longest;
  }

  void Note(const Balance& balance) { worst_ = Worse(worst_, balance.Ratio(problem_.dtype)); }

  void CheckRow(int64_t row, const Indices& columns) {
    if (IsIncompleteFactorization(problem_)) return CheckFactors(row);
    for (const int64_t column : columns) {
      Note(IsSparseProduct(problem_) ? ProductLess(result_, b_, row, column, problem_.n)
                                     : ProductLess(b_, result_, row, column, row + 1));
    }
  }

  // An element of A x - y, from A's columns before `end`.
  Balance ProductLess(ItemReader& y, ItemReader& x, int64_t row, int64_t column, int64_t end) {
    Balance balance;
    balance.Add(-Wide(y.At(row, column)));
    for (int32_t entry = offsets_[row]; entry < offsets_[row + 1] && indices_[entry] < end; ++entry) {
      balance.Add(Wide(a_.At(entry)) * Wide(x.At(indices_[entry], column)));
    }
    return balance;
  }

  double ResidualOverGoal(int64_t column) {
    long double residual = 0;
    long double b = 0;
    for (int64_t row = 0; row < problem_.n; ++row) {
      residual += std::norm(ProductLess(b_, result_, row, column, problem_.n).sum());
      b += std::norm(Wide(b_.At(row, column)));
    }
    if (residual == 0) return 0;
    return std::sqrt(residual / b) / problem_.rtol();
  }

  // L U - A on the row's entries, or L L^H - A on those of the lower triangle.
  void CheckFactors(int64_t row) {
    const bool cholesky = problem_.Is(Ic0Operation());
    const int32_t begin = offsets_[row];
    const int32_t end = offsets_[row + 1];
    std::vector<Balance> balances(end - begin);
    for (int32_t entry = begin; entry < end; ++entry) {
      const int32_t other = indices_[entry];
      Balance& balance = balances[entry - begin];
      if (cholesky && other > row) break;
      const Wide a = a_.At(entry);
      balance.Add(cholesky && other == row ? -a.real() : -a);
      if (!cholesky && other >= row) {
        balance.Add(result_.At(entry));  // Times the 1 on L's diagonal.
        continue;
      }
      for (int32_t theirs = offsets_[other]; theirs < offsets_[other + 1]; ++theirs) {
        const int32_t column = indices_[theirs];
        const int32_t ours =
            std::lower_bound(indices_.begin() + begin, indices_.begin() + end, column) - indices_.begin();
        if (ours == end || indices_[ours] != column) continue;
        if (cholesky && column <= other) balance.Add(Wide(result_.At(ours)) * std::conj(Wide(result_.At(theirs))));
        if (!cholesky && column >= other)
          balances[ours - begin].Add(Wide(result_.At(entry)) * Wide(result_.At(theirs)));
      }
    }
    for (const Balance& balance : balances) Note(balance);
  }

  const Problem& problem_;
  const std::vector<int32_t>& offsets_;
  const std::vector<int32_t>& indices_;
  ItemReader a_;
  ItemReader b_;
  ItemReader result_;
  double worst_ = 0;
};

}  // namespace

absl::StatusOr<double> SparseItemError(Machine& machine, const Problem& problem, const MatrixBatch& result,
                                       int64_t item, uint64_t seed) {
  return ItemCheck(machine, problem, result, item).Ratio(seed);
}

absl::StatusOr<int> MostIterations(Machine& machine, const Problem& problem, const Batches& results) {
  const MatrixBatch& iterations = results[*FindParameter(problem.operation->signature.results, "iterations")];
  std::vector<int32_t> counts(problem.count);
  LINALG_RETURN_IF_ERROR(machine.CopyBytes(reinterpret_cast<std::byte*>(counts.data()), ItemData(iterations, 0),
                                           problem.count * ItemBytes(iterations)));
  return *std::max_element(counts.begin(), counts.end());
}

}  // namespace linalg::bench
