#pragma once

namespace linalg {

// What is done to a reducer's total.
struct Finishing {
  double divisor = 1;
  bool takes_root = false;
};

}  // namespace linalg
