// The vector that condition estimates start from. Also included by .cu files, so free of libraries.
#pragma once

#include <cstdint>

#include "core/sparse/pattern.h"

namespace linalg {

// Of a size from 1/2 to 1. Sizes and signs follow no pattern, since structured matrices are often blind to one that
// does, such as all ones.
LINALG_HOST_DEVICE inline float ProbeEntry(int64_t i) {
  uint32_t bits = (static_cast<uint32_t>(i) + 1) * 0x9e3779b9U;
  bits = (bits ^ bits >> 15) * 0x85ebca6bU;
  bits ^= bits >> 13;
  const float size = 0.5F + static_cast<float>(bits >> 9) / (1 << 24);
  return bits % 2 == 0 ? size : -size;
}

}  // namespace linalg
