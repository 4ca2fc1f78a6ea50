// The choices of the decompositions, and of what is computed from them.
#pragma once

#include <cstdint>

#include "core/tensor/dtype.h"

namespace linalg {

enum class QrMode : uint8_t { kReduced = 1, kComplete, kR };

// The norm of a condition number. A "minus" norm takes the least where the other takes the largest.
enum class ConditionNorm : uint8_t { kTwo = 1, kMinusTwo, kOne, kMinusOne, kInfinity, kMinusInfinity, kFrobenius };

// `long_vectors` is how many singular vectors of the longer side are formed; 0 for the values alone.
double SvdFlops(DType dtype, double rows, double cols, double long_vectors);

}  // namespace linalg
