// A program as the client holds it: checked, and with the shape of every value known.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/ops/operation.h"
#include "linalgd/arguments.h"

namespace linalgd::internal {

// An input, or a result of a step.
struct Node {
  std::string ref;
  linalg::View view;
  std::variant<std::monostate, HostArray, Resident> source;  // A result has none.
};

// An operand or result of a step.
struct Port {
  std::string_view name;
  size_t node = 0;
  size_t core_rank = 0;  // The last axes, which the step needs whole.
};

struct Step {
  std::string name;
  const linalg::Operation* operation = nullptr;
  linalg::Attributes attributes;
  std::vector<Port> operands;
  std::vector<Port> results;
  double flops = 0;
};

struct Stored {
  size_t node = 0;
  Output destination;
};

struct Graph {
  uint64_t id = 0;
  std::vector<Node> nodes;
  std::vector<Step> steps;
  std::vector<Stored> stored;
  absl::Status status;  // The first mistake.
};

}  // namespace linalgd::internal
