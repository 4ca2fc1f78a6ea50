// dgmm: a diag(d) on the right, or diag(d) a on the left. Half types are multiplied in float32.
#pragma once

#include "core/ops/attributes.h"

namespace linalg {

inline Side DgmmSide(const Attributes& attributes) { return attributes.At<Side>("side"); }

}  // namespace linalg
