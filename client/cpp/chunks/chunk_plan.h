#pragma once

#include <span>

#include "client/cpp/chunks/tiling.h"
#include "client/cpp/net/cluster.h"
#include "client/cpp/record/graph.h"

namespace linalgd::internal {

// How a program is cut along its batch. Each value has leading axes that no step needs whole; the program's batch is
// those of all values, broadcast together, and a chunk is a box of it.
class ChunkPlan {
 public:
  // `fetched` are the nodes that come back to the caller.
  ChunkPlan(const Graph& graph, std::span<const size_t> fetched, const Budgets& budgets);

  int64_t count() const { return tiling_.count(); }
  const Dims& batch() const { return batch_; }
  Box operator[](int64_t chunk) const { return tiling_[chunk]; }

  // The part of a value that a chunk works on.
  Box PartOf(size_t node, const Box& chunk) const;
  // How a step of that chunk sees the part, which it has densely.
  View ViewOf(const Step& step, const Argument& operand, const Box& chunk) const;
  // Several chunks may cover the same slice of a broadcast value. True only for the first of them.
  bool IsFirstWithItsPart(size_t node, const Box& chunk) const;
  // Whether an input is worth uploading once, because several chunks would send it.
  bool IsShared(size_t node) const;

  // Of the largest chunk's tensors, in the busier direction.
  int64_t message_bytes() const { return message_bytes_; }

 private:
  Tiling Cut(std::span<const size_t> fetched, const Budgets& budgets) const;
  // The size of a value's leading axis that lines up with `axis` of the batch; 1 if it has none.
  int64_t SizeAlong(size_t node, size_t axis) const;
  bool IsConstant(size_t node) const;
  double BytesOf(size_t node, const Dims& chunk_shape) const;
  bool IsOnHost(size_t node) const { return std::holds_alternative<HostArray>(graph_.nodes[node].source); }

  const Graph& graph_;
  std::vector<size_t> leading_ranks_;  // By node.
  Dims batch_;
  Tiling tiling_;
  int64_t message_bytes_ = 0;
};

}  // namespace linalgd::internal
