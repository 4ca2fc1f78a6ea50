#include "client/load/problem.h"

#include <algorithm>

#include "core/ops/registry.h"
#include "core/sparse/analysis.h"

namespace linalgd::load {
namespace {

using linalg::DType;
using linalg::Operation;
using linalg::Parameter;
using linalg::PatternInfo;

verify::Views ViewsOf(const Problem& problem, int64_t items) {
  const WorkloadSpec& spec = problem.spec;
  return verify::OperandViews(problem.operation->signature, spec.dtype, items, spec.axes, problem.outline.stored)
      .value();
}

// `pattern` stands for each of the operation's patterns.
linalg::Binding BindBatch(const Problem& problem, const PatternInfo& pattern, const linalg::Attributes& attributes) {
  const std::vector<PatternInfo> patterns(
      std::ranges::count(problem.operation->signature.operands, Parameter::Type::kPattern, &Parameter::type), pattern);
  return Bind(*problem.operation, ViewsOf(problem, problem.spec.batch), attributes, patterns).value();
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
  const bool sparse_alone = problem.spec.row_entries > 0 && problem.operands.size() == 1;
  return linalg::ElementCount(problem.operands[0].item_shape) *
         (sparse_alone ? problem.spec.row_entries : problem.check->passes);
}

int64_t ColumnsToCheck(const Problem& problem) {
  constexpr int64_t kBudget = 1 << 18;
  int64_t widest = 1;
  for (const Port& result : problem.results) widest = std::max(widest, result.In({}).cols);
  return std::clamp<int64_t>(kBudget / ColumnCost(problem), 1, widest);
}

}  // namespace

std::string OperationNames() {
  std::string names;
  for (const Operation* operation : linalg::MatrixOperations()) {
    if (verify::FindCheck(operation->name) != nullptr) names.append(names.empty() ? "" : ", ").append(operation->name);
  }
  return names;
}

int64_t ItemBytes(const std::vector<Port>& ports) {
  int64_t bytes = 0;
  for (const Port& port : ports) bytes += port.item_bytes();
  return bytes;
}

Problem::Problem(const WorkloadSpec& given)
    : WorkloadInfo{given},
      operation(linalg::FindOperation(given.operation)),
      check(verify::FindCheck(given.operation)) {
  if (operation == nullptr || check == nullptr) {
    Throw("the operation must be one of {}, but is {}", OperationNames(), linalg::Quoted(spec.operation));
  }
  const linalg::Signature& signature = operation->signature;
  spec.axes = AxesFor(*check, signature, spec.size, given.axes);
  for (const auto& [letter, size] : given.axes) {
    if (letter == verify::kValuesAxis && signature.is_sparse()) {
      Throw("the axis {} of {} follows from --row-entries", letter, spec.operation);
    }
    if (spec.axes.contains(letter)) continue;
    Throw("{} is {}, and its operands have no axis {}", spec.operation, signature.text, letter);
  }
  spec.row_entries = 0;
  if (signature.is_sparse()) {
    const int64_t rows = spec.axes.at(signature.operands[1].axes[0]);
    const int64_t columns = spec.axes.at(signature.operands[1].axes[1]);
    spec.row_entries = std::min(given.row_entries, columns);
    if (columns > linalg::kMaxSparseSize || rows > linalg::kMaxSparseSize / spec.row_entries) {
      Throw("a sparse matrix needs fewer than 2^31 columns and entries, but this is {} x {} with {} entries a row",
            rows, columns, spec.row_entries);
    }
    outline.rows = rows;
    outline.columns = columns;
    outline.stored = rows * spec.row_entries;
  }
  spec.options.dtype = check->Takes("dtype") ? std::optional(given.options.ConvertedFrom(spec.dtype)) : std::nullopt;
  if (check->inputs == verify::Inputs::kBand) {
    const int64_t beside = spec.axes.at(verify::kDiagonalsAxis) - 1;
    spec.options.lower = beside / 2;
    spec.options.upper = beside - spec.options.lower;
  }
  attributes = AttributesFor(*check, spec.dtype, spec.options);

  const verify::Views views = ViewsOf(*this, 1);
  for (size_t i = 0; i < views.size(); ++i) {
    if (!views[i] || signature.operands[i].type == Parameter::Type::kPattern) continue;
    operands.push_back({views[i]->dtype, {views[i]->shape.begin() + 1, views[i]->shape.end()}, i});
  }
  if (spec.bytes) spec.batch = std::max<int64_t>(*spec.bytes / ItemBytes(operands), 1);
  const linalg::Binding binding = BindBatch(*this, outline, attributes);
  for (size_t i = 0; i < binding.results.size(); ++i) {
    const Parameter& parameter = signature.results[i];
    if (parameter.is_report && (parameter.name == "info" || !check->checks_reports)) continue;
    const linalg::BoundResult& result = binding.results[i];
    results.push_back({result.dtype, {result.shape.begin() + 1, result.shape.end()}, i});
  }
  bytes_per_call = operand_bytes() + result_bytes();
  flops_per_call = binding.item_flops * spec.batch;
}

void Problem::MakePatterns(Random& random) {
  if (spec.row_entries == 0) return;
  csr = DiagonalsPattern(outline.rows, outline.columns, spec.row_entries, random);
  const SparsePattern pattern({.format = SparseFormat::kCsr}, csr.rows(), csr.columns,
                              {.offsets = csr.offsets, .indices = csr.indices});
  linalg::ThrowIfError(pattern.status());
  patterns = {pattern};
  if (FindParameter(operation->signature.operands, "onto")) {
    patterns.push_back(pattern.Converted({.format = SparseFormat::kCsc}).value());
  }
  const linalg::PatternArrays arrays{pattern.layout(), csr.rows(), csr.columns,
                                     linalg::IndexArray{DType::kInt32, csr.rows() + 1, csr.offsets.data()},
                                     linalg::IndexArray{DType::kInt32, csr.entries(), csr.indices.data()}};
  const PatternInfo info = linalg::Analyze(arrays).value().info;
  const auto flops_of = [&](int iterations) {
    linalg::Attributes limited = attributes;
    if (spec.iterates()) limited.Set("max_iterations", iterations);
    return BindBatch(*this, info, limited).item_flops;
  };
  flops_per_call = flops_of(0) * spec.batch;
  iteration_flops = flops_of(1) - flops_of(0);
}

Buffers Problem::MakeOperands(Random& random) const {
  Buffers buffers;
  for (const Port& port : operands) {
    buffers.push_back(linalg::AllocateHost(spec.batch * port.item_bytes()).value());
    FillOperand(port.In(buffers.back()), spec.batch, random.Bits(), *check, port.position, verify::Purpose::kTesting,
                spec.options, csr);
  }
  return buffers;
}

bool Problem::IsRight(const Buffers& inputs, int64_t item, const Buffers& answer, Random& random) const {
  const linalg::Signature& signature = operation->signature;
  return check->Accepts({.operands = ItemsOf(operands, signature.operands.size(), inputs, item),
                         .results = ItemsOf(results, signature.results.size(), answer, 0),
                         .options = spec.options,
                         .pattern = &csr,
                         .most_columns = ColumnsToCheck(*this),
                         .seed = random.Bits()});
}

int64_t Problem::CheckCost() const { return ColumnsToCheck(*this) * ColumnCost(*this); }

}  // namespace linalgd::load
