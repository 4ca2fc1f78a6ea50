// Matrices in long double, for the checks that have no residual to go by and so work out an answer of their own.
#pragma once

#include <optional>
#include <vector>

#include "core/verify/matrix.h"

namespace linalg::verify {

using WideLine = std::vector<Wide>;
using WideMatrix = std::vector<WideLine>;  // By columns.

WideMatrix Widened(const Matrix& a);
WideMatrix Widened(const Matrix& a, const std::vector<int64_t>& columns);
// These columns of the identity.
WideMatrix UnitColumns(int64_t order, const std::vector<int64_t>& columns);
WideMatrix Adjoint(const WideMatrix& a);

// It reads `a` once, a row at a time. If a is real, so must x be.
WideMatrix Product(const Matrix& a, const WideMatrix& x);
WideMatrix Product(const WideMatrix& a, const WideMatrix& x);
WideMatrix Difference(WideMatrix a, const WideMatrix& b);
// y += factor x, from the entry `first` on.
void AddMultiple(WideLine& y, Wide factor, const WideLine& x, int64_t first = 0);
// x^H y, likewise.
Wide InnerProduct(const WideLine& x, const WideLine& y, int64_t first = 0);

Real Length(const WideLine& x);
Real LongestColumn(const WideMatrix& a);
Real FrobeniusNorm(const WideMatrix& a);
// Each column's.
std::vector<Real> OneNorms(const WideMatrix& a);

// Nothing if a pivot is zero.
std::optional<WideMatrix> Inverse(WideMatrix a);
// L^-1 a L^-H, where b = L L^H.
WideMatrix StandardForm(const WideMatrix& a, WideMatrix b);
// What is left of x outside the span of the `rank` most independent columns of a.
WideMatrix OutsideSpan(WideMatrix a, int64_t rank, WideMatrix x);

}  // namespace linalg::verify
