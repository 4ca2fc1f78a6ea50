// Sparse operations, by the equations that define them. The first operand is the values of the item's pattern.
#include <algorithm>
#include <array>
#include <numeric>

#include "core/verify/check.h"

namespace linalg::verify {
namespace {

// A sample has the longest row too.
std::vector<int64_t> SampledRows(const Item& item) {
  const std::vector<int32_t>& offsets = item.pattern->offsets;
  std::vector<int64_t> rows = item.Rows(item.pattern->rows());
  if (std::ssize(rows) == item.pattern->rows()) return rows;
  int64_t longest = 0;
  for (int64_t row = 1; row < item.pattern->rows(); ++row) {
    if (offsets[row + 1] - offsets[row] > offsets[longest + 1] - offsets[longest]) longest = row;
  }
  rows.push_back(longest);
  return rows;
}

// Substitution can shrink the numbers until they underflow.
Real ErrorOf(const Item& item, const Sum& sum, Scalar actual) {
  return sum.ErrorOf(actual, item.dtype(), Limits::Of(item.dtype()).min_normal);
}

// An element of a x, from a's columns before `end`.
Sum Product(const Item& item, const Matrix& x, int64_t row, int64_t col, int64_t end = INT64_MAX) {
  const Csr& a = *item.pattern;
  Sum sum;
  for (int64_t entry = a.offsets[row]; entry < a.offsets[row + 1] && a.indices[entry] < end; ++entry) {
    sum.Add(item.operands[0](entry), x(a.indices[entry], col));
  }
  return sum;
}

Real ProductError(const Item& item) {
  return WorstElement(item, SampledRows(item), [&](int64_t i, int64_t j) {
    Sum sum = Product(item, item.operands[2], i, j).Scaled(item.options.alpha);
    if (item.operands[3].present() && item.options.beta != 0.0) sum.Add(item.options.beta, item.operands[3](i, j));
    return ErrorOf(item, sum, item.results[0](i, j));
  });
}

Real TriangularSolveError(const Item& item) {
  return WorstElement(item, SampledRows(item), [&](int64_t i, int64_t j) {
    return ErrorOf(item, Product(item, item.results[0], i, j, i + 1), item.operands[2](i, j));
  });
}

// |b - a x| / (rtol |b|) in the 2-norm of all rows.
Real IterativeSolveError(const Item& item) {
  const Matrix& b = item.operands[2];
  Real worst = 0;
  for (const int64_t j : item.Columns(b.cols())) {
    Real squares = 0;
    for (int64_t i = 0; i < b.rows(); ++i) {
      const Real residual = Modulus(Product(item, item.results[0], i, j).value - Wide(b(i, j)));
      squares += residual * residual;
    }
    worst = Worse(worst, Ratio(std::sqrt(squares), item.options.RtolFor(b.dtype) * TwoNorm(b.Column(j))));
  }
  return worst;
}

// L U must equal a on its pattern, or L L^H on the lower triangle of that.
template <bool kCholesky>
Real FactorError(const Item& item) {
  const Csr& a = *item.pattern;
  const Matrix& factors = item.results[0];
  Real worst = 0;
  for (const int64_t i : SampledRows(item)) {
    const int64_t begin = a.offsets[i];
    std::vector<Sum> sums(a.offsets[i + 1] - begin);
    for (int64_t left = begin; left < a.offsets[i + 1] && a.indices[left] <= i; ++left) {
      const int64_t k = a.indices[left];
      for (int64_t right = a.offsets[k]; right < a.offsets[k + 1]; ++right) {
        const int64_t j = a.indices[right];
        if (kCholesky && j > k) break;
        const std::optional<int64_t> ours = kCholesky || j >= k ? a.Find(i, j) : std::nullopt;
        if (ours && kCholesky) sums[left - begin].Add(factors(*ours), std::conj(factors(right)));
        if (ours && !kCholesky) sums[*ours - begin].Add(k == i ? 1 : factors(left), factors(right));
      }
    }
    for (int64_t entry = begin; entry < a.offsets[i + 1]; ++entry) {
      const Scalar factor = factors(entry);
      const Scalar wanted = item.operands[0](entry);
      if (!kCholesky || a.indices[entry] < i) {
        worst = Worse(worst, ErrorOf(item, sums[entry - begin], wanted));
      } else if (a.indices[entry] == i) {
        if (!(factor.real() > 0) || (factor.imag() != 0 && !item.from_vendor)) return kWrong;
        worst = Worse(worst, ErrorOf(item, sums[entry - begin], wanted.real()));
      } else if (factor != 0.0 && !item.from_vendor) {
        return kWrong;
      }
    }
  }
  return worst;
}

Real ToDenseError(const Item& item) {
  return WorstElement(item, SampledRows(item), [&](int64_t i, int64_t j) {
    const std::optional<int64_t> entry = item.pattern->Find(i, j);
    return item.results[0](i, j) == (entry ? item.operands[0](*entry) : 0) ? 0 : kWrong;
  });
}

// The second pattern must be the first in CSC.
Real RepackError(const Item& item) {
  std::vector<int64_t> entries(item.pattern->entries());
  std::iota(entries.begin(), entries.end(), 0);
  std::ranges::sort(entries, {}, [&](int64_t entry) { return std::pair(item.pattern->indices[entry], entry); });
  for (int64_t i = 0; i < std::ssize(entries); ++i) {
    if (item.results[0](i) != item.operands[0](entries[i])) return kWrong;
  }
  return 0;
}

constexpr std::array kChecks = {
    Check{.operation = "sparse_gemm", .error = ProductError, .limit = kProductLimit, .options = "alpha beta"},
    Check{.operation = "sparse_gemv", .error = ProductError, .limit = kProductLimit, .options = "alpha beta"},
    Check{.operation = "sparse_triangular_solve", .error = TriangularSolveError, .limit = kProductLimit},
    Check{.operation = "ilu0", .error = FactorError<false>, .limit = kProductLimit},
    Check{.operation = "ic0", .inputs = Inputs::kPositiveDefinite, .error = FactorError<true>, .limit = kProductLimit},
    Check{.operation = "iterative_solve",
          .error = IterativeSolveError,
          .limit = kExactLimit,
          .options = "method preconditioner rtol"},
    Check{.operation = "sparse_to_dense", .error = ToDenseError, .limit = kExactLimit},
    Check{.operation = "sparse_repack", .error = RepackError, .limit = kExactLimit},
};

}  // namespace

std::span<const Check> SparseChecks() { return kChecks; }

}  // namespace linalg::verify
