// Methods of Program and Client. Do not edit:
// the build's target `generate` writes this from the operation table.
// clang-format off
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "linalgd/method_types.h"
#include "linalgd/options.h"
#include "linalgd/sparse.h"

namespace linalgd {

struct SvdResults {
  Value u;
  Value s;
  Value vh;
};

struct QrResults {
  Value q;
  Value r;
};

struct QrRawResults {
  Value h;
  Value tau;
};

template <class Self>
class ProgramMethods {
 public:
  // alpha op(a) op(b) + beta c.
  Value Gemm(const Input& a, const Input& b, const GemmOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "alpha", options.alpha, GemmOptions().alpha);
    internal::SetUnlessUsual(attributes, "beta", options.beta, GemmOptions().beta);
    internal::SetUnlessUsual(attributes, "trans_a", options.trans_a, GemmOptions().trans_a);
    internal::SetUnlessUsual(attributes, "trans_b", options.trans_b, GemmOptions().trans_b);
    internal::SetUnlessUsual(attributes, "result_dtype", options.result_dtype, GemmOptions().result_dtype);
    internal::SetUnlessUsual(attributes, "precision", options.precision, GemmOptions().precision);
    const auto values = self().Apply("gemm", {a, b, options.c}, std::move(attributes));
    return Value{values[0]};
  }

  // alpha op(a) x + beta y.
  Value Gemv(const Input& a, const Input& x, const GemvOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "alpha", options.alpha, GemvOptions().alpha);
    internal::SetUnlessUsual(attributes, "beta", options.beta, GemvOptions().beta);
    internal::SetUnlessUsual(attributes, "trans", options.trans, GemvOptions().trans);
    internal::SetUnlessUsual(attributes, "result_dtype", options.result_dtype, GemvOptions().result_dtype);
    const auto values = self().Apply("gemv", {a, x, options.y}, std::move(attributes));
    return Value{values[0]};
  }

  // a diag(d), or diag(d) a.
  Value Dgmm(const Input& a, const Input& d, const DgmmOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "side", options.side, DgmmOptions().side);
    internal::SetUnlessUsual(attributes, "result_dtype", options.result_dtype, DgmmOptions().result_dtype);
    const auto values = self().Apply("dgmm", {a, d}, std::move(attributes));
    return Value{values[0]};
  }

  // The sum of the diagonal of a.
  Value Trace(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("trace", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.
  Value Kron(const Input& a, const Input& b) {
    Attributes attributes;
    const auto values = self().Apply("kron", {a, b}, std::move(attributes));
    return Value{values[0]};
  }

  // alpha a + beta b, where all four broadcast.
  Value Add(const Input& a, const Input& b, const AddOptions& options = {}) {
    Attributes attributes;
    const auto values = self().Apply("add", {a, b, options.alpha, options.beta}, std::move(attributes));
    return Value{values[0]};
  }

  // The same numbers in another type, rounded to nearest.
  Value Astype(const Input& a, const DType& dtype) {
    Attributes attributes;
    attributes.Set("dtype", dtype);
    const auto values = self().Apply("astype", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // P a = L U. Pivots are row exchanges that count from 1.
  Factors LuFactor(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("lu_factor", {a}, std::move(attributes));
    return Factors{values[0], values[1]};
  }

  // op(A) x = b, from the factors of A.
  Value LuSolve(const Input& lu, const Input& pivots, const Input& b, const SolveOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "trans", options.trans, SolveOptions().trans);
    internal::SetUnlessUsual(attributes, "precision", options.precision, SolveOptions().precision);
    const auto values = self().Apply("lu_solve", {lu, pivots, b}, std::move(attributes));
    return Value{values[0]};
  }

  // op(a) x = b.
  Value Solve(const Input& a, const Input& b, const SolveOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "trans", options.trans, SolveOptions().trans);
    internal::SetUnlessUsual(attributes, "precision", options.precision, SolveOptions().precision);
    const auto values = self().Apply("solve", {a, b}, std::move(attributes));
    return Value{values[0]};
  }

  // The inverse.
  Value Inverse(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("inverse", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // The determinant as sign exp(logabsdet), which does not overflow.
  LogDeterminant Slogdet(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("slogdet", {a}, std::move(attributes));
    return LogDeterminant{values[0], values[1]};
  }

  // The determinant.
  Value Det(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("det", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // a with rows exchanged one after another, as LAPACK's laswp.
  Value SwapRows(const Input& a, const Input& pivots, const SwapRowsOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "k1", options.k1, SwapRowsOptions().k1);
    internal::SetUnlessUsual(attributes, "k2", options.k2, SwapRowsOptions().k2);
    internal::SetUnlessUsual(attributes, "increment", options.increment, SwapRowsOptions().increment);
    const auto values = self().Apply("swap_rows", {a, pivots}, std::move(attributes));
    return Value{values[0]};
  }

  // a = L L^H or U^H U, for a Hermitian positive definite a.
  Value Cholesky(const Input& a, const CholeskyOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, CholeskyOptions().triangle);
    const auto values = self().Apply("cholesky", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // A x = b, from the Cholesky factor of A.
  Value CholeskySolve(const Input& c, const Input& b, const CholeskyOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, CholeskyOptions().triangle);
    const auto values = self().Apply("cholesky_solve", {c, b}, std::move(attributes));
    return Value{values[0]};
  }

  // a x = b, for a Hermitian positive definite a.
  Value PositiveSolve(const Input& a, const Input& b, const CholeskyOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, CholeskyOptions().triangle);
    const auto values = self().Apply("positive_solve", {a, b}, std::move(attributes));
    return Value{values[0]};
  }

  // op(T) x = b, where T is one triangle of a.
  Value TriangularSolve(const Input& a, const Input& b, const TriangularSolveOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, TriangularSolveOptions().triangle);
    internal::SetUnlessUsual(attributes, "unit_diagonal", options.unit_diagonal, TriangularSolveOptions().unit_diagonal);
    internal::SetUnlessUsual(attributes, "trans", options.trans, TriangularSolveOptions().trans);
    const auto values = self().Apply("triangular_solve", {a, b}, std::move(attributes));
    return Value{values[0]};
  }

  // Minimizes the 2-norm of each column of a x - b, and of such solutions gives the shortest.
  Value LeastSquares(const Input& a, const Input& b, const LeastSquaresOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "tolerance", options.tolerance, LeastSquaresOptions().tolerance);
    internal::SetUnlessUsual(attributes, "min_norm", options.min_norm, LeastSquaresOptions().min_norm);
    const auto values = self().Apply("least_squares", {a, b}, std::move(attributes));
    return Value{values[0]};
  }

  // solve, with each item's backward error, condition and error bound.
  Value SolveWithReport(const Input& a, const Input& b, const SolveOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "trans", options.trans, SolveOptions().trans);
    internal::SetUnlessUsual(attributes, "precision", options.precision, SolveOptions().precision);
    const auto values = self().Apply("solve_with_report", {a, b}, std::move(attributes));
    return Value{values[0]};
  }

  // positive_solve, with each item's backward error, condition and error bound.
  Value PositiveSolveWithReport(const Input& a, const Input& b, const CholeskyOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, CholeskyOptions().triangle);
    const auto values = self().Apply("positive_solve_with_report", {a, b}, std::move(attributes));
    return Value{values[0]};
  }

  // A x = b, where A(i, j) is ab(upper + i - j, j) within the band, as in SciPy.
  Value SolveBanded(const Input& ab, const Input& b, const int64_t& lower, const int64_t& upper) {
    Attributes attributes;
    attributes.Set("lower", lower);
    attributes.Set("upper", upper);
    const auto values = self().Apply("solve_banded", {ab, b}, std::move(attributes));
    return Value{values[0]};
  }

  // a v = v diag(w), or b v diag(w), for a Hermitian a and a positive definite b. The values ascend.
  Eigenpairs Eigh(const Input& a, const EighOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, EighOptions().triangle);
    const auto values = self().Apply("eigh", {a, options.b}, std::move(attributes));
    return Eigenpairs{values[0], values[1]};
  }

  // The values of eigh.
  Value Eigvalsh(const Input& a, const EighOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, EighOptions().triangle);
    const auto values = self().Apply("eigvalsh", {a, options.b}, std::move(attributes));
    return Value{values[0]};
  }

  // a v = v diag(w), with vectors of length 1. The values are in no set order.
  Eigenpairs Eig(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("eig", {a}, std::move(attributes));
    return Eigenpairs{values[0], values[1]};
  }

  // The values of eig.
  Value Eigvals(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("eigvals", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // a = u diag(s) vh, with k = min(m, n) values, which descend.
  SvdResults Svd(const Input& a, const SvdOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "full_matrices", options.full_matrices, SvdOptions().full_matrices);
    const auto values = self().Apply("svd", {a}, std::move(attributes));
    return SvdResults{values[0], values[1], values[2]};
  }

  // The values of svd.
  Value Svdvals(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("svdvals", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // a = q r, where q has orthonormal columns and r is upper triangular.
  QrResults Qr(const Input& a, const QrOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "mode", options.mode, QrOptions().mode);
    const auto values = self().Apply("qr", {a}, std::move(attributes));
    return QrResults{values[0], values[1]};
  }

  // The transpose of what LAPACK's geqrf leaves in a, and the factors of its min(m, n) reflectors.
  QrRawResults QrRaw(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("qr_raw", {a}, std::move(attributes));
    return QrRawResults{values[0], values[1]};
  }

  // The matrix exponential.
  Value Expm(const Input& a) {
    Attributes attributes;
    const auto values = self().Apply("expm", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // The Moore-Penrose pseudo-inverse.
  Value Pinv(const Input& a, const CutoffOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "rtol", options.rtol, CutoffOptions().rtol);
    internal::SetUnlessUsual(attributes, "atol", options.atol, CutoffOptions().atol);
    internal::SetUnlessUsual(attributes, "hermitian", options.hermitian, CutoffOptions().hermitian);
    const auto values = self().Apply("pinv", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // How many singular values do not count as zero.
  Value MatrixRank(const Input& a, const CutoffOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "rtol", options.rtol, CutoffOptions().rtol);
    internal::SetUnlessUsual(attributes, "atol", options.atol, CutoffOptions().atol);
    internal::SetUnlessUsual(attributes, "hermitian", options.hermitian, CutoffOptions().hermitian);
    const auto values = self().Apply("matrix_rank", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // The norm of a times that of its inverse. Of a singular matrix it is Inf; for minus_two it is 0, unless a is zero.
  Value Cond(const Input& a, const CondOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "norm", options.norm, CondOptions().norm);
    const auto values = self().Apply("cond", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // a, or its inverse, multiplied by itself.
  Value MatrixPower(const Input& a, const int64_t& power) {
    Attributes attributes;
    attributes.Set("power", power);
    const auto values = self().Apply("matrix_power", {a}, std::move(attributes));
    return Value{values[0]};
  }

  // alpha op(a) op(b) + beta c, for a sparse a.
  Value SparseGemm(const SparseMatrix& a, const Input& b, const SparseGemmOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "alpha", options.alpha, SparseGemmOptions().alpha);
    internal::SetUnlessUsual(attributes, "beta", options.beta, SparseGemmOptions().beta);
    internal::SetUnlessUsual(attributes, "trans_a", options.trans_a, SparseGemmOptions().trans_a);
    internal::SetUnlessUsual(attributes, "trans_b", options.trans_b, SparseGemmOptions().trans_b);
    const auto values = self().Apply("sparse_gemm", {a.values, a.pattern, b, options.c}, std::move(attributes));
    return Value{values[0]};
  }

  // alpha op(a) x + beta y, for a sparse a.
  Value SparseGemv(const SparseMatrix& a, const Input& x, const SparseGemvOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "alpha", options.alpha, SparseGemvOptions().alpha);
    internal::SetUnlessUsual(attributes, "beta", options.beta, SparseGemvOptions().beta);
    internal::SetUnlessUsual(attributes, "trans", options.trans, SparseGemvOptions().trans);
    const auto values = self().Apply("sparse_gemv", {a.values, a.pattern, x, options.y}, std::move(attributes));
    return Value{values[0]};
  }

  // op(T) x = b, where T is one triangle of a sparse a.
  Value SparseTriangularSolve(const SparseMatrix& a, const Input& b, const SparseTriangularSolveOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, SparseTriangularSolveOptions().triangle);
    internal::SetUnlessUsual(attributes, "unit_diagonal", options.unit_diagonal, SparseTriangularSolveOptions().unit_diagonal);
    internal::SetUnlessUsual(attributes, "trans", options.trans, SparseTriangularSolveOptions().trans);
    internal::SetUnlessUsual(attributes, "tolerance", options.tolerance, SparseTriangularSolveOptions().tolerance);
    const auto values = self().Apply("sparse_triangular_solve", {a.values, a.pattern, b}, std::move(attributes));
    return Value{values[0]};
  }

  // The incomplete LU factors, as values for the pattern of a.
  SparseMatrix Ilu0(const SparseMatrix& a, const IncompleteFactorOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "tolerance", options.tolerance, IncompleteFactorOptions().tolerance);
    const auto values = self().Apply("ilu0", {a.values, a.pattern}, std::move(attributes));
    return SparseMatrix{a.pattern, values[0]};
  }

  // The incomplete Cholesky factor, as values for the pattern of a.
  SparseMatrix Ic0(const SparseMatrix& a, const IncompleteFactorOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "tolerance", options.tolerance, IncompleteFactorOptions().tolerance);
    const auto values = self().Apply("ic0", {a.values, a.pattern}, std::move(attributes));
    return SparseMatrix{a.pattern, values[0]};
  }

  // a x = b for a sparse a, by CG or BiCGSTAB.
  Value IterativeSolve(const SparseMatrix& a, const Input& b, const IterativeSolveOptions& options = {}) {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "method", options.method, IterativeSolveOptions().method);
    internal::SetUnlessUsual(attributes, "preconditioner", options.preconditioner, IterativeSolveOptions().preconditioner);
    internal::SetUnlessUsual(attributes, "rtol", options.rtol, IterativeSolveOptions().rtol);
    internal::SetUnlessUsual(attributes, "max_iterations", options.max_iterations, IterativeSolveOptions().max_iterations);
    const auto values = self().Apply("iterative_solve", {a.values, a.pattern, b, options.x0}, std::move(attributes));
    return Value{values[0]};
  }

  // A sparse matrix as a dense one.
  Value SparseToDense(const SparseMatrix& a) {
    Attributes attributes;
    const auto values = self().Apply("sparse_to_dense", {a.values, a.pattern}, std::move(attributes));
    return Value{values[0]};
  }

  // The values of a for the pattern `onto`, with 0 where a has no entry.
  SparseMatrix SparseRepack(const SparseMatrix& a, const SparsePattern& onto) {
    Attributes attributes;
    const auto values = self().Apply("sparse_repack", {a.values, a.pattern, onto}, std::move(attributes));
    return SparseMatrix{onto, values[0]};
  }

 private:
  Self& self() { return static_cast<Self&>(*this); }
};

template <class Self, class Result>
class ClientMethods {
 public:
  // alpha op(a) op(b) + beta c.
  Result Gemm(const Input& a, const Input& b, Output c_out, const GemmOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "alpha", options.alpha, GemmOptions().alpha);
    internal::SetUnlessUsual(attributes, "beta", options.beta, GemmOptions().beta);
    internal::SetUnlessUsual(attributes, "trans_a", options.trans_a, GemmOptions().trans_a);
    internal::SetUnlessUsual(attributes, "trans_b", options.trans_b, GemmOptions().trans_b);
    internal::SetUnlessUsual(attributes, "result_dtype", options.result_dtype, GemmOptions().result_dtype);
    internal::SetUnlessUsual(attributes, "precision", options.precision, GemmOptions().precision);
    return self().Apply("gemm", {a, b, options.c}, {std::move(c_out)}, std::move(attributes), call);
  }

  // alpha op(a) x + beta y.
  Result Gemv(const Input& a, const Input& x, Output y_out, const GemvOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "alpha", options.alpha, GemvOptions().alpha);
    internal::SetUnlessUsual(attributes, "beta", options.beta, GemvOptions().beta);
    internal::SetUnlessUsual(attributes, "trans", options.trans, GemvOptions().trans);
    internal::SetUnlessUsual(attributes, "result_dtype", options.result_dtype, GemvOptions().result_dtype);
    return self().Apply("gemv", {a, x, options.y}, {std::move(y_out)}, std::move(attributes), call);
  }

  // a diag(d), or diag(d) a.
  Result Dgmm(const Input& a, const Input& d, Output c_out, const DgmmOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "side", options.side, DgmmOptions().side);
    internal::SetUnlessUsual(attributes, "result_dtype", options.result_dtype, DgmmOptions().result_dtype);
    return self().Apply("dgmm", {a, d}, {std::move(c_out)}, std::move(attributes), call);
  }

  // The sum of the diagonal of a.
  Result Trace(const Input& a, Output t_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("trace", {a}, {std::move(t_out)}, std::move(attributes), call);
  }

  // The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.
  Result Kron(const Input& a, const Input& b, Output c_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("kron", {a, b}, {std::move(c_out)}, std::move(attributes), call);
  }

  // alpha a + beta b, where all four broadcast.
  Result Add(const Input& a, const Input& b, Output c_out, const AddOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("add", {a, b, options.alpha, options.beta}, {std::move(c_out)}, std::move(attributes), call);
  }

  // The same numbers in another type, rounded to nearest.
  Result Astype(const Input& a, const DType& dtype, Output a_out, const CallOptions& call = {}) const {
    Attributes attributes;
    attributes.Set("dtype", dtype);
    return self().Apply("astype", {a}, {std::move(a_out)}, std::move(attributes), call);
  }

  // P a = L U. Pivots are row exchanges that count from 1.
  Result LuFactor(const Input& a, Output lu_out, Output pivots_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("lu_factor", {a}, {std::move(lu_out), std::move(pivots_out)}, std::move(attributes), call);
  }

  // op(A) x = b, from the factors of A.
  Result LuSolve(const Input& lu, const Input& pivots, const Input& b, Output x_out, const SolveOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "trans", options.trans, SolveOptions().trans);
    internal::SetUnlessUsual(attributes, "precision", options.precision, SolveOptions().precision);
    return self().Apply("lu_solve", {lu, pivots, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // op(a) x = b.
  Result Solve(const Input& a, const Input& b, Output x_out, const SolveOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "trans", options.trans, SolveOptions().trans);
    internal::SetUnlessUsual(attributes, "precision", options.precision, SolveOptions().precision);
    return self().Apply("solve", {a, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // The inverse.
  Result Inverse(const Input& a, Output x_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("inverse", {a}, {std::move(x_out)}, std::move(attributes), call);
  }

  // The determinant as sign exp(logabsdet), which does not overflow.
  Result Slogdet(const Input& a, Output sign_out, Output logabsdet_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("slogdet", {a}, {std::move(sign_out), std::move(logabsdet_out)}, std::move(attributes), call);
  }

  // The determinant.
  Result Det(const Input& a, Output det_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("det", {a}, {std::move(det_out)}, std::move(attributes), call);
  }

  // a with rows exchanged one after another, as LAPACK's laswp.
  Result SwapRows(const Input& a, const Input& pivots, Output a_out, const SwapRowsOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "k1", options.k1, SwapRowsOptions().k1);
    internal::SetUnlessUsual(attributes, "k2", options.k2, SwapRowsOptions().k2);
    internal::SetUnlessUsual(attributes, "increment", options.increment, SwapRowsOptions().increment);
    return self().Apply("swap_rows", {a, pivots}, {std::move(a_out)}, std::move(attributes), call);
  }

  // a = L L^H or U^H U, for a Hermitian positive definite a.
  Result Cholesky(const Input& a, Output c_out, const CholeskyOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, CholeskyOptions().triangle);
    return self().Apply("cholesky", {a}, {std::move(c_out)}, std::move(attributes), call);
  }

  // A x = b, from the Cholesky factor of A.
  Result CholeskySolve(const Input& c, const Input& b, Output x_out, const CholeskyOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, CholeskyOptions().triangle);
    return self().Apply("cholesky_solve", {c, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // a x = b, for a Hermitian positive definite a.
  Result PositiveSolve(const Input& a, const Input& b, Output x_out, const CholeskyOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, CholeskyOptions().triangle);
    return self().Apply("positive_solve", {a, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // op(T) x = b, where T is one triangle of a.
  Result TriangularSolve(const Input& a, const Input& b, Output x_out, const TriangularSolveOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, TriangularSolveOptions().triangle);
    internal::SetUnlessUsual(attributes, "unit_diagonal", options.unit_diagonal, TriangularSolveOptions().unit_diagonal);
    internal::SetUnlessUsual(attributes, "trans", options.trans, TriangularSolveOptions().trans);
    return self().Apply("triangular_solve", {a, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // Minimizes the 2-norm of each column of a x - b, and of such solutions gives the shortest.
  Result LeastSquares(const Input& a, const Input& b, Output x_out, const LeastSquaresOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "tolerance", options.tolerance, LeastSquaresOptions().tolerance);
    internal::SetUnlessUsual(attributes, "min_norm", options.min_norm, LeastSquaresOptions().min_norm);
    return self().Apply("least_squares", {a, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // solve, with each item's backward error, condition and error bound.
  Result SolveWithReport(const Input& a, const Input& b, Output x_out, const SolveOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "trans", options.trans, SolveOptions().trans);
    internal::SetUnlessUsual(attributes, "precision", options.precision, SolveOptions().precision);
    return self().Apply("solve_with_report", {a, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // positive_solve, with each item's backward error, condition and error bound.
  Result PositiveSolveWithReport(const Input& a, const Input& b, Output x_out, const CholeskyOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, CholeskyOptions().triangle);
    return self().Apply("positive_solve_with_report", {a, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // A x = b, where A(i, j) is ab(upper + i - j, j) within the band, as in SciPy.
  Result SolveBanded(const Input& ab, const Input& b, const int64_t& lower, const int64_t& upper, Output x_out, const CallOptions& call = {}) const {
    Attributes attributes;
    attributes.Set("lower", lower);
    attributes.Set("upper", upper);
    return self().Apply("solve_banded", {ab, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // a v = v diag(w), or b v diag(w), for a Hermitian a and a positive definite b. The values ascend.
  Result Eigh(const Input& a, Output w_out, Output v_out, const EighOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, EighOptions().triangle);
    return self().Apply("eigh", {a, options.b}, {std::move(w_out), std::move(v_out)}, std::move(attributes), call);
  }

  // The values of eigh.
  Result Eigvalsh(const Input& a, Output w_out, const EighOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, EighOptions().triangle);
    return self().Apply("eigvalsh", {a, options.b}, {std::move(w_out)}, std::move(attributes), call);
  }

  // a v = v diag(w), with vectors of length 1. The values are in no set order.
  Result Eig(const Input& a, Output w_out, Output v_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("eig", {a}, {std::move(w_out), std::move(v_out)}, std::move(attributes), call);
  }

  // The values of eig.
  Result Eigvals(const Input& a, Output w_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("eigvals", {a}, {std::move(w_out)}, std::move(attributes), call);
  }

  // a = u diag(s) vh, with k = min(m, n) values, which descend.
  Result Svd(const Input& a, Output u_out, Output s_out, Output vh_out, const SvdOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "full_matrices", options.full_matrices, SvdOptions().full_matrices);
    return self().Apply("svd", {a}, {std::move(u_out), std::move(s_out), std::move(vh_out)}, std::move(attributes), call);
  }

  // The values of svd.
  Result Svdvals(const Input& a, Output s_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("svdvals", {a}, {std::move(s_out)}, std::move(attributes), call);
  }

  // a = q r, where q has orthonormal columns and r is upper triangular.
  Result Qr(const Input& a, Output q_out, Output r_out, const QrOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "mode", options.mode, QrOptions().mode);
    return self().Apply("qr", {a}, {std::move(q_out), std::move(r_out)}, std::move(attributes), call);
  }

  // The transpose of what LAPACK's geqrf leaves in a, and the factors of its min(m, n) reflectors.
  Result QrRaw(const Input& a, Output h_out, Output tau_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("qr_raw", {a}, {std::move(h_out), std::move(tau_out)}, std::move(attributes), call);
  }

  // The matrix exponential.
  Result Expm(const Input& a, Output e_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("expm", {a}, {std::move(e_out)}, std::move(attributes), call);
  }

  // The Moore-Penrose pseudo-inverse.
  Result Pinv(const Input& a, Output x_out, const CutoffOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "rtol", options.rtol, CutoffOptions().rtol);
    internal::SetUnlessUsual(attributes, "atol", options.atol, CutoffOptions().atol);
    internal::SetUnlessUsual(attributes, "hermitian", options.hermitian, CutoffOptions().hermitian);
    return self().Apply("pinv", {a}, {std::move(x_out)}, std::move(attributes), call);
  }

  // How many singular values do not count as zero.
  Result MatrixRank(const Input& a, Output rank_out, const CutoffOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "rtol", options.rtol, CutoffOptions().rtol);
    internal::SetUnlessUsual(attributes, "atol", options.atol, CutoffOptions().atol);
    internal::SetUnlessUsual(attributes, "hermitian", options.hermitian, CutoffOptions().hermitian);
    return self().Apply("matrix_rank", {a}, {std::move(rank_out)}, std::move(attributes), call);
  }

  // The norm of a times that of its inverse. Of a singular matrix it is Inf; for minus_two it is 0, unless a is zero.
  Result Cond(const Input& a, Output cond_out, const CondOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "norm", options.norm, CondOptions().norm);
    return self().Apply("cond", {a}, {std::move(cond_out)}, std::move(attributes), call);
  }

  // a, or its inverse, multiplied by itself.
  Result MatrixPower(const Input& a, const int64_t& power, Output x_out, const CallOptions& call = {}) const {
    Attributes attributes;
    attributes.Set("power", power);
    return self().Apply("matrix_power", {a}, {std::move(x_out)}, std::move(attributes), call);
  }

  // alpha op(a) op(b) + beta c, for a sparse a.
  Result SparseGemm(const SparseMatrix& a, const Input& b, Output c_out, const SparseGemmOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "alpha", options.alpha, SparseGemmOptions().alpha);
    internal::SetUnlessUsual(attributes, "beta", options.beta, SparseGemmOptions().beta);
    internal::SetUnlessUsual(attributes, "trans_a", options.trans_a, SparseGemmOptions().trans_a);
    internal::SetUnlessUsual(attributes, "trans_b", options.trans_b, SparseGemmOptions().trans_b);
    return self().Apply("sparse_gemm", {a.values, a.pattern, b, options.c}, {std::move(c_out)}, std::move(attributes), call);
  }

  // alpha op(a) x + beta y, for a sparse a.
  Result SparseGemv(const SparseMatrix& a, const Input& x, Output y_out, const SparseGemvOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "alpha", options.alpha, SparseGemvOptions().alpha);
    internal::SetUnlessUsual(attributes, "beta", options.beta, SparseGemvOptions().beta);
    internal::SetUnlessUsual(attributes, "trans", options.trans, SparseGemvOptions().trans);
    return self().Apply("sparse_gemv", {a.values, a.pattern, x, options.y}, {std::move(y_out)}, std::move(attributes), call);
  }

  // op(T) x = b, where T is one triangle of a sparse a.
  Result SparseTriangularSolve(const SparseMatrix& a, const Input& b, Output x_out, const SparseTriangularSolveOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "triangle", options.triangle, SparseTriangularSolveOptions().triangle);
    internal::SetUnlessUsual(attributes, "unit_diagonal", options.unit_diagonal, SparseTriangularSolveOptions().unit_diagonal);
    internal::SetUnlessUsual(attributes, "trans", options.trans, SparseTriangularSolveOptions().trans);
    internal::SetUnlessUsual(attributes, "tolerance", options.tolerance, SparseTriangularSolveOptions().tolerance);
    return self().Apply("sparse_triangular_solve", {a.values, a.pattern, b}, {std::move(x_out)}, std::move(attributes), call);
  }

  // The incomplete LU factors, as values for the pattern of a.
  Result Ilu0(const SparseMatrix& a, Output lu_out, const IncompleteFactorOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "tolerance", options.tolerance, IncompleteFactorOptions().tolerance);
    return self().Apply("ilu0", {a.values, a.pattern}, {std::move(lu_out)}, std::move(attributes), call);
  }

  // The incomplete Cholesky factor, as values for the pattern of a.
  Result Ic0(const SparseMatrix& a, Output l_out, const IncompleteFactorOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "tolerance", options.tolerance, IncompleteFactorOptions().tolerance);
    return self().Apply("ic0", {a.values, a.pattern}, {std::move(l_out)}, std::move(attributes), call);
  }

  // a x = b for a sparse a, by CG or BiCGSTAB.
  Result IterativeSolve(const SparseMatrix& a, const Input& b, Output x_out, const IterativeSolveOptions& options = {}, const CallOptions& call = {}) const {
    Attributes attributes;
    internal::SetUnlessUsual(attributes, "method", options.method, IterativeSolveOptions().method);
    internal::SetUnlessUsual(attributes, "preconditioner", options.preconditioner, IterativeSolveOptions().preconditioner);
    internal::SetUnlessUsual(attributes, "rtol", options.rtol, IterativeSolveOptions().rtol);
    internal::SetUnlessUsual(attributes, "max_iterations", options.max_iterations, IterativeSolveOptions().max_iterations);
    return self().Apply("iterative_solve", {a.values, a.pattern, b, options.x0}, {std::move(x_out)}, std::move(attributes), call);
  }

  // A sparse matrix as a dense one.
  Result SparseToDense(const SparseMatrix& a, Output a_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("sparse_to_dense", {a.values, a.pattern}, {std::move(a_out)}, std::move(attributes), call);
  }

  // The values of a for the pattern `onto`, with 0 where a has no entry.
  Result SparseRepack(const SparseMatrix& a, const SparsePattern& onto, Output values_out, const CallOptions& call = {}) const {
    Attributes attributes;
    return self().Apply("sparse_repack", {a.values, a.pattern, onto}, {std::move(values_out)}, std::move(attributes), call);
  }

 private:
  const Self& self() const { return static_cast<const Self&>(*this); }
};

}  // namespace linalgd
