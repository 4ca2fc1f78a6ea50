#pragma once

#include <cstdint>

namespace linalg {

constexpr int64_t CeilDiv(int64_t x, int64_t divisor) { return (x + divisor - 1) / divisor; }
constexpr int64_t RoundUp(int64_t x, int64_t step) { return CeilDiv(x, step) * step; }

}  // namespace linalg
