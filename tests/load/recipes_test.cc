// The right answers come from textbook loops here; the executable's tests give the recipes the daemon's.
#include "client/load/recipes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "client/load/problem.h"
#include "client/load/sparsity.h"
#include "core/ops/registry.h"

namespace linalgd::load {
namespace {

using linalg::DType;
using Rows = std::vector<std::vector<Scalar>>;

template <class Entry>
Rows Tabulate(int64_t rows, int64_t cols, Entry entry) {
  Rows table(rows, std::vector<Scalar>(cols));
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; ++col) table[row][col] = entry(row, col);
  }
  return table;
}

Rows RowsOf(const Matrix& matrix) { return Tabulate(matrix.rows, matrix.cols, matrix); }

Rows Swapped(Rows rows, const Rows& pivots) {
  for (size_t k = 0; k < pivots.size(); ++k) std::swap(rows[k], rows[static_cast<size_t>(pivots[k][0].real()) - 1]);
  return rows;
}

void Subtract(std::vector<Scalar>& row, Scalar factor, const std::vector<Scalar>& other, size_t first = 0) {
  for (size_t col = first; col < row.size(); ++col) row[col] -= factor * other[col];
}

// The factors and the pivots.
std::vector<Rows> Factor(Rows a) {
  Rows pivots;
  for (size_t k = 0; k < std::min(a.size(), a[0].size()); ++k) {
    size_t best = k;
    for (size_t row = k; row < a.size(); ++row) best = std::abs(a[row][k]) > std::abs(a[best][k]) ? row : best;
    pivots.push_back({best + 1.0});
    std::swap(a[k], a[best]);
    for (size_t row = k + 1; row < a.size(); ++row) Subtract(a[row], a[row][k] /= a[k][k], a[k], k + 1);
  }
  return {a, pivots};
}

Rows Substitute(const Rows& lu, const Rows& pivots, const Rows& b) {
  Rows x = Swapped(b, pivots);
  for (size_t row = 0; row < x.size(); ++row) {
    for (size_t k = 0; k < row; ++k) Subtract(x[row], lu[row][k], x[k]);
  }
  for (size_t row = x.size(); row-- > 0;) {
    for (size_t k = row + 1; k < x.size(); ++k) Subtract(x[row], lu[row][k], x[k]);
    for (Scalar& entry : x[row]) entry /= lu[row][row];
  }
  return x;
}

// The (row, column) of each value of a CSR pattern.
using Places = std::vector<std::pair<size_t, size_t>>;

Places PlacesOf(const SparsePattern& csr) {
  Places places;
  for (int64_t row = 0; row < csr.rows(); ++row) {
    for (int32_t p = csr.offsets()[row]; p < csr.offsets()[row + 1]; ++p) places.emplace_back(row, csr.indices()[p]);
  }
  return places;
}

Rows ValuesAt(const Rows& a, const Places& places) {
  return Tabulate(std::ssize(places), 1, [&](int64_t p, int64_t) { return a[places[p].first][places[p].second]; });
}

Rows IncompleteLu(Rows a, const Places& places) {
  for (const auto& [row, col] : places) {
    for (size_t k = 0; k < std::min(row, col); ++k) a[row][col] -= a[row][k] * a[k][col];
    if (col < row) a[row][col] /= a[col][col];
  }
  return a;
}

// `a` is a lower triangle.
Rows IncompleteCholesky(Rows a, const Places& places) {
  for (const auto& [row, col] : places) {
    if (col > row) continue;
    for (size_t k = 0; k < col; ++k) a[row][col] -= a[row][k] * std::conj(a[col][k]);
    a[row][col] = col < row ? a[row][col] / a[col][col] : std::sqrt(a[row][col].real());
  }
  return a;
}

Rows Solved(const Rows& a, const Rows& b) {
  const std::vector<Rows> factors = Factor(a);
  return Substitute(factors[0], factors[1], b);
}

Rows Product(const Rows& a, const Matrix& b) {
  return Tabulate(std::ssize(a), b.cols, [&](int64_t row, int64_t col) {
    Scalar sum;
    for (int64_t k = 0; k < b.rows; ++k) sum += a[row][k] * b(k, col);
    return sum;
  });
}

Rows Adjoint(const Rows& a) {
  return Tabulate(std::ssize(a[0]), std::ssize(a), [&](int64_t i, int64_t j) { return std::conj(a[j][i]); });
}

double Norm(const Rows& a) {
  double norm = 0;
  for (const std::vector<Scalar>& column : Adjoint(a)) {
    double sum = 0;
    for (const Scalar entry : column) sum += std::abs(entry);
    norm = std::max(norm, sum);
  }
  return norm;
}

Rows Inverted(const Rows& a) {
  return Solved(a, Tabulate(std::ssize(a), std::ssize(a), [](int64_t i, int64_t j) { return i == j; }));
}

Scalar Determinant(const Rows& a) {
  const std::vector<Rows> factors = Factor(a);
  Scalar product = 1;
  for (size_t k = 0; k < a.size(); ++k) product *= factors[0][k][k] * (factors[1][k][0] == k + 1.0 ? 1.0 : -1.0);
  return product;
}

Rows Single(Scalar number) { return {std::vector{number}}; }

std::vector<Rows> SolvedWithReport(const Rows& a, const Rows& b) {
  return {Solved(a, b), Single(1e-16), Single(1 / (Norm(a) * Norm(Inverted(a)))), Single(1e-15)};
}

// Each is empty for an operation that it does not know.

std::vector<Rows> SparseReference(std::string_view operation, const SparsePattern& csr, Matrices in) {
  Places places = PlacesOf(csr);
  Rows a(csr.rows(), std::vector<Scalar>(csr.columns()));
  for (int64_t p = 0; p < std::ssize(places); ++p) a[places[p].first][places[p].second] = in[0](p);
  const Rows lower = Tabulate(csr.rows(), csr.columns(), [&](int64_t i, int64_t j) { return j > i ? 0 : a[i][j]; });
  if (operation == "sparse_gemm" || operation == "sparse_gemv") return {Product(a, in[1])};
  if (operation == "sparse_triangular_solve") return {Solved(lower, RowsOf(in[1]))};
  if (operation == "ilu0") return {ValuesAt(IncompleteLu(a, places), places)};
  if (operation == "ic0") return {ValuesAt(IncompleteCholesky(lower, places), places)};
  if (operation == "iterative_solve") return {Solved(a, RowsOf(in[1]))};
  if (operation == "sparse_to_dense") return {a};
  if (operation != "sparse_repack") return {};
  std::sort(places.begin(), places.end(),
            [](const auto& p, const auto& q) { return std::tie(p.second, p.first) < std::tie(q.second, q.first); });
  return {ValuesAt(a, places)};
}

std::vector<Rows> SolverReference(std::string_view operation, Matrices in) {
  const Rows a = RowsOf(in[0]);
  const Rows b = RowsOf(in.back());
  if (operation == "least_squares") return {Solved(Product(Adjoint(a), in[0]), Product(Adjoint(a), in[1]))};
  if (operation == "solve_with_report") return SolvedWithReport(a, b);
  if (operation == "inverse") return {Inverted(a)};
  const Scalar det = Determinant(a);
  if (operation == "det") return {Single(det)};
  if (operation == "slogdet") return {Single(det / std::abs(det)), Single(std::log(std::abs(det)))};

  const int64_t n = in[0].rows;
  const Rows lower = Tabulate(n, n, [&](int64_t i, int64_t j) { return j > i ? 0 : a[i][j]; });
  const Rows hermitian = Tabulate(n, n, [&](int64_t i, int64_t j) { return j > i ? std::conj(a[j][i]) : a[i][j]; });
  if (operation == "triangular_solve") return {Solved(lower, b)};
  if (operation == "cholesky_solve") return {Solved(Adjoint(lower), Solved(lower, b))};
  if (operation == "positive_solve") return {Solved(hermitian, b)};
  if (operation == "positive_solve_with_report") return SolvedWithReport(hermitian, b);
  if (operation != "cholesky") return {};
  Places all;
  for (int64_t k = 0; k < n * n; ++k) all.emplace_back(k / n, k % n);
  return {IncompleteCholesky(lower, all)};
}

std::vector<Rows> Reference(std::string_view operation, Matrices in) {
  const Matrix& a = in[0];
  if (operation == "gemm" || operation == "gemv") return {Product(RowsOf(a), in[1])};
  if (operation == "dgmm") return {Tabulate(a.rows, a.cols, [&](int64_t i, int64_t j) { return a(i, j) * in[1](j); })};
  if (operation == "add")
    return {Tabulate(a.rows, a.cols, [&](int64_t i, int64_t j) { return a(i, j) + in[1](i, j); })};
  if (operation == "swap_rows") return {Swapped(RowsOf(a), RowsOf(in[1]))};
  if (operation == "lu_factor") return Factor(RowsOf(a));
  if (operation == "lu_solve") return {Substitute(RowsOf(a), RowsOf(in[1]), RowsOf(in[2]))};
  if (operation == "solve") return {Solved(RowsOf(a), RowsOf(in[1]))};
  if (operation == "astype") return {RowsOf(a)};
  return SolverReference(operation, in);
}

// Far below any entry's size, but beyond rounding, and beyond where an iteration stops.
double Nudge(DType dtype, bool iterates) {
  if (dtype == DType::kInt32) return 1;
  if (IsHalf(dtype)) return 0.1;
  if (dtype != DType::kFloat64 && dtype != DType::kComplex128) return 1e-3;
  return iterates ? 1e-7 : 1e-11;
}

std::vector<Scalar> WrongsFor(Scalar right, DType dtype, bool iterates) {
  const double nudge = Nudge(dtype, iterates);
  std::vector<Scalar> wrongs = {right + nudge, right - nudge};
  if (IsComplex(dtype)) wrongs.push_back(right + Scalar(0, nudge));
  if (dtype != DType::kInt32) wrongs.insert(wrongs.end(), {Scalar(NAN), Scalar(INFINITY)});
  return wrongs;
}

// A report's figures are estimates, which only a gross mistake makes wrong.
std::vector<Scalar> WrongFiguresFor(Scalar right, size_t result) {
  if (result == 3) return {NAN, INFINITY, -right, 0, 100};  // The error bound.
  const bool is_rcond = result == 2;
  return {NAN, INFINITY, -right, is_rcond ? 100.0 * right : 1e-4, is_rcond ? right / 10.0 : 1};
}

// Every operation and dtype, with axes that all differ.
std::vector<WorkloadSpec> EverySpec() {
  const std::map<std::string_view, std::vector<std::map<char, int64_t>>> axes = {
      {"gemm", {{{'m', 3}, {'k', 4}}}},
      {"lu_factor", {{{'m', 3}}, {{'n', 3}}}},
      {"lu_solve", {{{'k', 2}}}},
      {"solve", {{{'k', 2}}}},
      {"swap_rows", {{{'n', 3}, {'p', 4}}}},
      {"cholesky", {{{'n', 6}}}},
      {"cholesky_solve", {{{'k', 2}}}},
      {"positive_solve", {{{'k', 2}}}},
      {"triangular_solve", {{{'k', 2}}}},
      {"inverse", {{{'n', 6}}}},
      {"slogdet", {{{'n', 6}}, {{'n', 40}}}},
      {"det", {{{'n', 6}}, {{'n', 40}}}},
      {"least_squares", {{{'k', 2}}}},
      {"solve_with_report", {{{'k', 2}}}},
      {"positive_solve_with_report", {{{'k', 2}}}},
      {"sparse_gemm", {{{'m', 3}, {'n', 2}}}},
      {"sparse_triangular_solve", {{{'k', 2}}}},
      {"ilu0", {{{'n', 6}}}},
      {"ic0", {{{'n', 6}}}},
      {"iterative_solve", {{{'k', 2}}}},
  };
  const std::vector<std::map<char, int64_t>> usual = {{{'m', 3}}};
  std::vector<WorkloadSpec> specs;
  for (const linalg::Operation* operation : linalg::AllOperations()) {
    for (const DType dtype : operation->dtypes) {
      if (IsInteger(dtype)) continue;  // No flag names them.
      for (const auto& some : axes.contains(operation->name) ? axes.at(operation->name) : usual) {
        specs.push_back({.operation = std::string(operation->name),
                         .dtype = dtype,
                         .size = 5,
                         .axes = some,
                         .row_entries = 4,
                         .batch = 2});
      }
    }
  }
  for (const DType to : {DType::kFloat16, DType::kBfloat16, DType::kComplex64}) {
    specs.push_back({.operation = "astype", .to = to, .size = 5, .batch = 2});
  }
  return specs;
}

class RecipeTest : public testing::TestWithParam<WorkloadSpec> {
 protected:
  // Leaves the right answer for item 1 in `answer_`.
  void SetUp() override {
    const absl::StatusOr<Problem> problem = Problem::From(GetParam());
    ASSERT_TRUE(problem.ok()) << problem.status();
    problem_ = *problem;
    ASSERT_EQ(problem_.MakePatterns(random_), absl::OkStatus());
    operands_ = problem_.MakeOperands(random_).value();
    std::vector<Matrix> in;
    in.reserve(operands_.size());
    for (size_t i = 0; i < operands_.size(); ++i) in.push_back(problem_.operands[i].Item(operands_[i], 1));
    const std::string& operation = GetParam().operation;
    const std::vector<Rows> right =
        problem_.patterns.empty() ? Reference(operation, in) : SparseReference(operation, problem_.patterns[0], in);
    ASSERT_EQ(right.size(), problem_.results.size()) << "Reference lacks this operation";
    for (const Port& port : problem_.results) answer_.push_back(linalg::AllocateHost(port.item_bytes()).value());
    ForEachEntry([&](size_t i, const Matrix& result, int64_t row, int64_t col) {
      result.Set(row, col, right[i].at(row).at(col));
    });
  }

  template <class Visit>
  void ForEachEntry(Visit visit) {
    for (size_t i = 0; i < answer_.size(); ++i) {
      const Matrix result = problem_.results[i].Item(answer_[i], 0);
      for (int64_t k = 0; k < result.rows * result.cols; ++k) visit(i, result, k / result.cols, k % result.cols);
    }
  }

  bool IsRightFor(int64_t item) { return problem_.IsRight(operands_, item, answer_, random_); }

 private:
  Random random_{1};
  Problem problem_;
  Buffers operands_;
  Buffers answer_;
};

TEST_P(RecipeTest, AcceptsAnAnswerOnlyForItsOwnItem) {
  EXPECT_TRUE(IsRightFor(1));
  EXPECT_FALSE(IsRightFor(0));
}

TEST_P(RecipeTest, RejectsAnAnswerWithAnyOneEntryCorrupted) {
  ForEachEntry([&](size_t i, const Matrix& result, int64_t row, int64_t col) {
    const Scalar right = result(row, col);
    const bool is_figure = i > 0 && GetParam().operation.ends_with("_with_report");
    const std::vector<Scalar> wrongs =
        is_figure ? WrongFiguresFor(right, i) : WrongsFor(right, result.dtype, GetParam().iterates());
    for (const Scalar wrong : wrongs) {
      result.Set(row, col, wrong);
      EXPECT_FALSE(IsRightFor(1)) << "result " << i << " (" << row << ", " << col << "): " << wrong << " for " << right;
    }
    result.Set(row, col, right);
  });
  EXPECT_TRUE(IsRightFor(1));
}

INSTANTIATE_TEST_SUITE_P(Every, RecipeTest, testing::ValuesIn(EverySpec()), [](const auto& info) {
  return info.param.operation + "_" + std::string(NameOf(info.param.dtype)) + "_" + std::to_string(info.index);
});

TEST(RandomPatternTest, HasItsDiagonalAndSoManyEntriesInEachRow) {
  Random random(1);
  for (int64_t n = 1; n <= 8; ++n) {
    for (int64_t row_entries = 1; row_entries <= n; ++row_entries) {
      const Places places = PlacesOf(RandomPattern(n, n, row_entries, random).value());
      const std::set distinct(places.begin(), places.end());
      ASSERT_EQ(Places(distinct.begin(), distinct.end()), places);
      ASSERT_EQ(std::ssize(places), n * row_entries);
      for (const auto& [row, col] : places) {
        EXPECT_TRUE(distinct.contains({row, row}));
        EXPECT_TRUE(row_entries % 2 == 0 || distinct.contains({col, row}));
      }
    }
  }
}

TEST(RecipesTest, EveryRegisteredOperationHasOne) {
  for (const linalg::Operation* operation : linalg::AllOperations()) {
    EXPECT_NE(FindRecipe(operation->name), nullptr) << "add " << operation->name << " to client/load/recipes.cc";
  }
}

}  // namespace
}  // namespace linalgd::load
