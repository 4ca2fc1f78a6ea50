// A program as the client holds it: checked, and with the shape of every value known.
#pragma once

#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "core/ops/operation.h"
#include "core/tensor/buffer.h"
#include "linalgd/arguments.h"

namespace linalgd::internal {

using SharedPattern = std::shared_ptr<const PatternState>;

// An input, or a result of a step.
struct Node {
  // Null unless it is a sparse pattern, and then `view` is that of the pattern's analysis.
  const PatternState* pattern() const {
    const auto* shared = std::get_if<SharedPattern>(&source);
    return shared != nullptr ? shared->get() : nullptr;
  }

  std::string ref;
  linalg::View view;
  std::variant<std::monostate, HostArray, Resident, SharedPattern> source;  // A result has none.
};

// An operand or result of a step.
struct Argument {
  std::string_view name;
  size_t node = 0;
  size_t core_rank = 0;  // The last axes, which the step needs whole.
  Dims shape;            // As the step sees it.
  // Set if the step sees a view of the node's elements, numbered in row-major order.
  std::optional<linalg::View> view;
};

struct Step {
  std::string name;
  const linalg::Operation* operation = nullptr;
  linalg::Attributes attributes;
  std::vector<Argument> operands;
  std::vector<Argument> results;
  double flops = 0;         // At worst, as a daemon's limit counts them.
  bool is_reported = true;  // The Report has its `info` and the results after that.
};

struct Stored {
  size_t node = 0;
  Output destination;
  std::optional<Dims> axes;  // As a Value's.
};

// A host array, with the hash of its elements from when it was first named.
struct Watched {
  size_t node = 0;
  size_t contents = 0;
};

// What the first run of a graph works out from its steps and shapes, and later runs use again.
struct Analysed {
  std::vector<size_t> leading_ranks;  // As ChunkPlan has them.
  linalg::Buffer packed_steps;        // Of a run in one chunk.
};

struct Graph {
  uint64_t id = 0;
  bool watches_inputs = true;  // For changes between the steps that name them.
  std::vector<Node> nodes;
  std::unordered_multimap<size_t, size_t> nodes_by_identity;  // By a hash that all uses of one tensor share.
  std::vector<Watched> watched;
  std::vector<Step> steps;
  std::vector<Stored> stored;
  absl::Status status;                 // The first mistake.
  std::shared_ptr<Analysed> analysed;  // Set if its steps are final, and one thread runs it at a time.
};

// Checks the step, and returns its results.
absl::StatusOr<std::vector<Value>> AddStep(Graph& graph, const linalg::Operation& operation,
                                           const std::vector<Input>& inputs, linalg::Attributes attributes);

// A tensor that several steps use is one input. Returns its node.
absl::StatusOr<size_t> AddInput(Graph& graph, Node node);
absl::StatusOr<Node> PatternNodeOf(const Input& input);

// For a step that is bound already. `operands` has a node and a view for each that the binding has.
const Step& AddBoundStep(Graph& graph, const linalg::Operation& operation, linalg::Attributes attributes,
                         const linalg::Binding& binding, std::vector<Argument> operands);

// The type and shape of a value of this graph.
absl::StatusOr<linalg::View> ViewOf(const Graph& graph, const Value& value);

absl::StatusOr<Value> Transposed(const Graph& graph, const Value& value);

// `view` with `axes` as a Value's.
linalg::View Arranged(linalg::View view, const std::optional<Dims>& axes);

absl::Status AddStored(Graph& graph, const Input& value, Output destination);

}  // namespace linalgd::internal
