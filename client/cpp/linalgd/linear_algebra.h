// The linear algebra of lazy arrays, on the terms of functions.h: the standard's extension, and what it lacks of SciPy.
// Integers count as float64 and the halves as float32, except in products.
#pragma once

#include <string_view>

#include "linalgd/functions.h"
#include "linalgd/sparse.h"

namespace linalgd {

Resident Matmul(const Resident& x1, const Resident& x2);
Resident Vecdot(const Resident& x1, const Resident& x2, int64_t axis = -1);
Resident Tensordot(const Resident& x1, const Resident& x2, const Dims& axes1, const Dims& axes2);
// As numpy.einsum. It contracts two operands at a time, the pair with the smallest result first.
Resident Einsum(std::string_view subscripts, const Arrays& operands);
Resident Cross(const Resident& x1, const Resident& x2, int64_t axis = -1);
Resident Trace(const Resident& x, int64_t offset = 0, std::optional<DType> dtype = {});
// `values` are those of the sparse matrices, in the order of their pattern.
Resident SparseMatmul(const SparsePattern& pattern, const Resident& values, const Resident& x);

Resident VectorNorm(const Resident& x, const Axes& axes = {}, bool keepdims = false, double ord = 2);
// Of the order 1, 2 or infinity, or the negative of one.
Resident MatrixNorm(const Resident& x, double ord, bool keepdims = false);
Resident NuclearNorm(const Resident& x, bool keepdims = false);

// `b` is a vector only if it has one axis. Without `lower`, a matrix that shows the default to be wrong is an error.
Resident Solve(const Resident& a, const Resident& b);
Resident SolveTriangular(const Resident& a, const Resident& b, std::optional<bool> lower = {},
                         bool unit_diagonal = false);
Resident SolveBanded(int64_t below, int64_t above, const Resident& ab, const Resident& b);
Resident Lstsq(const Resident& a, const Resident& b, bool min_norm = false);
Resident Cholesky(const Resident& x, bool upper = false);
Resident ChoSolve(const Resident& factor, bool lower, const Resident& b);
// The factors, and pivots that count from 0.
Arrays LuFactor(const Resident& a);
Resident LuSolve(const Resident& lu, const Resident& pivots, const Resident& b);
Resident Inv(const Resident& x);
Resident Det(const Resident& x);
Arrays Slogdet(const Resident& x);

// Several results are in the standard's order.
Arrays Eigh(const Resident& x);
Resident Eigvalsh(const Resident& x);
Arrays Eig(const Resident& x);
Resident Eigvals(const Resident& x);
Arrays Svd(const Resident& x, bool full_matrices = true);
Resident Svdvals(const Resident& x);
Arrays Qr(const Resident& x, bool complete = false);
// An array has a tolerance for each item.
Resident Pinv(const Resident& x, const std::optional<Operand>& rtol = {});
Resident MatrixRank(const Resident& x, const std::optional<Operand>& rtol = {});
Resident MatrixPower(const Resident& x, int64_t n);
Resident Expm(const Resident& x);

}  // namespace linalgd
