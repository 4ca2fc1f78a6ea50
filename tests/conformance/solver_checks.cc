#include "tests/conformance/solver_checks.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "tests/conformance/measures.h"

namespace linalg::conformance {
namespace {

constexpr double kBound = 30;

// Calls ratio(item), which must stay below `bound`.
template <class ItemRatio>
AssertionResult EveryItem(const Tensor& a, double bound, const ItemRatio& ratio) {
  for (int64_t item = 0; item < a.items(); ++item) {
    if (const Real found = ratio(item); !(found < bound)) {
      return testing::AssertionFailure() << "item " << item << " of those that did not fail has the ratio " << found;
    }
  }
  return testing::AssertionSuccess();
}

// Keeps NaN.
Real Worse(Real x, Real y) { return std::isnan(x) || x > y ? x : y; }

using Column = std::vector<Wide>;

Column ColumnOf(const Tensor& a, int64_t item, int64_t j) {
  Column column(a.rows());
  for (int64_t i = 0; i < a.rows(); ++i) column[i] = a.at(item, i, j);
  return column;
}

Real Sum(const Column& column) {
  Real sum = 0;
  for (const Wide entry : column) sum += Modulus(entry);
  return sum;
}

Real Length(const Column& column) {
  Real sum = 0;
  for (const Wide entry : column) sum += entry.real() * entry.real() + entry.imag() * entry.imag();
  return std::sqrt(sum);
}

// Column j of b - a x.
Column Residual(const Tensor& x, const Tensor& a, const Tensor& b, int64_t item, int64_t j) {
  std::vector<Scalar> unknowns(x.rows());
  for (int64_t i = 0; i < x.rows(); ++i) unknowns[i] = x.at(item, i, j);
  Column residual = ColumnOf(b, item, j);
  for (int64_t i = 0; i < a.rows(); ++i) residual[i] -= Dot(a.dtype, Row(a, item, i), unknowns.data(), a.cols());
  return residual;
}

// Calls error(residual, columns of a) for each column of b, and compares it with the rounding of that column's terms.
template <class Error>
AssertionResult IsSmallInEveryFit(const Tensor& x, const Tensor& a, const Tensor& b, const Error& error) {
  if (AssertionResult shaped = HasShape(x, Join(a.batch(), {a.cols(), b.cols()})); !shaped) return shaped;
  return EveryItem(a, kBound * std::max(1.0, std::sqrt(a.rows() / 256.0)), [&](int64_t item) {
    std::vector<Column> directions(a.cols());
    std::vector<Real> lengths(a.cols());
    for (int64_t p = 0; p < a.cols(); ++p) {
      directions[p] = ColumnOf(a, item, p);
      lengths[p] = Length(directions[p]);
      for (Wide& entry : directions[p]) entry /= lengths[p];
    }
    Real worst = 0;
    for (int64_t j = 0; j < b.cols(); ++j) {
      Real size = Length(ColumnOf(b, item, j));
      for (int64_t p = 0; p < a.cols(); ++p) size += lengths[p] * Modulus(x.at(item, p, j));
      worst = Worse(worst, Ratio(error(Residual(x, a, b, item, j), directions), size * UnitRoundoff(a.dtype)));
    }
    return worst;
  });
}

// Gaussian elimination with partial pivoting, in long double.
class Elimination {
 public:
  // It works on the transpose, whose rows are a's columns, with the identity beside it if the inverse is wanted.
  Elimination(const Tensor& a, int64_t item, bool inverts) : n_(a.rows()), rows_(n_) {
    for (int64_t i = 0; i < n_; ++i) {
      rows_[i] = ColumnOf(a, item, i);
      if (!inverts) continue;
      rows_[i].resize(2 * n_);
      rows_[i][n_ + i] = 1;
    }
    for (int64_t k = 0; k < n_; ++k) {
      const auto smaller = [k](const Column& x, const Column& y) { return Modulus(x[k]) < Modulus(y[k]); };
      const auto best = std::max_element(rows_.begin() + k, rows_.end(), smaller);
      if (best != rows_.begin() + k) sign_ = -sign_;
      best->swap(rows_[k]);
      const Wide pivot = rows_[k][k];
      sign_ *= pivot / Modulus(pivot);
      logarithm_ += std::log(Modulus(pivot));
      for (Wide& entry : rows_[k]) entry /= pivot;
      for (int64_t i = inverts ? 0 : k + 1; i < n_; ++i) {
        if (i != k) Eliminate(rows_[i], k);
      }
    }
  }

  Wide sign() const { return sign_; }
  Real logarithm() const { return logarithm_; }

  Wide Inverse(int64_t i, int64_t j) const { return rows_[j][n_ + i]; }

  Real InverseNorm() const {
    Real norm = 0;
    for (const Column& row : rows_) norm = Worse(norm, Sum({row.begin() + n_, row.end()}));
    return norm;
  }

 private:
  void Eliminate(Column& row, int64_t k) const {
    const Real re = row[k].real();
    const Real im = row[k].imag();
    for (size_t j = k; j < row.size(); ++j) {
      const Wide entry = rows_[k][j];
      row[j] -= Wide(re * entry.real() - im * entry.imag(), re * entry.imag() + im * entry.real());
    }
  }

  int64_t n_;
  std::vector<Column> rows_;
  Wide sign_ = 1;
  Real logarithm_ = 0;
};

}  // namespace

AssertionResult IsCholeskyFactor(const Tensor& l, const Tensor& a) {
  if (AssertionResult shaped = HasShape(l, a.shape); !shaped) return shaped;
  const int64_t n = a.rows();
  const Tensor conjugate = l.After(Transpose::kTranspose).After(Transpose::kConjugateTranspose);
  return EveryItem(a, kBound, [&](int64_t item) -> Real {
    std::vector<Real> errors(n);
    Real worst = 0;
    for (int64_t i = 0; i < n; ++i) {
      if (!(l.at(item, i, i).real() > 0) || l.at(item, i, i).imag() != 0) return kInf;
      for (int64_t j = 0; j <= i; ++j) {
        if (j < i && l.at(item, j, i) != 0.0) return kInf;
        const Wide product = Dot(a.dtype, Row(l, item, i), Row(conjugate, item, j), j + 1);
        const Real error = Modulus(product - Wide(a.at(item, i, j)));
        errors[j] += error;
        if (j < i) errors[i] += error;
      }
    }
    for (const Real error : errors) worst = Worse(worst, error);
    return Ratio(worst, n * OneNorm(a, item) * UnitRoundoff(a.dtype));
  });
}

AssertionResult IsInverse(const Tensor& x, const Tensor& a) {
  if (AssertionResult shaped = HasShape(x, a.shape); !shaped) return shaped;
  const Tensor identity = Tensor::Diagonal(a.dtype, a.shape, 1);
  return EveryItem(a, kBound, [&](int64_t item) {
    Real worst = 0;
    for (int64_t j = 0; j < a.cols(); ++j) worst = Worse(worst, Sum(Residual(a, x, identity, item, j)));
    return Ratio(worst, a.cols() * OneNorm(a, item) * OneNorm(x, item) * UnitRoundoff(a.dtype));
  });
}

AssertionResult IsLeastSquaresSolution(const Tensor& x, const Tensor& a, const Tensor& b) {
  return IsSmallInEveryFit(x, a, b, [](const Column& residual, const std::vector<Column>& directions) {
    Real worst = 0;
    for (const Column& direction : directions) {
      Wide projection = 0;
      for (size_t i = 0; i < residual.size(); ++i) projection += std::conj(direction[i]) * residual[i];
      worst = Worse(worst, Modulus(projection));
    }
    return worst;
  });
}

AssertionResult IsConsistentSolution(const Tensor& x, const Tensor& a, const Tensor& b) {
  return IsSmallInEveryFit(x, a, b,
                           [](const Column& residual, const auto& /*directions*/) { return Length(residual); });
}

AssertionResult AreDeterminants(const Tensor& det, const Tensor& a) {
  return EveryItem(a, kBound, [&](int64_t item) {
    const Elimination exact(a, item, /*inverts=*/false);
    const Real modulus = std::exp(exact.logarithm());
    return Ratio(Modulus(Wide(det.values[item]) - exact.sign() * modulus), modulus * a.rows() * UnitRoundoff(a.dtype));
  });
}

AssertionResult AreLogDeterminants(const Tensor& sign, const Tensor& logabsdet, const Tensor& a) {
  return EveryItem(a, kBound, [&](int64_t item) {
    const Elimination exact(a, item, /*inverts=*/false);
    const Real u = UnitRoundoff(a.dtype);
    return Worse(Ratio(Modulus(Wide(sign.values[item]) - exact.sign()), a.rows() * u),
                 Ratio(std::abs(logabsdet.values[item].real() - exact.logarithm()),
                       (a.rows() + std::abs(exact.logarithm())) * u));
  });
}

AssertionResult AreReciprocalConditions(const Tensor& rcond, const Tensor& a) {
  Real exact = 0;
  return EveryItem(a, 10, [&](int64_t item) -> Real {
    const Real found = rcond.values[item].real();
    if (a.rows() == 0) return found == 1 ? 1 : kInf;
    if (!(found >= 0)) return kInf;
    const bool repeated = item > 0 && std::equal(Row(a, item - 1, 0), Row(a, item, 0), Row(a, item, 0));
    if (!repeated) exact = 1 / (OneNorm(a, item) * Elimination(a, item, /*inverts=*/true).InverseNorm());
    return Worse(found, exact) < Limits::Of(a.dtype).epsilon ? 1 : Worse(found / exact, exact / found);
  });
}

AssertionResult AreBackwardErrors(const Tensor& errors, const Tensor& x, const Tensor& a, const Tensor& b) {
  return EveryItem(a, 1, [&](int64_t item) -> Real {
    const Real norm = OneNorm(a, item);
    Real exact = 0;
    for (int64_t j = 0; j < b.cols(); ++j) {
      const Real size = norm * Sum(ColumnOf(x, item, j)) + Sum(ColumnOf(b, item, j));
      exact = Worse(exact, Ratio(Sum(Residual(x, a, b, item, j)), size));
    }
    const Real found = errors.values[item].real();
    return found < 0 ? kInf : std::abs(found - exact) / (exact / 100 + 8 * UnitRoundoff(a.dtype));
  });
}

AssertionResult AreErrorBounds(const Tensor& bounds, const Tensor& x, const Tensor& a, const Tensor& b) {
  const int64_t n = a.rows();
  std::optional<Elimination> exact;
  return EveryItem(a, 10, [&](int64_t item) -> Real {
    if (item == 0 || !std::equal(Row(a, item - 1, 0), Row(a, item, 0), Row(a, item, 0))) exact.emplace(a, item, true);
    std::vector<Real> sizes(n);
    std::vector<Real> weights(n);
    Real error = 0;
    for (int64_t j = 0; j < b.cols(); ++j) {
      const Column residual = Residual(x, a, b, item, j);
      Real largest = 0;
      for (int64_t i = 0; i < n; ++i) largest = Worse(largest, Modulus(x.at(item, i, j)));
      for (int64_t i = 0; i < n && largest > 0; ++i) {
        Wide difference = 0;
        for (int64_t p = 0; p < n; ++p) difference += exact->Inverse(i, p) * residual[p];
        error = Worse(error, Modulus(difference) / largest);
        sizes[i] = Worse(sizes[i], Modulus(x.at(item, i, j)) / largest);
        weights[i] = Worse(weights[i], 2 * Modulus(residual[i]) / largest);
      }
    }
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t p = 0; p < n; ++p)
        weights[i] += (n + 1) * 2 * UnitRoundoff(a.dtype) * Modulus(a.at(item, i, p)) * sizes[p];
    }
    Real expected = 0;
    for (int64_t i = 0; i < n; ++i) {
      Real sum = 0;
      for (int64_t p = 0; p < n; ++p) sum += Modulus(exact->Inverse(i, p)) * weights[p];
      expected = Worse(expected, sum);
    }
    const Real found = bounds.values[item].real();
    if (found == expected || (found > 0.01 && expected > 0.1)) return 1;
    return found >= error ? Worse(found / expected, expected / found) : kInf;
  });
}

}  // namespace linalg::conformance
