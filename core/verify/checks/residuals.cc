#include "core/verify/checks/residuals.h"

namespace linalg::verify {
namespace {

bool HasOurPhase(const Line& vector, double epsilon) {
  Real largest = 0;
  for (const Scalar entry : vector) largest = Worse(largest, Modulus(entry));
  const double doubt = 64 * epsilon;
  for (const Scalar entry : vector) {
    const Real share = Modulus(entry) / largest;
    if (share > 0.9 - doubt && std::abs(entry.imag()) < 8 * epsilon * entry.real()) return true;
    if (share > 0.9 + doubt) return false;
  }
  return false;
}

}  // namespace

Line Conjugated(Line line) {
  for (Scalar& entry : line) entry = std::conj(entry);
  return line;
}

Real FrobeniusNorm(const Matrix& a) {
  Real sum = 0;
  for (int64_t i = 0; i < a.rows(); ++i) {
    const Real length = TwoNorm(a.Row(i));
    sum += length * length;
  }
  return std::sqrt(sum);
}

Real OrthogonalityError(DType dtype, const std::vector<Line>& q) {
  if (q.empty()) return 0;
  const int64_t m = std::ssize(q[0]);
  std::vector<Real> sums(q.size());
  for (size_t i = 0; i < q.size(); ++i) {
    const Line row = Conjugated(q[i]);
    for (size_t j = 0; j <= i; ++j) {
      const Real error = Modulus(Dot(dtype, row.data(), q[j].data(), m) - Wide(i == j ? 1 : 0));
      sums[i] += error;
      if (j < i) sums[j] += error;
    }
  }
  return Ratio(Largest(sums), Blur(dtype, m, 1));
}

Real PhaseError(const Item& item, const std::vector<Line>& vectors) {
  const auto is_right = [&](const Line& vector) { return HasOurPhase(vector, Limits::Of(item.dtype()).epsilon); };
  return item.from_vendor || std::ranges::all_of(vectors, is_right) ? 0 : kWrong;
}

Real OrderError(const Line& values) {
  const auto real = [](Scalar value) { return value.real(); };
  const bool finite = std::ranges::all_of(values, [](Scalar value) { return std::isfinite(value.real()); });
  return finite && std::ranges::is_sorted(values, {}, real) ? 0 : kWrong;
}

}  // namespace linalg::verify
