// A determinant has no residual, so it is computed again. To make that cheap at any order, the matrices are shuffled
// rows of one with few diagonals below its main one. A back end does the work of a full matrix all the same.
#include "client/load/determinant_recipes.h"

#include <array>

#include "client/load/rounding.h"

namespace linalgd::load {
namespace {

constexpr int kLowerDiagonals = 16;

// The pivots stay near 1 in modulus, and so does their product, which no order can then overflow.
void MakeBanded(Matrices in, Random& random) {
  const Matrix& a = in[0];
  const double spread = 1 / (4 * std::sqrt(a.rows));
  for (int64_t row = 0; row < a.rows; ++row) {
    for (int64_t col = 0; col < a.cols; ++col) {
      const Scalar entry = a(row, col);
      if (col == row) {
        a.Set(row, col, std::polar(std::exp(2 * spread * random.Signed()), std::arg(entry)));
      } else {
        a.Set(row, col, row - col > kLowerDiagonals ? 0 : spread * entry);
      }
    }
    const int64_t other = random.Below(row + 1);
    for (int64_t col = 0; col < a.cols; ++col) {
      const Scalar entry = a(row, col);
      a.Set(row, col, a(other, col));
      a.Set(other, col, entry);
    }
  }
}

// Eliminates in double precision, and skips the rows that have a zero already.
Scalar Determinant(const Matrix& a) {
  std::vector<std::vector<Scalar>> rows(a.rows, std::vector<Scalar>(a.cols));
  for (int64_t row = 0; row < a.rows; ++row) {
    for (int64_t col = 0; col < a.cols; ++col) rows[row][col] = a(row, col);
  }
  Scalar product = 1;
  for (int64_t k = 0; k < a.rows; ++k) {
    const auto pivot = std::max_element(rows.begin() + k, rows.end(),
                                        [&](const auto& p, const auto& q) { return Abs1(p[k]) < Abs1(q[k]); });
    product *= pivot == rows.begin() + k ? (*pivot)[k] : -(*pivot)[k];
    rows[k].swap(*pivot);
    for (int64_t row = k + 1; row < a.rows; ++row) {
      if (rows[row][k] == 0.0) continue;
      const Scalar factor = rows[row][k] / rows[k][k];
      for (int64_t col = k + 1; col < a.cols; ++col) rows[row][col] -= factor * rows[k][col];
    }
  }
  return product;
}

// Each pivot adds its own relative error.
double Tolerance(const Matrix& a) { return 8 * std::max<int64_t>(a.rows, 4) * Epsilon(a.dtype); }

double DetError(Matrices in, Matrices out, int64_t /*column*/) {
  const Scalar det = Determinant(in[0]);
  return Abs1(out[0](0) - det) / (std::abs(det) * Tolerance(in[0]));
}

double SlogdetError(Matrices in, Matrices out, int64_t /*column*/) {
  const Scalar det = Determinant(in[0]);
  const double modulus = std::abs(det);
  return Worse(Abs1(out[0](0) - det / modulus), Abs1(out[1](0) - std::log(modulus))) / Tolerance(in[0]);
}

constexpr std::array kRecipes = {
    Recipe{.operation = "slogdet", .error = SlogdetError, .prepare = MakeBanded, .passes = kLowerDiagonals / 2},
    Recipe{.operation = "det", .error = DetError, .prepare = MakeBanded, .passes = kLowerDiagonals / 2},
};

}  // namespace

std::span<const Recipe> DeterminantRecipes() { return kRecipes; }

}  // namespace linalgd::load
