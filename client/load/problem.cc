#include "client/load/problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalgd::load {
namespace {

using linalg::Buffer;
using linalg::DType;
using linalg::Error;
using linalg::Operation;
using linalg::Parameter;
using linalg::Reason;

absl::StatusOr<std::map<char, int64_t>> AxesOf(const WorkloadSpec& spec, const Operation& operation,
                                               const Recipe& recipe) {
  std::map<char, int64_t> axes;
  for (const Parameter& operand : operation.signature.operands) {
    if (operand.optional) continue;
    // An axis that a later operand may lack counts right-hand sides, and one is usual.
    if (operand.last_axis_optional && !axes.empty()) axes.emplace(operand.axes.back(), 1);
    for (const char letter : operand.axes) axes.emplace(letter, spec.size);
  }
  for (const auto& [letter, size] : spec.axes) {
    if (!axes.contains(letter)) {
      return Error(Reason::kInvalidParameter, "{} is {}, and its operands have no axis {}", operation.name,
                   operation.signature.text, letter);
    }
    axes[letter] = size;
  }
  const std::string_view tied = recipe.tied_axes;
  if (!tied.empty() && !spec.axes.contains(tied[0])) axes[tied[0]] = axes[tied[1]];
  return axes;
}

void FillUniformly(const Buffer& buffer, DType dtype, Random& random) {
  linalg::WithScalar(dtype, [&]<class T>() {
    const std::span elements(reinterpret_cast<T*>(buffer.data()), buffer.size() / sizeof(T));
    if constexpr (IsComplex(linalg::DTypeOf<T>())) {
      for (T& element : elements) element = static_cast<T>(Scalar{random.Signed(), random.Signed()});
    } else if constexpr (IsHalf(linalg::DTypeOf<T>())) {
      // Rounding to a half type is slow, and it has few values anyway.
      std::array<T, 4096> values;
      for (T& value : values) value = T(random.Signed());
      for (T& element : elements) element = values[random.Below(values.size())];
    } else {
      for (T& element : elements) element = static_cast<T>(random.Signed());
    }
  });
}

std::vector<Matrix> ItemsOf(const std::vector<Port>& ports, const Buffers& buffers, int64_t item) {
  std::vector<Matrix> items(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) items[i] = ports[i].Item(buffers[i], item);
  return items;
}

int64_t ColumnCost(const Problem& problem) { return linalg::ElementCount(problem.operands[0].item_shape); }

int64_t ColumnsToCheck(const Problem& problem) {
  constexpr int64_t kBudget = 1 << 18;
  return std::clamp<int64_t>(kBudget / ColumnCost(problem), 1, problem.results[0].Item({}, 0).cols);
}

}  // namespace

linalg::Dims Port::Shape(int64_t items) const {
  linalg::Dims shape = {items};
  for (const int64_t size : item_shape) shape.push_back(size);
  return shape;
}

Matrix Port::Item(const Buffer& batch, int64_t item) const {
  return {.dtype = dtype,
          .rows = item_shape.empty() ? 1 : item_shape[0],
          .cols = item_shape.size() < 2 ? 1 : item_shape[1],
          .data = batch.data() + item * item_bytes()};
}

int64_t ItemBytes(const std::vector<Port>& ports) {
  int64_t bytes = 0;
  for (const Port& port : ports) bytes += port.item_bytes();
  return bytes;
}

absl::StatusOr<Problem> Problem::From(const WorkloadSpec& spec) {
  const Operation* operation = linalg::FindOperation(spec.operation);
  Problem problem{.recipe = FindRecipe(spec.operation)};
  if (operation == nullptr || problem.recipe == nullptr) {
    return Error(Reason::kUnknownOperation, "the operation must be one of {}, but is {}", OperationNames(),
                 linalg::Quoted(spec.operation));
  }
  const linalg::Signature& signature = operation->signature;
  LINALG_ASSIGN_OR_RETURN(problem.axes, AxesOf(spec, *operation, *problem.recipe));

  for (const Parameter& operand : signature.operands) {
    if (operand.optional) break;
    Port port{.dtype = operand.type == Parameter::Type::kInt32 ? DType::kInt32 : spec.dtype};
    for (const char letter : operand.axes) port.item_shape.push_back(problem.axes[letter]);
    LINALG_RETURN_IF_ERROR(linalg::CheckShape(port.item_shape));
    problem.operands.push_back(std::move(port));
  }
  problem.batch = spec.bytes ? std::max<int64_t>(*spec.bytes / ItemBytes(problem.operands), 1) : spec.batch;

  std::vector<std::optional<linalg::View>> views(signature.operands.size());
  for (size_t i = 0; i < problem.operands.size(); ++i) {
    const linalg::Dims shape = problem.operands[i].Shape(problem.batch);
    LINALG_RETURN_IF_ERROR(linalg::CheckShape(shape));
    views[i] = linalg::View::Dense(problem.operands[i].dtype, shape);
  }
  LINALG_ASSIGN_OR_RETURN(const linalg::Binding binding, Bind(*operation, views, {}));
  problem.flops = binding.item_flops * problem.batch;
  for (size_t i = 0; i < binding.results.size() && signature.results[i].name != "info"; ++i) {
    const linalg::BoundResult& result = binding.results[i];
    problem.results.push_back({result.dtype, linalg::Dims(result.shape.begin() + 1, result.shape.end())});
  }
  return problem;
}

absl::StatusOr<Buffers> Problem::MakeOperands(Random& random) const {
  Buffers buffers;
  for (const Port& port : operands) {
    LINALG_ASSIGN_OR_RETURN(buffers.emplace_back(), linalg::AllocateHost(batch * port.item_bytes()));
    FillUniformly(buffers.back(), port.dtype, random);
  }
  for (int64_t item = 0; recipe->prepare != nullptr && item < batch; ++item) {
    recipe->prepare(ItemsOf(operands, buffers, item), random);
  }
  return buffers;
}

bool Problem::IsRight(const Buffers& inputs, int64_t item, const Buffers& answer, Random& random) const {
  const std::vector<Matrix> in = ItemsOf(operands, inputs, item);
  const std::vector<Matrix> out = ItemsOf(results, answer, 0);
  const int64_t columns = out[0].cols;
  const int64_t count = ColumnsToCheck(*this);
  const int64_t first = random.Below(columns);
  for (int64_t i = 0; i < count; ++i) {
    if (!(recipe->error(in, out, (first + i * columns / count) % columns) <= 1)) return false;
  }
  return true;
}

int64_t Problem::CheckCost() const { return ColumnsToCheck(*this) * ColumnCost(*this); }

}  // namespace linalgd::load
