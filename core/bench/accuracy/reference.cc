// The first result of an operation by Netlib's reference BLAS and LAPACK, in complex128.
#include <algorithm>
#include <stdexcept>

#include "core/bench/accuracy/accuracy.h"
#include "core/bench/accuracy/item_reader.h"
#include "core/bench/fortran.h"
#include "core/ops/solvers/triangles.h"

extern "C" {
linalg::bench::Fortran zaxpy_, zgemm_, zgeqr2_, zgetrf_, zgetrs_, zlaswp_, zpotrf_, zpotrs_, ztrtrs_, zunm2r_;

// LAPACK's own handler of bad arguments ends the process with status 0, which would pass for success.
void xerbla_(const char* routine, const int* argument, size_t length) {
  throw std::logic_error(std::string(routine, length) + " refused argument " + std::to_string(*argument));
}
}

namespace linalg::bench {
namespace {

using verify::Line;
using verify::Scalar;

constexpr int64_t kLargestSize = 128;
constexpr int64_t kMostRows = 1024;
constexpr Scalar kOne = 1;

// Column after column; empty for an operand that is left out.
Line ElementsOf(const verify::Matrix& matrix) {
  Line elements;
  for (int64_t j = 0; j < matrix.cols(); ++j) std::ranges::copy(matrix.Column(j), std::back_inserter(elements));
  return elements;
}

Line Diagonal(const Line& entries) {
  Line matrix(entries.size() * entries.size());
  for (size_t i = 0; i < entries.size(); ++i) matrix[i * entries.size() + i] = entries[i];
  return matrix;
}

Line Multiply(int n, const Line& a, const Line& b, Scalar beta = 0, Line c = {}) {
  c.resize(b.size());
  CallFortran(zgemm_, "N", "N", n, b.size() / n, n, &kOne, a.data(), n, b.data(), n, &beta, c.data(), n);
  return c;
}

// `in` are the operands as a kernel gets them. Empty if there is no reference.
Line FirstResult(const Problem& problem, std::vector<Line> in) {
  const verify::Options& options = problem.options;
  if (problem.Is("inverse")) in.push_back(Diagonal(Line(problem.n, 1)));
  Line& a = in[0];
  Line& b = in.back();
  const int m = problem.operands[0].rows;
  const int n = problem.n;
  const int k = b.size() / m;
  int info = 0;
  std::vector<int> pivots(n);
  if (problem.Is("swap_rows", "lu_solve"))
    std::ranges::transform(in[1], pivots.begin(), [](Scalar z) { return z.real(); });

  if (problem.Is("gemm", "gemv")) return Multiply(n, a, in[1], options.beta, in[2]);
  if (problem.Is("dgmm"))
    return options.side == Side::kLeft ? Multiply(n, Diagonal(b), a) : Multiply(n, a, Diagonal(b));
  if (problem.Is("add")) CallFortran(zaxpy_, n * n, &kOne, in[1].data(), 1, a.data(), 1);
  if (problem.Is("swap_rows")) CallFortran(zlaswp_, n, a.data(), n, 1, n, pivots.data(), 1);
  if (problem.Is("lu_factor", "solve", "solve_with_report", "inverse", "det", "slogdet")) {
    CallFortran(zgetrf_, n, n, a.data(), n, pivots.data(), &info);
  }
  if (problem.Is("add", "swap_rows", "lu_factor", "astype")) return a;
  if (problem.Is("lu_solve", "solve", "solve_with_report", "inverse")) {
    const Transpose trans = problem.Is("lu_solve") ? options.trans : Transpose::kNone;
    CallFortran(zgetrs_, FlagOf(trans), n, k, a.data(), n, pivots.data(), b.data(), n, &info);
    return b;
  }
  if (problem.Is("det", "slogdet")) {
    Scalar product = 1;
    for (int i = 0; i < n; ++i) product *= pivots[i] == i + 1 ? a[i * n + i] : -a[i * n + i];
    return {problem.Is("det") ? product : product / std::abs(product)};
  }
  if (problem.Is("least_squares")) {
    // The unblocked steps of zgels, which itself needs Fortran's run-time library.
    Line tau(n);
    Line work(std::max(n, k));
    CallFortran(zgeqr2_, m, n, a.data(), m, tau.data(), work.data(), &info);
    CallFortran(zunm2r_, "L", "C", m, k, n, a.data(), m, tau.data(), b.data(), m, work.data(), &info);
    CallFortran(ztrtrs_, "U", "N", "N", n, k, a.data(), m, b.data(), m, &info);
    Line x;
    for (auto column = b.begin(); column != b.end(); column += m) x.insert(x.end(), column, column + n);
    return x;
  }
  if (problem.Is("triangular_solve")) {
    CallFortran(ztrtrs_, FlagOf(SolvedTriangle(problem.binding.attributes)), "N", options.unit_diagonal ? "U" : "N", n,
                k, a.data(), n, b.data(), n, &info);
    return b;
  }
  if (!problem.Is("cholesky", "cholesky_solve", "positive_solve", "positive_solve_with_report")) return {};
  if (!problem.Is("cholesky_solve")) CallFortran(zpotrf_, FlagOf(options.triangle), n, a.data(), n, &info);
  if (problem.Is("cholesky")) {
    const MatrixBatch factor = verify::DenseItems(a.data(), DType::kComplex128, {n, n}).Transposed();
    return ElementsOf(verify::Matrix{factor}.Triangular(options.triangle));
  }
  CallFortran(zpotrs_, FlagOf(options.triangle), n, k, a.data(), n, b.data(), n, &info);
  return b;
}

}  // namespace

std::optional<double> DifferenceFromLapack(Machine& machine, const Problem& problem, const Batches& results) {
  const bool slow = std::max(problem.n, problem.right_hand_sides) > kLargestSize || problem.stored[0].rows > kMostRows;
  if (slow || problem.is_sparse()) return std::nullopt;
  double worst = 0;
  for (const int64_t item : {int64_t{0}, problem.count - 1}) {
    ItemReader reader(machine);
    std::vector<Line> operands(problem.operands.size());
    for (size_t i = 0; i < operands.size(); ++i) operands[i] = ElementsOf(reader.Read(problem.operands[i], item));
    const Line expected = FirstResult(problem, std::move(operands));
    if (expected.empty()) return std::nullopt;
    const Line result = ElementsOf(reader.Read(results[0], item));
    double largest = 0;
    for (const Scalar value : expected) largest = std::max(largest, std::abs(value));
    for (size_t i = 0; i < result.size(); ++i)
      worst = verify::Worse(worst, std::abs(result[i] - expected[i]) / largest);
  }
  return worst;
}

}  // namespace linalg::bench
