#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "client/bench/probes.h"

namespace linalgd::bench {

// Uniform in [-1, 1).
inline std::vector<double> RandomNumbers(int64_t count, uint64_t seed) {
  std::vector<double> numbers(count);
  // Knuth's linear congruence, since the standard's better generators would take most of a run.
  for (double& number : numbers) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    number = static_cast<double>(static_cast<int64_t>(seed)) * 0x1p-63;
  }
  return numbers;
}

// A batch of random float64 solves or square products, with room for the answers.
class Problem {
 public:
  enum class Kind { kSolve, kGemm };

  Problem(Kind kind, int64_t count, int64_t order)
      : kind_(kind),
        count_(count),
        order_(order),
        columns_(kind == Kind::kSolve ? 1 : order),
        a_(RandomNumbers(count * order * order, 1)),
        b_(RandomNumbers(count * order * columns_, 2)),
        x_(b_.size()) {}

  // The seconds that one call takes. Afterwards it checks rows from all over the answer, and throws if one is wrong.
  double Time(const Client& client, Device device = Device::kAuto) {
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

 private:
  // Of the element that lies at `place` in a x = b or a b = x.
  bool Holds(int64_t place) const {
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

  const Kind kind_;
  const int64_t count_;
  const int64_t order_;
  const int64_t columns_;
  const std::vector<double> a_;
  const std::vector<double> b_;
  std::vector<double> x_;
};

}  // namespace linalgd::bench
