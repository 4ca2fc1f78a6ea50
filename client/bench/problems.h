#pragma once

#include <vector>

#include "linalgd/client.h"

namespace linalgd::bench {

// Uniform in [-1, 1).
std::vector<double> RandomNumbers(int64_t count, uint64_t seed);

// A batch of random float64 solves or square products, with room for the answers.
class Problem {
 public:
  enum class Kind { kSolve, kGemm };

  Problem(Kind kind, int64_t count, int64_t order);

  // The seconds that one call takes. Afterwards it checks rows from all over the answer, and throws if one is wrong.
  double Time(const Client& client, Device device = Device::kAuto);

 private:
  // Of the element that lies at `place` in a x = b or a b = x.
  bool Holds(int64_t place) const;

  const Kind kind_;
  const int64_t count_;
  const int64_t order_;
  const int64_t columns_;
  const std::vector<double> a_;
  const std::vector<double> b_;
  std::vector<double> x_;
};

}  // namespace linalgd::bench
