// What the checks of solves and decompositions are made of. Norms are 1-norms of the sampled rows.
#pragma once

#include <algorithm>
#include <numeric>

#include "core/verify/check.h"

namespace linalg::verify {

using Indices = std::vector<int64_t>;

// The unit roundoff, times n / 1024 beyond that order.
inline double Roundoff(DType dtype, int64_t n) { return UnitRoundoff(dtype) * std::max(1.0, n / 1024.0); }

inline Real Largest(const std::vector<Real>& all) { return std::accumulate(all.begin(), all.end(), Real{0}, Worse); }

// Calls visit(i, row) for the given rows, and returns their norm.
template <class Visit>
Real VisitRows(const Matrix& a, const Indices& rows, const Visit& visit) {
  std::vector<Real> sums(a.cols());
  for (const int64_t i : rows) {
    const Line row = a.Row(i);
    for (int64_t k = 0; k < a.cols(); ++k) sums[k] += Modulus(row[k]);
    visit(i, row);
  }
  // The largest of many short sums overstates a whole column's; their mean does not.
  Real norm = 0;
  for (const Real sum : sums) norm = std::ssize(rows) == a.rows() ? Worse(norm, sum) : norm + sum / a.cols();
  return norm;
}

// Of a x - b, for the columns of x that are given.
struct Residuals {
  // wanted(i, s) is b's element in row i and the s-th of those columns.
  template <class Wanted>
  Residuals(const Item& item, const Matrix& a, const std::vector<Line>& x, const Wanted& wanted)
      : rows(item.Rows(a.rows())), norms(x.size()) {
    a_norm = VisitRows(a, rows, [&](int64_t i, const Line& row) {
      for (size_t s = 0; s < x.size(); ++s) {
        norms[s] += Modulus(Dot(a.dtype, row.data(), x[s].data(), a.cols()) - Wide(wanted(i, s)));
      }
    });
  }

  Indices rows;
  std::vector<Real> norms;
  Real a_norm = 0;
};

// What rounding may do to a matrix of this norm: size eps |a|. Subnormal numbers are all as far apart as the least
// normal ones.
inline Real Blur(DType dtype, int64_t size, Real norm) {
  const Limits limits = Limits::Of(dtype);
  return size * limits.epsilon * Worse(norm, limits.min_normal);
}

Line Conjugated(Line line);
Real FrobeniusNorm(const Matrix& a);

// |I - q^H q| / (m eps), for some columns of m entries.
Real OrthogonalityError(DType dtype, const std::vector<Line>& q);

// 0 if each vector's first entry that has 0.9 of the largest modulus is real and positive, up to rounding, or the item
// is a vendor's. Otherwise kWrong.
Real PhaseError(const Item& item, const std::vector<Line>& vectors);

// 0 if the values are finite and none is less than the one before it. Otherwise kWrong.
Real OrderError(const Line& values);

}  // namespace linalg::verify
