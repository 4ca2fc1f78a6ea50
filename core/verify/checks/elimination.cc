#include "core/verify/checks/elimination.h"

#include <algorithm>

namespace linalg::verify {
namespace {

using WideLine = std::vector<Wide>;

struct Elimination {
  WideLine pivots;  // Negated where rows were swapped.
  std::vector<WideLine> inverse;
};

// With partial pivoting. It skips the rows that have a zero already.
Elimination Eliminate(const Matrix& a, bool inverts) {
  const int64_t n = a.rows();
  std::vector<WideLine> rows(n, WideLine(inverts ? 2 * n : n));
  for (int64_t i = 0; i < n; ++i) {
    std::ranges::copy(a.Row(i), rows[i].begin());
    if (inverts) rows[i][n + i] = 1;
  }
  WideLine pivots(n);
  for (int64_t k = 0; k < n; ++k) {
    const auto best = std::max_element(rows.begin() + k, rows.end(), [k](const WideLine& x, const WideLine& y) {
      return Modulus(x[k]) < Modulus(y[k]);
    });
    pivots[k] = best == rows.begin() + k ? (*best)[k] : -(*best)[k];
    best->swap(rows[k]);
    const Wide reciprocal = Real{1} / rows[k][k];
    for (Wide& entry : rows[k]) entry = Times(entry, reciprocal);
    for (int64_t i = inverts ? 0 : k + 1; i < n; ++i) {
      const Wide factor = rows[i][k];
      if (i == k || factor == Wide()) continue;
      for (size_t j = k; j < rows[i].size(); ++j) rows[i][j] -= Times(factor, rows[k][j]);
    }
  }
  for (WideLine& row : rows) row.erase(row.begin(), row.begin() + n);
  return {std::move(pivots), std::move(rows)};
}

WideLine PivotsOf(const Item& item) {
  if (item.shortcuts.empty()) return Eliminate(item.operands[0], /*inverts=*/false).pivots;
  Matrix diagonal = item.shortcuts[0];
  diagonal.view.col_stride += diagonal.view.row_stride;
  const Line entries = diagonal.Row(0);
  const Line swaps = item.shortcuts[1].Column();
  WideLine pivots(entries.size());
  for (size_t k = 0; k < pivots.size(); ++k) pivots[k] = swaps[k] == k + 1.0 ? entries[k] : -entries[k];
  return pivots;
}

struct Determinant {
  explicit Determinant(const Item& item) {
    constexpr int64_t kLastPivots = 8;
    const WideLine pivots = PivotsOf(item);
    const int64_t n = std::ssize(pivots);
    scale = n;
    for (int64_t k = 0; k < n; ++k) {
      sign *= pivots[k] / Modulus(pivots[k]);
      logarithm += std::log(Modulus(pivots[k]));
      if (item.purpose == Purpose::kTesting || k < n - kLastPivots) continue;
      scale = Worse(scale, n * OneNorm(item.operands[0].Column(k)) / Modulus(pivots[k]));
    }
  }

  Wide sign = 1;
  Real logarithm = 0;
  Real scale = 0;
};

bool IsWithinTenfold(Real a, Real b) { return a < 10 * b && b < 10 * a; }

}  // namespace

Real DetError(const Item& item) {
  const Determinant exact(item);
  const Wide error = Wide(item.results[0](0)) / std::exp(exact.logarithm) - exact.sign;
  return Ratio(Modulus(error), exact.scale * UnitRoundoff(item.dtype()));
}

Real SlogdetError(const Item& item) {
  const Determinant exact(item);
  return Worse(Ratio(Modulus(Wide(item.results[0](0)) - exact.sign), exact.scale),
               Ratio(std::abs(item.results[1](0).real() - exact.logarithm), exact.scale + std::abs(exact.logarithm))) /
         UnitRoundoff(item.dtype());
}

ExactReport::ExactReport(const Matrix& a, const Matrix& x, const Matrix& b) : epsilon_(Limits::Of(a.dtype).epsilon) {
  const int64_t n = a.rows();
  const std::vector<WideLine> inverse = Eliminate(a, /*inverts=*/true).inverse;
  std::vector<Line> rows(n);
  Real norm = 0;
  Real inverse_norm = 0;
  for (int64_t i = 0; i < n; ++i) {
    rows[i] = a.Row(i);
    norm = Worse(norm, OneNorm(a.Column(i)));
    Real sum = 0;
    for (const WideLine& row : inverse) sum += Modulus(row[i]);
    inverse_norm = Worse(inverse_norm, sum);
  }
  if (n > 0) rcond_ = 1 / (norm * inverse_norm);

  // Of each unknown and each residual, the largest in any column, relative to that column's largest unknown.
  std::vector<Real> sizes(n);
  std::vector<Real> weights(n);
  for (int64_t j = 0; j < b.cols(); ++j) {
    const Line unknowns = x.Column(j);
    WideLine residual(n);
    Real residual_norm = 0;
    Real largest = 0;
    for (int64_t i = 0; i < n; ++i) {
      residual[i] = Wide(b(i, j)) - Dot(a.dtype, rows[i].data(), unknowns.data(), n);
      residual_norm += Modulus(residual[i]);
      largest = Worse(largest, Modulus(unknowns[i]));
    }
    backward_error_ = Worse(backward_error_, Ratio(residual_norm, norm * OneNorm(unknowns) + OneNorm(b.Column(j))));
    for (int64_t i = 0; i < n && largest > 0; ++i) {
      Wide difference = 0;
      for (int64_t p = 0; p < n; ++p) difference += Times(inverse[i][p], residual[p]);
      forward_error_ = Worse(forward_error_, Modulus(difference) / largest);
      sizes[i] = Worse(sizes[i], Modulus(unknowns[i]) / largest);
      weights[i] = Worse(weights[i], 2 * Modulus(residual[i]) / largest);
    }
  }
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t p = 0; p < n; ++p) weights[i] += (n + 1) * epsilon_ * Modulus(rows[i][p]) * sizes[p];
  }
  for (const WideLine& row : inverse) {
    Real sum = 0;
    for (int64_t p = 0; p < n; ++p) sum += Modulus(row[p]) * weights[p];
    error_bound_ = Worse(error_bound_, sum);
  }
}

bool ExactReport::IsBackwardError(Real found) const {
  return found >= 0 && std::abs(found - backward_error_) < backward_error_ / 100 + 4 * epsilon_;
}

bool ExactReport::IsRcond(Real found) const {
  return found >= 0 && found <= 1 + 8 * epsilon_ && (Worse(found, rcond_) < epsilon_ || IsWithinTenfold(found, rcond_));
}

bool ExactReport::IsErrorBound(Real found) const {
  if (found == error_bound_ || (found > 0.01 && error_bound_ > 0.1)) return true;
  return found >= forward_error_ && IsWithinTenfold(found, error_bound_);
}

}  // namespace linalg::verify
