#include "client/bench/problems.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/bench/probes.h"

namespace linalgd::bench {

std::vector<double> RandomNumbers(int64_t count, uint64_t seed) {
  std::vector<double> numbers(count);
  // Knuth's linear congruence, since the standard's better generators would take most of a run.
  for (double& number : numbers) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    number = static_cast<double>(static_cast<int64_t>(seed)) * 0x1p-63;
  }
  return numbers;
}

Problem::Problem(Kind kind, int64_t count, int64_t order)
    : kind_(kind),
      count_(count),
      order_(order),
      columns_(kind == Kind::kSolve ? 1 : order),
      a_(RandomNumbers(count * order * order, 1)),
      b_(RandomNumbers(count * order * columns_, 2)),
      x_(b_.size()) {}

double Problem::Time(const Client& client, Device device) {
  const int64_t step = std::ssize(x_) / 1024 + 1;
  for (int64_t place = 0; place < std::ssize(x_); place += step) x_[place] = std::numeric_limits<double>::quiet_NaN();

  const Array a = Dense(a_.data(), {count_, order_, order_});
  const Array b = Dense(b_.data(), {count_, order_, columns_});
  const Array x = Dense(x_.data(), {count_, order_, columns_});
  const CallOptions call{.device = device};
  const double seconds = SecondsOf(
      [&] { Must(kind_ == Kind::kSolve ? client.Solve(a, b, x, {}, call) : client.Gemm(a, b, x, {}, call)); });

  for (int64_t place = 0; place < std::ssize(x_); place += step) {
    if (!Holds(place)) throw std::runtime_error(fmt::format("element {} of an answer is wrong", place));
  }
  return seconds;
}

bool Problem::Holds(int64_t place) const {
  const std::vector<double>& factor = kind_ == Kind::kSolve ? x_ : b_;
  const int64_t row = place / columns_;
  const int64_t first = row / order_ * order_ * columns_ + place % columns_;
  double residual = (kind_ == Kind::kSolve ? b_ : x_)[place];
  double scale = 0;
  for (int64_t k = 0; k < order_; ++k) {
    residual -= a_[row * order_ + k] * factor[first + k * columns_];
    scale += std::abs(factor[first + k * columns_]);
  }
  return std::abs(residual) <= 30 * order_ * std::numeric_limits<double>::epsilon() * scale;
}

}  // namespace linalgd::bench
