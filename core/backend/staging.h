#pragma once

#include "core/backend/fusion.h"

namespace linalg::fusion {

// Gives operands in memory a node that copies them, once and in the order of their memory, whatever order their readers
// need. `stages` is asked with a reader, the operand's number and its distinct elements. `is_copy` marks the new nodes.
Group WithStagedOperands(const Group& group, absl::FunctionRef<bool(const Node&, size_t, const View&)> stages,
                         std::vector<bool>& is_copy);

}  // namespace linalg::fusion
