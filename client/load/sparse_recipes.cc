// The first operand is the values of a sorted CSR pattern. No check shares code with a back end.
#include "client/load/sparse_recipes.h"

#include <array>
#include <numeric>
#include <optional>

#include "client/load/rounding.h"
#include "core/ops/sparse/sparse.h"
#include "linalgd/sparse.h"

namespace linalgd::load {
namespace {

// Calls visit(place, column) for each entry of a row.
template <class Visit>
void ForEachInRow(const SparsePattern& pattern, int64_t row, Visit visit) {
  const std::span<const int32_t> offsets = pattern.offsets();
  const std::span<const int32_t> indices = pattern.indices();
  for (int64_t place = offsets[row]; place < offsets[row + 1]; ++place) visit(place, indices[place]);
}

// Calls visit(place, row, column) for each entry.
template <class Visit>
void ForEachEntry(const SparsePattern& pattern, Visit visit) {
  for (int64_t row = 0; row < pattern.rows(); ++row) {
    ForEachInRow(pattern, row, [&](int64_t place, int64_t col) { visit(place, row, col); });
  }
}

std::optional<int64_t> PlaceOf(const SparsePattern& pattern, int64_t row, int64_t col) {
  const auto first = pattern.indices().begin();
  const auto end = first + pattern.offsets()[row + 1];
  const auto found = std::lower_bound(first + pattern.offsets()[row], end, col);
  return found != end && *found == col ? std::optional(found - first) : std::nullopt;
}

Scalar ElementOf(const SparsePattern& pattern, const Matrix& values, int64_t row, int64_t col) {
  const std::optional<int64_t> place = PlaceOf(pattern, row, col);
  return place ? values(*place) : 0;
}

int64_t RowEntries(const Matrix& a) { return a.pattern->offsets()[1]; }

// Of one row's columns before `end`.
Sum Dot(const Matrix& a, int64_t row, const std::vector<Scalar>& x, int64_t end) {
  Sum sum;
  ForEachInRow(*a.pattern, row, [&](int64_t place, int64_t col) {
    if (col < end) sum.Add(a(place) * x[col]);
  });
  return sum;
}

double ProductError(Matrices in, Matrices out, int64_t column) {
  const std::vector<Scalar> b = in[1].Column(column);
  return EntryError(out[0], column, RowEntries(in[0]), [&](int64_t row) { return Dot(in[0], row, b, in[1].rows); });
}

double TriangularSolveError(Matrices in, Matrices out, int64_t column) {
  const std::vector<Scalar> x = out[0].Column(column);
  return EntryError(in[1], column, RowEntries(in[0]), [&](int64_t row) { return Dot(in[0], row, x, row + 1); });
}

double IterativeSolveError(Matrices in, Matrices out, int64_t column) {
  const Matrix& b = in[1];
  const std::vector<Scalar> x = out[0].Column(column);
  // The squares of three 2-norms.
  double residual = 0;
  double wanted = 0;
  double gauge = 0;
  for (int64_t row = 0; row < b.rows; ++row) {
    const Sum sum = Dot(in[0], row, x, b.rows);
    residual += std::norm(b(row, column) - sum.value);
    wanted += std::norm(b(row, column));
    gauge += sum.gauge * sum.gauge;
  }
  const double rtol = IterationTolerance(b.dtype);
  return std::sqrt(residual) / (rtol * std::sqrt(wanted) + SumTolerance(b.dtype, RowEntries(in[0])) * std::sqrt(gauge));
}

// `rebuilt(place, row, column)` is a Sum that should give that entry of `a`.
template <class Rebuilt>
double FactorError(const Matrix& a, Rebuilt rebuilt) {
  std::vector<Sum> sums(a.rows);
  ForEachEntry(*a.pattern, [&](int64_t place, int64_t row, int64_t col) { sums[place] = rebuilt(place, row, col); });
  return EntryError(a, 0, RowEntries(a), [&](int64_t place) { return sums[place]; });
}

double Ilu0Error(Matrices in, Matrices out, int64_t /*column*/) {
  const SparsePattern& pattern = *in[0].pattern;
  const Matrix& lu = out[0];
  return FactorError(in[0], [&](int64_t /*place*/, int64_t row, int64_t col) {
    Sum sum;
    ForEachInRow(pattern, row, [&](int64_t left, int64_t k) {
      if (k <= std::min(row, col)) sum.Add((k == row ? 1 : lu(left)) * ElementOf(pattern, lu, k, col));
    });
    return sum;
  });
}

double Ic0Error(Matrices in, Matrices out, int64_t /*column*/) {
  const SparsePattern& pattern = *in[0].pattern;
  const Matrix& l = out[0];
  bool well_formed = true;
  const double error = FactorError(in[0], [&](int64_t place, int64_t row, int64_t col) {
    if (col > row) {
      well_formed = well_formed && l(place) == 0.0;
      return Sum{in[0](place)};
    }
    if (col == row) well_formed = well_formed && l(place).real() > 0 && l(place).imag() == 0;
    Sum sum;
    ForEachInRow(pattern, row, [&](int64_t left, int64_t k) {
      if (k <= col) sum.Add(l(left) * std::conj(ElementOf(pattern, l, col, k)));
    });
    return sum;
  });
  return well_formed ? error : INFINITY;
}

double ToDenseError(Matrices in, Matrices out, int64_t column) {
  for (int64_t row = 0; row < out[0].rows; ++row) {
    if (out[0](row, column) != ElementOf(*in[0].pattern, in[0], row, column)) return INFINITY;
  }
  return 0;
}

// The values are repacked into CSC.
double RepackError(Matrices in, Matrices out, int64_t /*column*/) {
  const std::span<const int32_t> columns = in[0].pattern->indices();
  std::vector<int64_t> places(columns.size());
  std::iota(places.begin(), places.end(), 0);
  std::stable_sort(places.begin(), places.end(), [&](int64_t a, int64_t b) { return columns[a] < columns[b]; });
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    if (out[0](i) != in[0](places[i])) return INFINITY;
  }
  return 0;
}

// The diagonal outweighs the rest of its row and column, so no pivot fails and every iteration converges.
void MakeDominant(Matrices in, Random& /*random*/) {
  const Matrix& a = in[0];
  for (int64_t row = 0; row < a.pattern->rows(); ++row) {
    const int64_t place = PlaceOf(*a.pattern, row, row).value();
    a.Set(place, 0, a(place).real() + 1.5 * RowEntries(a));
  }
}

constexpr std::array kRecipes = {
    Recipe{.operation = "sparse_gemm", .error = ProductError},
    Recipe{.operation = "sparse_gemv", .error = ProductError},
    Recipe{.operation = "sparse_triangular_solve", .error = TriangularSolveError, .prepare = MakeDominant},
    Recipe{.operation = "ilu0", .error = Ilu0Error, .prepare = MakeDominant},
    Recipe{.operation = "ic0", .error = Ic0Error, .prepare = MakeDefinite},
    Recipe{.operation = "iterative_solve", .error = IterativeSolveError, .prepare = MakeDominant},
    Recipe{.operation = "sparse_to_dense", .error = ToDenseError},
    Recipe{.operation = "sparse_repack", .error = RepackError},
};

}  // namespace

std::span<const Recipe> SparseRecipes() { return kRecipes; }

void MakeDefinite(Matrices operands, Random& random) {
  const Matrix& a = operands[0];
  ForEachEntry(*a.pattern, [&](int64_t place, int64_t row, int64_t col) {
    const std::optional<int64_t> mirror = PlaceOf(*a.pattern, col, row);
    if (!mirror || col < row) a.Set(place, 0, mirror ? std::conj(a(*mirror)) : 0);
  });
  MakeDominant(operands, random);
}

}  // namespace linalgd::load
