#include "core/bench/accuracy/reference.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "core/bench/accuracy/item_reader.h"
#include "core/ops/registry.h"
#include "core/ops/solvers/triangles.h"
#include "core/tensor/error.h"

using Complex = std::complex<double>;

extern "C" {
void zaxpy_(const int* n, const Complex* alpha, const Complex* x, const int* incx, Complex* y, const int* incy);
void zgemm_(const char* trans_a, const char* trans_b, const int* m, const int* n, const int* k, const Complex* alpha,
            const Complex* a, const int* lda, const Complex* b, const int* ldb, const Complex* beta, Complex* c,
            const int* ldc, size_t trans_a_length, size_t trans_b_length);
void zgeqr2_(const int* m, const int* n, Complex* a, const int* lda, Complex* tau, Complex* work, int* info);
void zgetrf_(const int* m, const int* n, Complex* a, const int* lda, int* ipiv, int* info);
void zgetrs_(const char* trans, const int* n, const int* nrhs, const Complex* a, const int* lda, const int* ipiv,
             Complex* b, const int* ldb, int* info, size_t trans_length);
void zlaswp_(const int* n, Complex* a, const int* lda, const int* k1, const int* k2, const int* ipiv, const int* incx);
void zpotrf_(const char* uplo, const int* n, Complex* a, const int* lda, int* info, size_t uplo_length);
void zpotrs_(const char* uplo, const int* n, const int* nrhs, const Complex* a, const int* lda, Complex* b,
             const int* ldb, int* info, size_t uplo_length);
void ztrtrs_(const char* uplo, const char* trans, const char* diag, const int* n, const int* nrhs, const Complex* a,
             const int* lda, Complex* b, const int* ldb, int* info, size_t uplo_length, size_t trans_length,
             size_t diag_length);
void zunm2r_(const char* side, const char* trans, const int* m, const int* n, const int* k, Complex* a, const int* lda,
             const Complex* tau, Complex* c, const int* ldc, Complex* work, int* info, size_t side_length,
             size_t trans_length);

// LAPACK's own handler of bad arguments ends the process with status 0, which would pass for success.
void xerbla_(const char* routine, const int* argument, size_t length) {
  throw std::logic_error(std::string(routine, length) + " refused argument " + std::to_string(*argument));
}
}

namespace linalg::bench {
namespace {

using verify::Line;

constexpr int64_t kLargestSize = 128;
constexpr int64_t kMostRows = 1024;
constexpr int kOne = 1;
constexpr Complex kUnit = 1;

// Column after column; empty for an operand that is left out.
Line ElementsOf(const verify::Matrix& matrix) {
  Line elements;
  for (int64_t j = 0; j < matrix.cols(); ++j) std::ranges::copy(matrix.Column(j), std::back_inserter(elements));
  return elements;
}

std::vector<int> AsPivots(const Line& line) {
  std::vector<int> pivots;
  for (const Complex pivot : line) pivots.push_back(static_cast<int>(pivot.real()));
  return pivots;
}

Line Multiply(int n, const Line& a, const Line& b, Complex beta = 0, Line c = {}) {
  const int cols = b.size() / n;
  c.resize(b.size());
  zgemm_("N", "N", &n, &cols, &n, &kUnit, a.data(), &n, b.data(), &n, &beta, c.data(), &n, 1, 1);
  return c;
}

Line Substitute(Transpose trans, int n, const Line& lu, const std::vector<int>& pivots, Line b) {
  const char* flag = trans == Transpose::kNone ? "N" : trans == Transpose::kTranspose ? "T" : "C";
  const int cols = b.size() / n;
  int info = 0;
  zgetrs_(flag, &n, &cols, lu.data(), &n, pivots.data(), b.data(), &n, &info, 1);
  return b;
}

// Gives the pivots.
std::vector<int> Factor(int n, Line& a) {
  std::vector<int> pivots(n);
  int info = 0;
  zgetrf_(&n, &n, a.data(), &n, pivots.data(), &info);
  return pivots;
}

Line Solve(int n, Line a, Line b) {
  const std::vector<int> pivots = Factor(n, a);
  return Substitute(Transpose::kNone, n, a, pivots, std::move(b));
}

Line Invert(int n, Line a) {
  Line identity(a.size());
  for (int64_t i = 0; i < n; ++i) identity[i * n + i] = 1;
  return Solve(n, std::move(a), std::move(identity));
}

Complex Determinant(int n, Line a) {
  const std::vector<int> pivots = Factor(n, a);
  Complex product = 1;
  for (int64_t i = 0; i < n; ++i) product *= pivots[i] == i + 1 ? a[i * n + i] : -a[i * n + i];
  return product;
}

// The unblocked steps of zgels, which itself needs Fortran's run-time library.
Line FitLeastSquares(int m, int n, Line a, Line b) {
  const int cols = b.size() / m;
  Line tau(n);
  Line work(std::max(n, cols));
  int info = 0;
  zgeqr2_(&m, &n, a.data(), &m, tau.data(), work.data(), &info);
  zunm2r_("L", "C", &m, &cols, &n, a.data(), &m, tau.data(), b.data(), &m, work.data(), &info, 1, 1);
  ztrtrs_("U", "N", "N", &n, &cols, a.data(), &m, b.data(), &m, &info, 1, 1, 1);
  Line x;
  for (auto column = b.begin(); column != b.end(); column += m) x.insert(x.end(), column, column + n);
  return x;
}

// Of an operation that reads one triangle.
Line ResultFromTriangle(const Problem& problem, std::vector<Line> operands) {
  const int n = problem.n;
  const int cols = problem.right_hand_sides;
  const bool substitutes_once = problem.Is(OperationNamed("triangular_solve"));
  const bool lower = (substitutes_once ? SolvedTriangle : StoredTriangle)(problem.attributes) == Triangle::kLower;
  const char* uplo = lower ? "L" : "U";
  Line& a = operands[0];
  Line& b = operands.back();
  int info = 0;
  if (substitutes_once) {
    ztrtrs_(uplo, "N", problem.variant.unit_diagonal ? "U" : "N", &n, &cols, a.data(), &n, b.data(), &n, &info, 1, 1,
            1);
    return b;
  }
  if (!problem.Is(OperationNamed("cholesky_solve"))) zpotrf_(uplo, &n, a.data(), &n, &info, 1);
  if (!problem.Is(OperationNamed("cholesky"))) {
    zpotrs_(uplo, &n, &cols, a.data(), &n, b.data(), &n, &info, 1);
    return b;
  }
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = 0; i < j; ++i) a[lower ? j * n + i : i * n + j] = 0;
  }
  return a;
}

// `operands` are as a kernel gets them.
std::optional<Line> FirstResult(const Problem& problem, std::vector<Line> operands) {
  const int n = problem.n;
  Line& a = operands[0];
  if (problem.Is(OperationNamed("gemm")) || problem.Is(OperationNamed("gemv"))) {
    return Multiply(n, a, operands[1], problem.variant.beta, operands[2]);
  }
  if (problem.Is(OperationNamed("dgmm"))) {
    Line diagonal(a.size());
    for (int64_t i = 0; i < n; ++i) diagonal[i * n + i] = operands[1][i];
    return problem.variant.side == Side::kLeft ? Multiply(n, diagonal, a) : Multiply(n, a, diagonal);
  }
  if (problem.Is(OperationNamed("add"))) {
    const int elements = a.size();
    zaxpy_(&elements, &kUnit, operands[1].data(), &kOne, a.data(), &kOne);
    return a;
  }
  if (problem.Is(OperationNamed("swap_rows"))) {
    zlaswp_(&n, a.data(), &n, &kOne, &n, AsPivots(operands[1]).data(), &kOne);
    return a;
  }
  if (problem.Is(OperationNamed("lu_solve")))
    return Substitute(problem.variant.trans, n, a, AsPivots(operands[1]), operands[2]);
  if (problem.Is(OperationNamed("lu_factor"))) {
    Factor(n, a);
    return a;
  }
  if (problem.Is(OperationNamed("solve")) || problem.Is(OperationNamed("solve_with_report")))
    return Solve(n, a, operands[1]);
  if (problem.reads_one_triangle()) return ResultFromTriangle(problem, std::move(operands));
  if (problem.Is(OperationNamed("inverse"))) return Invert(n, a);
  if (problem.Is(OperationNamed("det")) || problem.Is(OperationNamed("slogdet"))) {
    const Complex determinant = Determinant(n, a);
    return Line{problem.Is(OperationNamed("det")) ? determinant : determinant / std::abs(determinant)};
  }
  if (problem.Is(OperationNamed("least_squares"))) return FitLeastSquares(problem.rows(), n, a, operands[1]);
  if (problem.Is(OperationNamed("astype"))) return a;
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::optional<double>> DifferenceFromLapack(Machine& machine, const Problem& problem,
                                                           const Batches& results) {
  if (std::max(problem.n, problem.right_hand_sides) > kLargestSize || problem.rows() > kMostRows) return std::nullopt;
  double worst = 0;
  for (const int64_t item : {int64_t{0}, problem.count - 1}) {
    ItemReader reader(machine);
    std::vector<Line> operands(problem.operands.size());
    for (size_t i = 0; i < operands.size(); ++i) operands[i] = ElementsOf(reader.Read(problem.operands[i], item));
    const Line result = ElementsOf(reader.Read(results[0], item));
    LINALG_RETURN_IF_ERROR(reader.status());
    const std::optional<Line> reference = FirstResult(problem, std::move(operands));
    if (!reference) return std::nullopt;
    const Line& expected = *reference;
    double largest = 0;
    for (const Complex value : expected) largest = std::max(largest, std::abs(value));
    for (size_t i = 0; i < result.size(); ++i)
      worst = verify::Worse(worst, std::abs(result[i] - expected[i]) / largest);
  }
  return worst;
}

}  // namespace linalg::bench
