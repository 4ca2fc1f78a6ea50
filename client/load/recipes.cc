// Each check costs one matrix-vector product, and shares no code with a back end.
#include "client/load/recipes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "client/load/determinant_recipes.h"
#include "client/load/rounding.h"
#include "client/load/solver_recipes.h"
#include "client/load/sparse_recipes.h"

namespace linalgd::load {
namespace {

// Of columns [begin, end) of one row.
Sum Dot(const Matrix& a, int64_t row, const std::vector<Scalar>& x, int64_t begin, int64_t end) {
  Sum sum;
  for (int64_t k = begin; k < end; ++k) sum.Add(a(row, k) * x[k]);
  return sum;
}

// Nothing if a pivot is not one of the rows from its own on.
std::optional<std::vector<Scalar>> Swapped(std::vector<Scalar> column, const Matrix& pivots) {
  for (int64_t k = 0; k < pivots.rows; ++k) {
    const auto other = static_cast<int64_t>(pivots(k).real()) - 1;
    if (other < k || other >= std::ssize(column)) return std::nullopt;
    std::swap(column[k], column[other]);
  }
  return column;
}

// One row of L y, where L is the unit lower triangle of `lu`.
Sum LowerDot(const Matrix& lu, int64_t row, const std::vector<Scalar>& y) {
  Sum sum = Dot(lu, row, y, 0, std::min(row, std::ssize(y)));
  return row < std::ssize(y) ? sum.Add(y[row]) : sum;
}

double ProductError(Matrices in, Matrices out, int64_t column) {
  const std::vector<Scalar> b = in[1].Column(column);
  return EntryError(out[0], column, in[0].cols, [&](int64_t row) { return Dot(in[0], row, b, 0, in[0].cols); });
}

double DgmmError(Matrices in, Matrices out, int64_t column) {
  return EntryError(out[0], column, 1, [&](int64_t row) { return Sum().Add(in[0](row, column) * in[1](column)); });
}

double AddError(Matrices in, Matrices out, int64_t column) {
  return EntryError(out[0], column, 2,
                    [&](int64_t row) { return Sum().Add(in[0](row, column)).Add(in[1](row, column)); });
}

double LuFactorError(Matrices in, Matrices out, int64_t column) {
  const Matrix& lu = out[0];
  const auto a = Swapped(in[0].Column(column), out[1]);
  if (!a) return INFINITY;
  std::vector<Scalar> u = lu.Column(column);
  u.resize(std::min(column + 1, lu.rows));
  return ResidualError(lu.dtype, *a, [&](int64_t row) { return LowerDot(lu, row, u); });
}

double LuSolveError(Matrices in, Matrices out, int64_t column) {
  const Matrix& lu = in[0];
  const std::vector<Scalar> x = out[0].Column(column);
  std::vector<Scalar> y(lu.rows);
  for (int64_t row = 0; row < lu.rows; ++row) y[row] = Dot(lu, row, x, row, lu.cols).value;
  return ResidualError(lu.dtype, Swapped(in[2].Column(column), in[1]).value(),
                       [&](int64_t row) { return LowerDot(lu, row, y); });
}

double SwapRowsError(Matrices in, Matrices out, int64_t column) {
  return Swapped(in[0].Column(column), in[1]) == out[0].Column(column) ? 0 : INFINITY;
}

// To nearest, with ties to even. No operand is large enough to overflow, and only float16 is narrow enough to
// underflow.
double Rounded(double value, DType dtype) {
  if (RealDTypeOf(dtype) == DType::kFloat64 || value == 0) return value;
  int last_place = std::ilogb(value) - (dtype == DType::kBfloat16 ? 7 : 23);
  if (dtype == DType::kFloat16) last_place = std::max(std::ilogb(value) - 10, -24);
  return std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
}

double AstypeError(Matrices in, Matrices out, int64_t column) {
  std::vector<Scalar> expected = in[0].Column(column);
  for (Scalar& entry : expected) entry = {Rounded(entry.real(), out[0].dtype), Rounded(entry.imag(), out[0].dtype)};
  return out[0].Column(column) == expected ? 0 : INFINITY;
}

void DrawPivots(Matrices in, Random& random) {
  for (int64_t k = 0; k < in[1].rows; ++k) in[1].Set(k, 0, k + 1 + random.Below(in[0].rows - k));
}

// Random triangles are so ill-conditioned that solutions overflow, unless their diagonals dominate.
void MakeFactors(Matrices in, Random& random) {
  const Matrix& lu = in[0];
  for (int64_t row = 0; row < lu.rows; ++row) {
    for (int64_t col = 0; col < lu.cols; ++col) {
      lu.Set(row, col, row == col ? lu(row, col) + 3.0 : lu(row, col) / (2.0 * lu.rows));
    }
  }
  DrawPivots(in, random);
}

constexpr std::array kRecipes = {
    Recipe{.operation = "gemm", .error = ProductError},
    Recipe{.operation = "gemv", .error = ProductError},
    Recipe{.operation = "dgmm", .error = DgmmError, .tied_axes = "kn"},
    Recipe{.operation = "add", .error = AddError},
    Recipe{.operation = "lu_factor", .error = LuFactorError, .prepare = HidePivots},
    Recipe{.operation = "lu_solve", .error = LuSolveError, .prepare = MakeFactors},
    Recipe{.operation = "swap_rows", .error = SwapRowsError, .prepare = DrawPivots, .tied_axes = "pm"},
    Recipe{.operation = "astype", .error = AstypeError},
};

std::array<std::span<const Recipe>, 4> Families() {
  return {kRecipes, SolverRecipes(), DeterminantRecipes(), SparseRecipes()};
}

}  // namespace

const Recipe* FindRecipe(std::string_view operation) {
  for (const std::span<const Recipe> family : Families()) {
    for (const Recipe& recipe : family) {
      if (recipe.operation == operation) return &recipe;
    }
  }
  return nullptr;
}

std::string OperationNames() {
  std::string names;
  for (const std::span<const Recipe> family : Families()) {
    for (const Recipe& recipe : family) names.append(names.empty() ? "" : ", ").append(recipe.operation);
  }
  return names;
}

}  // namespace linalgd::load
