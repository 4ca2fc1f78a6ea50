#pragma once

#include "client/cpp/record/graph.h"
#include "linalg/v1/program.pb.h"

namespace linalgd::internal {

// Adds the graph's steps to a message. They name their operands by ref, so they are the same in every chunk.
void AddSteps(const Graph& graph, linalg::v1::Program& program);

}  // namespace linalgd::internal
