#include "client/cpp/record/graph.h"

#include <numeric>

#include "absl/hash/hash.h"
#include "client/cpp/lazy/lazy_graph.h"
#include "client/cpp/record/host_array.h"
#include "client/cpp/record/pattern_state.h"

namespace linalgd::internal {
namespace {

using linalg::Attributes;
using linalg::Error;
using linalg::Operation;
using linalg::Parameter;

absl::StatusOr<HostArray> ScalarOf(std::complex<double> number, DType dtype) {
  if (number.imag() != 0 && !IsComplex(dtype)) {
    return Error(Reason::kInvalidParameter, "a number must be real to go with {}, but has the imaginary part {}",
                 NameOf(dtype), number.imag());
  }
  return WithScalar(dtype, [&]<class T>() {
    std::array<T, 1> element;
    if constexpr (IsComplex(linalg::DTypeOf<T>())) {
      element[0] = static_cast<T>(number);
    } else {
      element[0] = static_cast<T>(number.real());
    }
    return *Reshaped(std::get<HostArray>(Input(std::array(element)).source()), {});
  });
}

// The type of a number that has no tensor to go by.
DType OwnDType(const Input& input) {
  const auto* number = std::get_if<std::complex<double>>(&input.source());
  return number != nullptr && number->imag() != 0 ? DType::kComplex128 : DType::kFloat64;
}

// An input as a node that has yet to join the graph. A number takes `dtype`.
absl::StatusOr<Node> NodeOf(const Graph& graph, const Input& input, DType dtype) {
  if (const auto* array = std::get_if<HostArray>(&input.source())) {
    LINALG_RETURN_IF_ERROR(array->status);
    return Node{.view = array->view, .source = *array};
  }
  if (const auto* number = std::get_if<std::complex<double>>(&input.source())) {
    LINALG_ASSIGN_OR_RETURN(const HostArray scalar, ScalarOf(*number, dtype));
    return Node{.view = scalar.view, .source = scalar};
  }
  if (const auto* resident = std::get_if<Resident>(&input.source())) {
    LINALG_ASSIGN_OR_RETURN(const Input stored, AsStored(*resident));
    const auto* tensor = std::get_if<Resident>(&stored.source());
    return tensor != nullptr ? Node{.view = tensor->view(), .source = *tensor} : NodeOf(graph, stored, dtype);
  }
  if (std::holds_alternative<SharedPattern>(input.source())) {
    return Error(Reason::kInvalidParameter, "a tensor is needed, but this is a sparse pattern");
  }
  const auto* value = std::get_if<Value>(&input.source());
  if (value == nullptr) return Error(Reason::kInvalidParameter, "an input is needed, but is absent");
  LINALG_ASSIGN_OR_RETURN(View view, ViewOf(graph, *value));
  return Node{.view = std::move(view)};
}

// What an input is a view of. Inputs that agree in this and in their view are the same tensor.
std::tuple<const void*, const void*, bool> StorageOf(const Node& node) {
  if (const auto* array = std::get_if<HostArray>(&node.source))
    return {array->data, array->list.get(), array->byte_swapped};
  if (const auto* resident = std::get_if<Resident>(&node.source)) return {nullptr, resident->lease().get(), false};
  return {nullptr, node.pattern(), false};
}

size_t IdentityOf(const Node& node) { return absl::HashOf(StorageOf(node), node.view.offset); }

Dims AxesInOrder(size_t rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

// Inputs are read when the program runs, so earlier steps would not get what this memory held when they named it.
absl::Status CheckUnchanged(const Graph& graph, const HostArray& array) {
  const Footprint footprint({{&array}});
  for (const Watched& watched : graph.watched) {
    const auto& named = std::get<HostArray>(graph.nodes[watched.node].source);
    if (!footprint.Overlaps(named) || HashOfContents(named) == watched.contents) continue;
    return Error(Reason::kInvalidProgram,
                 "an array has changed since an earlier step named it, but a program reads its inputs only when it "
                 "runs; give each step an array of its own");
  }
  return absl::OkStatus();
}

// Consumes `node`, which is that of `input`. An array that repeats along an axis joins without the repeats, so that
// they do not travel.
absl::StatusOr<Argument> ArgumentOf(Graph& graph, const Input& input, Node& node) {
  Argument argument{.shape = node.view.shape};
  if (const auto* value = std::get_if<Value>(&input.source())) {
    argument.node = value->node;
    if (value->axes) argument.view = node.view;
    return argument;
  }
  if (auto* array = std::get_if<HostArray>(&node.source)) {
    for (size_t axis = 0; axis < node.view.rank(); ++axis) {
      if (node.view.strides[axis] != 0 || node.view.shape[axis] <= 1) continue;
      array->view.shape[axis] = node.view.shape[axis] = 1;
    }
    if (node.view.shape != argument.shape) {
      argument.view = View::Dense(node.view.dtype, node.view.shape).BroadcastTo(argument.shape);
    }
  }
  LINALG_ASSIGN_OR_RETURN(argument.node, AddInput(graph, std::move(node)));
  return argument;
}

// Gives an Eigen vector, or a list of vectors, its second axis where the operation needs a matrix. Left with one
// axis, a list would be taken for one matrix, and a column added to a matrix of one column would broadcast to a square.
void Orient(const Operation& operation, size_t index, std::span<std::optional<Node>> operands) {
  auto* array = std::get_if<HostArray>(&operands[index]->source);
  if (array == nullptr || array->orientation == Orientation::kNone) return;
  const Parameter& parameter = operation.signature.operand(index);
  const bool as_column = array->orientation == Orientation::kColumn || parameter.last_axis_optional;
  Dims shape = array->view.shape;
  shape.insert(as_column ? shape.end() : shape.end() - 1, 1);

  bool needs_matrix = parameter.axes.size() == 2 && (array->view.rank() > 1 || !parameter.last_axis_optional);
  if (operation.kind == linalg::Kind::kElementwise && !operation.takes_arrays()) {
    const auto terms = operands.first(std::min<size_t>(operands.size(), 2));  // Not their coefficients.
    needs_matrix = std::any_of(terms.begin(), terms.end(), [&](const std::optional<Node>& other) {
      return other && other->view.rank() >= shape.size() &&
             std::equal(shape.end() - 2, shape.end(), other->view.shape.end() - 2);
    });
  }
  if (!needs_matrix) return;
  *array = *Reshaped(*array, shape);
  operands[index]->view = array->view;
}

absl::StatusOr<std::vector<std::optional<Node>>> OperandsOf(const Graph& graph, const Operation& operation,
                                                            const std::vector<Input>& inputs) {
  const std::vector<Parameter>& parameters = operation.signature.operands;
  if (inputs.size() > parameters.size() && !parameters.back().repeats) {
    return Error(Reason::kInvalidParameter, "{} takes {} operands, but has {}", operation.name, parameters.size(),
                 inputs.size());
  }
  std::vector<std::optional<Node>> operands(std::max(parameters.size(), inputs.size()));
  DType dtype = DType::kFloat64;
  for (const Input& input : inputs) dtype = IsComplex(dtype) ? dtype : OwnDType(input);
  // Numbers come second, to take the type of the tensors.
  for (const bool numbers : {false, true}) {
    for (size_t i = inputs.size(); i-- > 0;) {
      const Input::Source& source = inputs[i].source();
      if (source.index() == 0 || std::holds_alternative<std::complex<double>>(source) != numbers) continue;
      const bool is_pattern = operation.signature.operand(i).type == Parameter::Type::kPattern;
      absl::StatusOr<Node> node = is_pattern ? PatternNodeOf(inputs[i]) : NodeOf(graph, inputs[i], dtype);
      if (!node.ok()) {
        return linalg::WithContext(node.status(),
                                   fmt::format("{}: {}", operation.name, operation.signature.operand(i).name));
      }
      if (!is_pattern) dtype = node->view.dtype;
      operands[i] = *std::move(node);
    }
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i]) Orient(operation, i, operands);
  }
  return operands;
}

}  // namespace

absl::StatusOr<Node> PatternNodeOf(const Input& input) {
  const auto* pattern = std::get_if<SharedPattern>(&input.source());
  if (pattern == nullptr) return Error(Reason::kInvalidParameter, "a sparse pattern is needed, but this is a tensor");
  LINALG_RETURN_IF_ERROR((*pattern)->status);
  return Node{.view = View::Dense(DType::kInt32, {linalg::Pattern::TableLength((*pattern)->info)}), .source = *pattern};
}

absl::StatusOr<size_t> AddInput(Graph& graph, Node node) {
  const auto* watched = graph.watches_inputs ? std::get_if<HostArray>(&node.source) : nullptr;
  if (watched != nullptr) LINALG_RETURN_IF_ERROR(CheckUnchanged(graph, *watched));
  for (auto [at, end] = graph.nodes_by_identity.equal_range(IdentityOf(node)); at != end; ++at) {
    const Node& known = graph.nodes[at->second];
    if (StorageOf(known) == StorageOf(node) && known.view == node.view) return at->second;
  }
  if (watched != nullptr) graph.watched.push_back({graph.nodes.size(), HashOfContents(*watched)});
  node.ref = "input" + std::to_string(graph.nodes.size());
  graph.nodes_by_identity.emplace(IdentityOf(node), graph.nodes.size());
  graph.nodes.push_back(std::move(node));
  return graph.nodes.size() - 1;
}

absl::StatusOr<std::vector<Value>> AddStep(Graph& graph, const Operation& operation, const std::vector<Input>& inputs,
                                           Attributes attributes) {
  LINALG_RETURN_IF_ERROR(graph.status);
  LINALG_ASSIGN_OR_RETURN(std::vector<std::optional<Node>> operands, OperandsOf(graph, operation, inputs));
  absl::InlinedVector<std::optional<View>, 4> views(operands.size());
  std::vector<linalg::PatternInfo> patterns;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i]) continue;
    views[i] = operands[i]->view;
    if (const PatternState* pattern = operands[i]->pattern()) patterns.push_back(pattern->info);
  }
  LINALG_ASSIGN_OR_RETURN(const linalg::Binding binding, Bind(operation, views, attributes, patterns));

  std::vector<Argument> arguments;
  arguments.reserve(inputs.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i]) continue;
    absl::StatusOr<Argument> argument = ArgumentOf(graph, inputs[i], *operands[i]);
    if (!argument.ok()) {
      return linalg::WithContext(argument.status(),
                                 fmt::format("{}: {}", operation.name, operation.signature.operand(i).name));
    }
    arguments.push_back(*std::move(argument));
  }
  std::vector<Value> values;
  values.reserve(binding.results.size());
  for (const Argument& result :
       AddBoundStep(graph, operation, std::move(attributes), binding, std::move(arguments)).results) {
    values.push_back({graph.id, result.node});
  }
  return values;
}

const Step& AddBoundStep(Graph& graph, const Operation& operation, Attributes attributes,
                         const linalg::Binding& binding, std::vector<Argument> operands) {
  Step step{.name = std::string(operation.name).append(std::to_string(graph.steps.size())),
            .operation = &operation,
            .attributes = std::move(attributes),
            .operands = std::move(operands),
            .flops = (binding.item_flops + binding.spare_item_flops) * linalg::ElementCount(binding.batch)};
  const auto core = [&](size_t core_rank) { return operation.kind == linalg::Kind::kElementwise ? 0 : core_rank; };
  auto operand = step.operands.begin();
  for (size_t i = 0; i < binding.operands.size(); ++i) {
    if (!binding.operands[i]) continue;
    operand->name = operation.signature.operand(i).name;
    (operand++)->core_rank = core(binding.operands[i]->core_rank);
  }
  step.results.reserve(binding.results.size());
  for (size_t i = 0; i < binding.results.size(); ++i) {
    const linalg::BoundResult& result = binding.results[i];
    const std::string_view name = operation.signature.results[i].name;
    step.results.push_back({name, graph.nodes.size(), core(result.core_rank), result.shape});
    graph.nodes.push_back({(step.name + '.').append(name), View::Dense(result.dtype, result.shape)});
  }
  return graph.steps.emplace_back(std::move(step));
}

View Arranged(View view, const std::optional<Dims>& axes) {
  if (!axes) return view;
  View arranged{.dtype = view.dtype, .offset = view.offset};
  for (const int64_t axis : *axes) {
    arranged.shape.push_back(axis == kNewAxis ? 1 : view.shape[axis]);
    arranged.strides.push_back(axis == kNewAxis ? 1 : view.strides[axis]);
  }
  return arranged;
}

absl::StatusOr<View> ViewOf(const Graph& graph, const Value& value) {
  if (value.program == graph.id) return Arranged(graph.nodes.at(value.node).view, value.axes);
  return Error(Reason::kInvalidProgram, "the value is a result of another program; keep it there to use it here");
}

absl::StatusOr<Value> Transposed(const Graph& graph, const Value& value) {
  LINALG_ASSIGN_OR_RETURN(const View view, ViewOf(graph, value));
  if (view.rank() < 2) {
    return Error(Reason::kShapeMismatch, "a transpose needs two axes, but the shape is {}",
                 linalg::FormatDims(view.shape));
  }
  Dims axes = value.axes.value_or(AxesInOrder(view.rank()));
  std::swap(axes[axes.size() - 2], axes.back());
  return Value{value.program, value.node, std::move(axes)};
}

absl::Status AddStored(Graph& graph, const Input& value, Output destination) {
  LINALG_ASSIGN_OR_RETURN(Node node, NodeOf(graph, value, OwnDType(value)));
  if (const auto* result = std::get_if<Value>(&value.source())) {
    graph.stored.push_back({result->node, std::move(destination), result->axes});
    return absl::OkStatus();
  }
  LINALG_ASSIGN_OR_RETURN(const size_t joined, AddInput(graph, std::move(node)));
  graph.stored.push_back({joined, std::move(destination)});
  return absl::OkStatus();
}

}  // namespace linalgd::internal
