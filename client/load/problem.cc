#include "client/load/problem.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ops/registry.h"
#include "core/sparse/analysis.h"
#include "core/tensor/error.h"

namespace linalgd::load {
namespace {

namespace verify = linalg::verify;
using linalg::Buffer;
using linalg::DType;
using linalg::Error;
using linalg::Operation;
using linalg::Parameter;
using linalg::PatternInfo;
using linalg::Reason;

absl::StatusOr<verify::Axes> AxesOf(const WorkloadSpec& spec, const Operation& operation, const verify::Check& check) {
  verify::Axes axes = AxesFor(check, operation.signature, spec.size, spec.axes);
  for (const auto& [letter, size] : spec.axes) {
    if (letter == verify::kValuesAxis && operation.signature.is_sparse()) {
      return Error(Reason::kInvalidParameter, "the axis {} of {} follows from --row-entries", letter, operation.name);
    }
    if (!axes.contains(letter)) {
      return Error(Reason::kInvalidParameter, "{} is {}, and its operands have no axis {}", operation.name,
                   operation.signature.text, letter);
    }
  }
  return axes;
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

// In the order of a signature with so many parameters.
std::vector<verify::Matrix> ItemsOf(const std::vector<Port>& ports, size_t parameters, const Buffers& buffers,
                                    int64_t item) {
  std::vector<verify::Matrix> items(parameters);
  for (size_t i = 0; i < ports.size(); ++i)
    items[ports[i].position] = verify::Matrix::Of(ports[i].In(buffers[i]), item);
  return items;
}

int64_t ColumnCost(const Problem& problem) {
  // Checking a sparse factorization takes a row's work for each entry.
  const bool sparse_alone = problem.row_entries > 0 && problem.operands.size() == 1;
  return linalg::ElementCount(problem.operands[0].item_shape) *
         (sparse_alone ? problem.row_entries : problem.check->passes);
}

int64_t ColumnsToCheck(const Problem& problem) {
  constexpr int64_t kBudget = 1 << 18;
  return std::clamp<int64_t>(kBudget / ColumnCost(problem), 1, problem.results[0].In({}).cols);
}

}  // namespace

std::string OperationNames() {
  std::string names;
  for (const Operation* operation : linalg::AllOperations()) {
    if (verify::FindCheck(operation->name) != nullptr) names.append(names.empty() ? "" : ", ").append(operation->name);
  }
  return names;
}

linalg::Dims Port::Shape(int64_t items) const {
  linalg::Dims shape = {items};
  for (const int64_t size : item_shape) shape.push_back(size);
  return shape;
}

linalg::MatrixBatch Port::In(const Buffer& buffer) const {
  const int64_t rows = item_shape.empty() ? 1 : item_shape[0];
  const int64_t cols = item_shape.size() < 2 ? 1 : item_shape[1];
  return {buffer.data(), dtype, rows, cols, rows * cols, cols, 1};
}

int64_t ItemBytes(const std::vector<Port>& ports) {
  int64_t bytes = 0;
  for (const Port& port : ports) bytes += port.item_bytes();
  return bytes;
}

absl::StatusOr<Problem> Problem::From(const WorkloadSpec& spec) {
  const Operation* operation = linalg::FindOperation(spec.operation);
  const verify::Check* check = verify::FindCheck(spec.operation);
  if (operation == nullptr || check == nullptr) {
    return Error(Reason::kUnknownOperation, "the operation must be one of {}, but is {}", OperationNames(),
                 linalg::Quoted(spec.operation));
  }
  const linalg::Signature& signature = operation->signature;
  Problem problem{.operation = operation,
                  .check = check,
                  .options = {.method = spec.method, .preconditioner = spec.preconditioner, .dtype = spec.to}};
  LINALG_ASSIGN_OR_RETURN(problem.axes, AxesOf(spec, *operation, *check));
  PatternInfo outline;
  if (signature.is_sparse()) {
    problem.row_entries = std::min(spec.row_entries, problem.axes[signature.operands[1].axes[1]]);
    LINALG_ASSIGN_OR_RETURN(outline, OutlineOfPattern(problem));
    problem.pattern_bytes = linalg::AnalysisBytes(outline.rows, outline.columns, outline.stored);
  }
  problem.attributes = AttributesFor(*check, spec.dtype, problem.options);
  if (check->Takes("dtype")) problem.converts_to = problem.options.ConvertedFrom(spec.dtype);

  for (size_t i = 0; i < signature.operands.size(); ++i) {
    const Parameter& operand = signature.operands[i];
    if (operand.optional || operand.type == Parameter::Type::kPattern) continue;
    Port port{.dtype = operand.type == Parameter::Type::kInt32 ? DType::kInt32 : spec.dtype, .position = i};
    for (const char letter : operand.axes) {
      port.item_shape.push_back(problem.axes.contains(letter) ? problem.axes[letter] : outline.stored);
    }
    LINALG_RETURN_IF_ERROR(linalg::CheckShape(port.item_shape));
    problem.operands.push_back(std::move(port));
  }
  problem.batch = spec.bytes ? std::max<int64_t>(*spec.bytes / ItemBytes(problem.operands), 1) : spec.batch;

  LINALG_ASSIGN_OR_RETURN(const linalg::Binding binding, BindBatch(problem, outline, problem.attributes));
  problem.flops = binding.item_flops * problem.batch;
  for (size_t i = 0; i < binding.results.size(); ++i) {
    const Parameter& parameter = signature.results[i];
    if (parameter.is_report && (parameter.name == "info" || !check->checks_reports)) continue;
    const linalg::BoundResult& result = binding.results[i];
    problem.results.push_back({result.dtype, linalg::Dims(result.shape.begin() + 1, result.shape.end()), i});
  }
  return problem;
}

absl::Status Problem::MakePatterns(Random& random) {
  if (row_entries == 0) return absl::OkStatus();
  LINALG_ASSIGN_OR_RETURN(const PatternInfo outline, OutlineOfPattern(*this));
  csr = DiagonalsPattern(outline.rows, outline.columns, row_entries, random);
  const SparsePattern pattern({.format = SparseFormat::kCsr}, csr.rows(), csr.columns,
                              {.offsets = csr.offsets, .indices = csr.indices});
  LINALG_RETURN_IF_ERROR(pattern.status());
  patterns = {pattern};
  if (FindParameter(operation->signature.operands, "onto")) {
    LINALG_ASSIGN_OR_RETURN(patterns.emplace_back(), pattern.Converted({.format = SparseFormat::kCsc}));
  }
  LINALG_ASSIGN_OR_RETURN(const PatternInfo info, InfoOf(pattern));
  const auto stopping_after = [&](int iterations) {
    linalg::Attributes limited = attributes;
    if (check->Takes("method")) limited.Set("max_iterations", iterations);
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
    const linalg::MatrixBatch items = port.In(buffers.back());
    if (port.position == 0 && row_entries > 0) {
      FillSparse(items, batch, random.Bits(), *check, options, csr, verify::Purpose::kTesting);
    } else {
      FillOnHost(FillFor(items, batch, random.Bits(), *check, port.position, verify::Purpose::kTesting));
    }
  }
  return buffers;
}

bool Problem::IsRight(const Buffers& inputs, int64_t item, const Buffers& answer, Random& random) const {
  const linalg::Signature& signature = operation->signature;
  return check->Accepts({.operands = ItemsOf(operands, signature.operands.size(), inputs, item),
                         .results = ItemsOf(results, signature.results.size(), answer, 0),
                         .options = options,
                         .pattern = &csr,
                         .most_columns = ColumnsToCheck(*this),
                         .seed = random.Bits()});
}

int64_t Problem::CheckCost() const { return ColumnsToCheck(*this) * ColumnCost(*this); }

}  // namespace linalgd::load
