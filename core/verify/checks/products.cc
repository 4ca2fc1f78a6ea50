// Dense products, which are computed again.
#include <algorithm>
#include <array>

#include "core/verify/check.h"

namespace linalg::verify {
namespace {

Real ProductError(const Item& item, const Matrix& b) {
  const Options& options = item.options;
  const Matrix a = item.operands[0].After(options.trans);
  const Matrix& c = item.operands[2];
  const Matrix& result = item.results[0];
  const std::vector<int64_t> sampled = item.Columns(b.cols());
  const std::vector<Line> columns = b.Columns(sampled);
  Real worst = 0;
  for (const int64_t i : item.Rows(a.rows())) {
    const Line row = a.Row(i);
    for (size_t s = 0; s < sampled.size(); ++s) {
      double scale = 0;
      for (int64_t k = 0; k < a.cols(); ++k) scale += Abs1(row[k]) * Abs1(columns[s][k]);
      Sum sum = Sum{Dot(a.dtype, row.data(), columns[s].data(), a.cols()), scale, a.cols()}.Scaled(options.alpha);
      if (c.present() && options.beta != 0.0) sum.Add(options.beta, c(i, sampled[s]));
      // TF32 rounds the factors to 10 bits, which outweighs a sum of any length.
      if (options.precision == Precision::kTf32) sum = {sum.value, sum.scale * 0x1p11};
      worst = Worse(worst, sum.ErrorOf(result(i, sampled[s]), result.dtype));
    }
  }
  return worst;
}

Real GemmError(const Item& item) { return ProductError(item, item.operands[1].After(item.options.trans_b)); }

Real GemvError(const Item& item) { return ProductError(item, item.operands[1]); }

Real DgmmError(const Item& item) {
  const Line d = item.operands[1].Column();
  return ElementError(item, [&](int64_t i, int64_t j) {
    return Sum().Add(item.operands[0](i, j), d[item.options.side == Side::kLeft ? i : j]);
  });
}

Real TraceError(const Item& item) {
  const Matrix& a = item.operands[0];
  Sum sum;
  for (int64_t k = 0; k < std::min(a.rows(), a.cols()); ++k) sum.Add(a(k, k));
  return ElementError(item, [&](int64_t /*i*/, int64_t /*j*/) { return sum; });
}

Real KronError(const Item& item) {
  const Matrix& b = item.operands[1];
  return ElementError(item, [&](int64_t i, int64_t j) {
    return Sum().Add(item.operands[0](i / b.rows(), j / b.cols()), b(i % b.rows(), j % b.cols()));
  });
}

constexpr std::array kChecks = {
    Check{.operation = "gemm", .error = GemmError, .limit = kProductLimit, .options = "trans_a trans_b alpha beta"},
    Check{.operation = "gemv", .error = GemvError, .limit = kProductLimit, .options = "trans alpha beta"},
    Check{.operation = "dgmm", .error = DgmmError, .limit = kElementwiseLimit, .options = "side", .tied_axes = "kn"},
    Check{.operation = "trace", .error = TraceError, .limit = kProductLimit},
    Check{.operation = "kron", .error = KronError, .limit = kElementwiseLimit},
};

}  // namespace

std::span<const Check> ProductChecks() { return kChecks; }

}  // namespace linalg::verify
