#include "client/load/problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "client/load/sparse_recipes.h"
#include "client/load/sparsity.h"
#include "core/ops/registry.h"
#include "core/sparse/analysis.h"
#include "core/tensor/error.h"

namespace linalgd::load {
namespace {

using linalg::Buffer;
using linalg::DType;
using linalg::Error;
using linalg::Operation;
using linalg::Parameter;
using linalg::PatternInfo;
using linalg::Reason;

// The axis of a sparse matrix's values, whose length follows from its pattern.
constexpr char kValuesAxis = 's';

absl::StatusOr<std::map<char, int64_t>> AxesOf(const WorkloadSpec& spec, const Operation& operation,
                                               const Recipe& recipe) {
  std::map<char, int64_t> axes;
  for (const Parameter& operand : operation.signature.operands) {
    if (operand.optional || operand.axes == std::vector{kValuesAxis}) continue;
    // An axis that a later operand may lack counts right-hand sides, and one is usual.
    if (operand.last_axis_optional && !axes.empty()) axes.emplace(operand.axes.back(), 1);
    for (const char letter : operand.axes) axes.emplace(letter, spec.size);
  }
  for (const auto& [letter, size] : spec.axes) {
    if (letter == kValuesAxis && operation.signature.is_sparse()) {
      return Error(Reason::kInvalidParameter, "the axis {} of {} follows from --row-entries", letter, operation.name);
    }
    if (!axes.contains(letter)) {
      return Error(Reason::kInvalidParameter, "{} is {}, and its operands have no axis {}", operation.name,
                   operation.signature.text, letter);
    }
    axes[letter] = size;
  }
  const std::string_view tied = recipe.tied_axes;
  if (!tied.empty() && !spec.axes.contains(tied[0])) {
    axes[tied[0]] = recipe.tied_ratio * std::min(axes[tied[1]], linalg::kMaxElements);
  }
  return axes;
}

DType OtherPrecision(DType dtype) {
  if (IsComplex(dtype)) return dtype == DType::kComplex64 ? DType::kComplex128 : DType::kComplex64;
  return dtype == DType::kFloat32 ? DType::kFloat64 : DType::kFloat32;
}

// All that shapes depend on, without making the pattern.
absl::StatusOr<PatternInfo> OutlineOfPattern(const Problem& problem) {
  const std::vector<char>& letters = problem.operation->signature.operands[1].axes;
  const int64_t rows = problem.axes.at(letters[0]);
  const int64_t columns = problem.axes.at(letters[1]);
  if (columns > linalg::kMaxSparseSize || rows > linalg::kMaxSparseSize / problem.row_entries) {
    return Error(Reason::kTooLarge,
                 "a sparse matrix needs fewer than 2^31 columns and entries, but this is {} x {} with {} entries a row",
                 rows, columns, problem.row_entries);
  }
  return PatternInfo{.rows = static_cast<int32_t>(rows),
                     .columns = static_cast<int32_t>(columns),
                     .stored = static_cast<int32_t>(rows * problem.row_entries)};
}

// `pattern` stands for each of the operation's patterns.
absl::StatusOr<linalg::Binding> BindBatch(const Problem& problem, const PatternInfo& pattern,
                                          const linalg::Attributes& attributes) {
  const std::vector<Parameter>& parameters = problem.operation->signature.operands;
  std::vector<std::optional<linalg::View>> views(parameters.size());
  std::vector<PatternInfo> patterns;
  for (size_t i = 0; i < parameters.size() && !parameters[i].optional; ++i) {
    if (parameters[i].type == Parameter::Type::kPattern) {
      patterns.push_back(pattern);
      views[i] = linalg::View::Dense(DType::kInt32, {1});
      continue;
    }
    const Port& port = problem.operands[i - patterns.size()];
    const linalg::Dims shape = port.Shape(problem.batch);
    LINALG_RETURN_IF_ERROR(linalg::CheckShape(shape));
    views[i] = linalg::View::Dense(port.dtype, shape);
  }
  return Bind(*problem.operation, views, attributes, patterns);
}

absl::StatusOr<PatternInfo> InfoOf(const SparsePattern& csr) {
  const auto array = [](std::span<const int32_t> elements) {
    return linalg::IndexArray{DType::kInt32, std::ssize(elements), const_cast<int32_t*>(elements.data())};
  };
  LINALG_ASSIGN_OR_RETURN(
      const linalg::AnalyzedPattern analyzed,
      linalg::Analyze({csr.layout(), csr.rows(), csr.columns(), array(csr.offsets()), array(csr.indices())}));
  return analyzed.info;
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

std::vector<Matrix> OperandsOf(const Problem& problem, const Buffers& buffers, int64_t item) {
  std::vector<Matrix> items = ItemsOf(problem.operands, buffers, item);
  if (!problem.patterns.empty()) items[0].pattern = problem.patterns.data();
  return items;
}

int64_t ColumnCost(const Problem& problem) {
  // Checking a sparse factorization takes a row's work for each entry.
  const bool sparse_alone = problem.row_entries > 0 && problem.operands.size() == 1;
  return linalg::ElementCount(problem.operands[0].item_shape) *
         (sparse_alone ? problem.row_entries : problem.recipe.passes);
}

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
  const Recipe* recipe = FindRecipe(spec.operation);
  if (operation == nullptr || recipe == nullptr) {
    return Error(Reason::kUnknownOperation, "the operation must be one of {}, but is {}", OperationNames(),
                 linalg::Quoted(spec.operation));
  }
  const linalg::Signature& signature = operation->signature;
  Problem problem{.operation = operation, .recipe = *recipe};
  LINALG_ASSIGN_OR_RETURN(problem.axes, AxesOf(spec, *operation, *recipe));
  PatternInfo outline;
  if (signature.is_sparse()) {
    problem.row_entries = std::min(spec.row_entries, problem.axes[signature.operands[1].axes[1]]);
    LINALG_ASSIGN_OR_RETURN(outline, OutlineOfPattern(problem));
    problem.pattern_bytes = linalg::AnalysisBytes(outline.rows, outline.columns, outline.stored);
  }
  if (recipe->reads_lower_triangle) problem.attributes.Set("triangle", linalg::Triangle::kLower);
  if (spec.iterates()) {
    problem.attributes.Set("method", spec.method).Set("preconditioner", spec.preconditioner);
    problem.attributes.Set("rtol", IterationTolerance(spec.dtype));
    if (spec.method == linalg::IterativeMethod::kCg || spec.preconditioner == linalg::Preconditioner::kIc0) {
      problem.recipe.prepare = MakeDefinite;
    }
  }
  if (operation == &linalg::AstypeOperation()) {
    problem.converts_to = spec.to.value_or(OtherPrecision(spec.dtype));
    problem.attributes.Set("dtype", *problem.converts_to);
  }

  for (const Parameter& operand : signature.operands) {
    if (operand.optional || operand.type == Parameter::Type::kPattern) continue;
    Port port{.dtype = operand.type == Parameter::Type::kInt32 ? DType::kInt32 : spec.dtype};
    for (const char letter : operand.axes) {
      port.item_shape.push_back(letter == kValuesAxis ? outline.stored : problem.axes[letter]);
    }
    LINALG_RETURN_IF_ERROR(linalg::CheckShape(port.item_shape));
    problem.operands.push_back(std::move(port));
  }
  problem.batch = spec.bytes ? std::max<int64_t>(*spec.bytes / ItemBytes(problem.operands), 1) : spec.batch;

  LINALG_ASSIGN_OR_RETURN(const linalg::Binding binding, BindBatch(problem, outline, problem.attributes));
  problem.flops = binding.item_flops * problem.batch;
  for (size_t i = 0; i < binding.results.size(); ++i) {
    const Parameter& parameter = signature.results[i];
    if (parameter.is_report && (parameter.name == "info" || !recipe->checks_reports)) continue;
    const linalg::BoundResult& result = binding.results[i];
    problem.results.push_back({result.dtype, linalg::Dims(result.shape.begin() + 1, result.shape.end()), i});
  }
  return problem;
}

absl::Status Problem::MakePatterns(Random& random) {
  if (row_entries == 0) return absl::OkStatus();
  LINALG_ASSIGN_OR_RETURN(const PatternInfo outline, OutlineOfPattern(*this));
  LINALG_ASSIGN_OR_RETURN(const SparsePattern csr, RandomPattern(outline.rows, outline.columns, row_entries, random));
  patterns = {csr};
  if (FindParameter(operation->signature.operands, "onto")) {
    LINALG_ASSIGN_OR_RETURN(patterns.emplace_back(), csr.Converted({.format = SparseFormat::kCsc}));
  }
  LINALG_ASSIGN_OR_RETURN(const PatternInfo info, InfoOf(csr));
  const auto stopping_after = [&](int iterations) {
    linalg::Attributes limited = attributes;
    if (FindAttribute(operation->attributes, "max_iterations") != nullptr) limited.Set("max_iterations", iterations);
    return BindBatch(*this, info, limited);
  };
  LINALG_ASSIGN_OR_RETURN(const linalg::Binding none, stopping_after(0));
  LINALG_ASSIGN_OR_RETURN(const linalg::Binding one, stopping_after(1));
  flops = none.item_flops * batch;
  iteration_flops = one.item_flops - none.item_flops;
  return absl::OkStatus();
}

absl::StatusOr<Buffers> Problem::MakeOperands(Random& random) const {
  Buffers buffers;
  for (const Port& port : operands) {
    LINALG_ASSIGN_OR_RETURN(buffers.emplace_back(), linalg::AllocateHost(batch * port.item_bytes()));
    FillUniformly(buffers.back(), port.dtype, random);
  }
  for (int64_t item = 0; recipe.prepare != nullptr && item < batch; ++item) {
    recipe.prepare(OperandsOf(*this, buffers, item), random);
  }
  return buffers;
}

bool Problem::IsRight(const Buffers& inputs, int64_t item, const Buffers& answer, Random& random) const {
  const std::vector<Matrix> in = OperandsOf(*this, inputs, item);
  const std::vector<Matrix> out = ItemsOf(results, answer, 0);
  const int64_t columns = out[0].cols;
  const int64_t count = ColumnsToCheck(*this);
  const int64_t first = random.Below(columns);
  for (int64_t i = 0; i < count; ++i) {
    if (!(recipe.error(in, out, (first + i * columns / count) % columns) <= 1)) return false;
  }
  return true;
}

int64_t Problem::CheckCost() const { return ColumnsToCheck(*this) * ColumnCost(*this); }

}  // namespace linalgd::load
