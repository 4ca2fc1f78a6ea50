#include "core/verify/reference/wide_matrix.h"

#include <algorithm>
#include <numeric>

namespace linalg::verify {
namespace {

std::vector<int64_t> All(int64_t size) {
  std::vector<int64_t> indices(size);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

void Scale(WideLine& x, Wide factor) {
  for (Wide& entry : x) entry = Times(entry, factor);
}

}  // namespace

WideMatrix Widened(const Matrix& a) { return Widened(a, All(a.cols())); }

WideMatrix Widened(const Matrix& a, const std::vector<int64_t>& columns) {
  WideMatrix wide;
  wide.reserve(columns.size());
  for (const int64_t j : columns) {
    const Line column = a.Column(j);
    wide.emplace_back(column.begin(), column.end());
  }
  return wide;
}

WideMatrix UnitColumns(int64_t order, const std::vector<int64_t>& columns) {
  WideMatrix units(columns.size(), WideLine(order));
  for (size_t s = 0; s < columns.size(); ++s) units[s][columns[s]] = 1;
  return units;
}

WideMatrix Adjoint(const WideMatrix& a) {
  WideMatrix adjoint(a.empty() ? 0 : a[0].size(), WideLine(a.size()));
  for (size_t j = 0; j < a.size(); ++j) {
    for (size_t i = 0; i < adjoint.size(); ++i) adjoint[i][j] = std::conj(a[j][i]);
  }
  return adjoint;
}

WideMatrix Product(const Matrix& a, const WideMatrix& x) {
  WideMatrix product(x.size(), WideLine(a.rows()));
  for (int64_t i = 0; i < a.rows(); ++i) {
    const Line row = a.Row(i);
    for (size_t s = 0; s < x.size(); ++s) {
      Real real = 0;
      Real imag = 0;
      if (IsComplex(a.dtype)) {
        for (size_t k = 0; k < row.size(); ++k) {
          real += row[k].real() * x[s][k].real() - row[k].imag() * x[s][k].imag();
          imag += row[k].real() * x[s][k].imag() + row[k].imag() * x[s][k].real();
        }
      } else {
        for (size_t k = 0; k < row.size(); ++k) real += row[k].real() * x[s][k].real();
      }
      product[s][i] = {real, imag};
    }
  }
  return product;
}

WideMatrix Product(const WideMatrix& a, const WideMatrix& x) {
  const WideMatrix rows = Adjoint(a);
  WideMatrix product(x.size(), WideLine(rows.size()));
  for (size_t s = 0; s < x.size(); ++s) {
    for (size_t i = 0; i < rows.size(); ++i) product[s][i] = InnerProduct(rows[i], x[s]);
  }
  return product;
}

WideMatrix Difference(WideMatrix a, const WideMatrix& b) {
  for (size_t j = 0; j < a.size(); ++j) AddMultiple(a[j], -1, b[j]);
  return a;
}

void AddMultiple(WideLine& y, Wide factor, const WideLine& x, int64_t first) {
  for (size_t i = first; i < y.size(); ++i) y[i] += Times(factor, x[i]);
}

Wide InnerProduct(const WideLine& x, const WideLine& y, int64_t first) {
  Real real = 0;
  Real imag = 0;
  for (size_t i = first; i < x.size(); ++i) {
    real += x[i].real() * y[i].real() + x[i].imag() * y[i].imag();
    imag += x[i].real() * y[i].imag() - x[i].imag() * y[i].real();
  }
  return {real, imag};
}

Real Length(const WideLine& x) { return std::sqrt(InnerProduct(x, x).real()); }

Real LongestColumn(const WideMatrix& a) {
  Real longest = 0;
  for (const WideLine& column : a) longest = Worse(longest, Length(column));
  return longest;
}

Real FrobeniusNorm(const WideMatrix& a) {
  Real sum = 0;
  for (const WideLine& column : a) sum += InnerProduct(column, column).real();
  return std::sqrt(sum);
}

std::vector<Real> OneNorms(const WideMatrix& a) {
  std::vector<Real> norms(a.size());
  for (size_t j = 0; j < a.size(); ++j) {
    for (const Wide entry : a[j]) norms[j] += Modulus(entry);
  }
  return norms;
}

// The column operations that turn a into the identity turn the identity into its inverse.
std::optional<WideMatrix> Inverse(WideMatrix a) {
  const int64_t n = std::ssize(a);
  WideMatrix inverse = UnitColumns(n, All(n));
  for (int64_t k = 0; k < n; ++k) {
    const auto largest = std::ranges::max_element(a.begin() + k, a.end(), {},
                                                  [&](const WideLine& column) { return Modulus(column[k]); });
    std::swap(inverse[k], inverse[largest - a.begin()]);
    std::swap(a[k], *largest);
    if (a[k][k] == Wide(0)) return std::nullopt;
    const Wide reciprocal = Wide(1) / a[k][k];
    Scale(a[k], reciprocal);
    Scale(inverse[k], reciprocal);
    for (int64_t j = 0; j < n; ++j) {
      if (j == k) continue;
      AddMultiple(inverse[j], -a[j][k], inverse[k]);
      AddMultiple(a[j], -a[j][k], a[k], k);
    }
  }
  return inverse;
}

WideMatrix StandardForm(const WideMatrix& a, WideMatrix b) {
  const int64_t n = std::ssize(b);
  for (int64_t k = 0; k < n; ++k) {
    Scale(b[k], 1 / std::sqrt(b[k][k].real()));
    for (int64_t j = k + 1; j < n; ++j) AddMultiple(b[j], -std::conj(b[k][j]), b[k], j);
  }
  const auto solved = [&](WideMatrix x) {
    for (WideLine& column : x) {
      for (int64_t k = 0; k < n; ++k) {
        column[k] /= b[k][k].real();
        AddMultiple(column, -column[k], b[k], k + 1);
      }
    }
    return x;
  };
  return solved(Adjoint(solved(a)));
}

// Modified Gram-Schmidt, with the longest column first.
WideMatrix OutsideSpan(WideMatrix a, int64_t rank, WideMatrix x) {
  for (int64_t k = 0; k < rank; ++k) {
    std::swap(a.back(), *std::ranges::max_element(a, {}, Length));
    WideLine direction = std::move(a.back());
    a.pop_back();
    Scale(direction, 1 / Length(direction));
    for (WideMatrix* rest : {&a, &x}) {
      for (WideLine& column : *rest) AddMultiple(column, -InnerProduct(direction, column), direction);
    }
  }
  return x;
}

}  // namespace linalg::verify
