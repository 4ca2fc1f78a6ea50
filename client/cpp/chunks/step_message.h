#pragma once

#include "client/cpp/chunks/chunk_plan.h"
#include "linalg/v1/program.pb.h"

namespace linalgd::internal {

// Adds the graph's steps to a message. They name their operands by ref.
void AddSteps(const Graph& graph, const ChunkPlan& plan, const Box& chunk, linalg::v1::Program& program);

// Of a tensor that names a handle or a ref.
void DescribeView(const View& view, linalg::v1::Tensor& message);

// For Program.packed_steps, of a graph that is `analysed` and runs in one chunk.
linalg::Buffer PackedStepsOf(const Graph& graph, const ChunkPlan& plan);

}  // namespace linalgd::internal
