#pragma once

#include <vector>

#include "client/cpp/chunks/analyses.h"
#include "core/sparse/pattern.h"

namespace linalgd::internal {

// What the copies of a SparsePattern share.
struct PatternState {
  absl::Status status;
  OwnedPattern described;
  linalg::PatternInfo info;
  mutable Analyses analyses{described};
};

// That of a SparsePattern that holds nothing.
const std::shared_ptr<const PatternState>& NoPattern();

}  // namespace linalgd::internal
