#include "core/verify/check.h"

#include <algorithm>
#include <numeric>
#include <string>

namespace linalg::verify {

double Options::RtolFor(DType operands) const {
  return rtol.value_or(RealDTypeOf(operands) == DType::kFloat32 ? 1e-5 : 1e-8);
}

DType Options::ConvertedFrom(DType operands) const {
  if (dtype) return *dtype;
  if (IsComplex(operands)) return operands == DType::kComplex64 ? DType::kComplex128 : DType::kComplex64;
  return operands == DType::kFloat32 ? DType::kFloat64 : DType::kFloat32;
}

std::vector<int64_t> SpreadIndices(int64_t size, int64_t most, uint64_t seed) {
  std::vector<int64_t> indices(std::min(size, most));
  std::iota(indices.begin(), indices.end(), 0);
  if (size <= most) return indices;
  for (int64_t i = 0; i < most; ++i) {
    const int64_t begin = i * size / most;
    indices[i] = begin + static_cast<int64_t>(RandomBits(seed, i) % ((i + 1) * size / most - begin));
  }
  if (most > 2) {
    indices.front() = 0;
    indices.back() = size - 1;
  }
  return indices;
}

bool Check::Takes(std::string_view attribute) const {
  return (' ' + std::string(options) + ' ').find(' ' + std::string(attribute) + ' ') != std::string::npos;
}

const Check* FindCheck(std::string_view operation) {
  for (const std::span<const Check> family :
       {ArrayChecks(), ProductChecks(), SolverChecks(), SparseChecks(), LeastSquaresChecks(), BandChecks(),
        EigenvalueChecks(), SingularValueChecks(), QrChecks(), MatrixFunctionChecks()}) {
    const auto found = std::ranges::find(family, operation, &Check::operation);
    if (found != family.end()) return &*found;
  }
  return nullptr;
}

Real WorstElement(const Item& item, const std::vector<int64_t>& rows,
                  const std::function<Real(int64_t, int64_t)>& error) {
  const std::vector<int64_t> columns = item.Columns(item.results[0].cols());
  Real worst = 0;
  for (const int64_t i : rows) {
    for (const int64_t j : columns) worst = Worse(worst, error(i, j));
  }
  return worst;
}

Real ElementError(const Item& item, const std::function<Sum(int64_t row, int64_t col)>& expected) {
  const Matrix& result = item.results[0];
  return WorstElement(item, item.Rows(result.rows()),
                      [&](int64_t i, int64_t j) { return expected(i, j).ErrorOf(result(i, j), result.dtype); });
}

std::optional<std::vector<int64_t>> RowOrder(const Matrix& pivots, int64_t rows) {
  const Line swaps = pivots.Column();
  std::vector<int64_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t k = 0; k < pivots.rows(); ++k) {
    const int64_t other = static_cast<int64_t>(swaps[k].real()) - 1;
    if (other < k || other >= rows) return std::nullopt;
    std::swap(order[k], order[other]);
  }
  return order;
}

}  // namespace linalg::verify
