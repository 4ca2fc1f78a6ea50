#include "core/bench/problems/problem.h"

#include <fmt/format.h>

#include <algorithm>

namespace linalg::bench {
namespace {

// Above this order, a solver's baselines must leave their operands intact, as our kernels do.
constexpr int64_t kLargestOverwrittenOrder = 32;

int64_t ResultBytes(const Binding& binding) {
  int64_t bytes = 0;
  for (const BoundResult& result : binding.results) bytes += ElementCount(result.shape) * SizeOf(result.dtype);
  return bytes;
}

// Without padding or patterns.
int64_t OperandBytes(const Problem& problem) {
  int64_t bytes = 0;
  for (size_t i = 0; i < problem.binding.operands.size(); ++i) {
    const std::optional<BoundOperand>& operand = problem.binding.operands[i];
    if (operand && !(problem.is_sparse() && i == kSparseTables)) bytes += operand->view.bytes();
  }
  return bytes;
}

// The lower triangle L of a Hermitian operand and its upper one are both Cholesky factors of L L^H.
void MultiplyFactors(Machine& machine, Problem& problem, uint64_t seed) {
  const int64_t n = problem.n;
  const MatrixBatch triangle =
      machine.TakeMatrices(problem.dtype, problem.count, n, n, problem.layout, problem.leading_dimension);
  machine.Fill(verify::FillFor(triangle, problem.count, seed, verify::Structure::kTriangle));
  const MatrixBatch lower = problem.layout == Layout::kRowMajor ? triangle : Adjoint(triangle);
  problem.unfactored = machine.TakeMatrices(problem.dtype, problem.count, n, n, problem.layout);
  machine.RunKernel("gemm", problem.count, {lower, Adjoint(lower), AbsentBatch()}, {problem.unfactored});
}

// lu_solve is timed on the factors of random matrices.
void FactorFirstOperand(Machine& machine, Problem& problem, uint64_t seed) {
  const int64_t n = problem.n;
  const MatrixBatch lu = machine.TakeMatrices(problem.dtype, problem.count, n, n, problem.layout);
  const MatrixBatch info = machine.TakeMatrices(DType::kInt32, problem.count, 1, 1);
  problem.unfactored = std::exchange(problem.stored[0], lu);
  machine.Fill(verify::FillFor(problem.unfactored, problem.count, seed));
  machine.RunKernel("lu_factor", problem.count, {problem.unfactored}, {lu, problem.stored[1], info});
  const int64_t padded_line = problem.leading_dimension;
  if (padded_line <= n) return;

  // Kernels write only dense items, so each line is copied as an item.
  problem.stored[0] = machine.TakeMatrices(problem.dtype, problem.count, n, n, problem.layout, padded_line);
  machine.RunKernel("copy", problem.count * n, {verify::DenseItems(lu.data, lu.dtype, {1, n})},
                    {{problem.stored[0].data, lu.dtype, 1, n, padded_line, n, 1}});
}

}  // namespace

std::vector<const Operation*> MeasuredOperations() {
  std::vector<const Operation*> operations(MatrixOperations().begin(), MatrixOperations().end());
  std::erase_if(operations, [](const Operation* operation) {
    return verify::FindCheck(operation->name) == nullptr ||
           Case{operation}.Is("sparse_to_dense", "sparse_repack", "matrix_rank");
  });
  return operations;
}

char Case::columns_axis() const {
  for (const Parameter& operand : operation->signature.operands) {
    if (operand.name == "b" && (operand.last_axis_optional || Is("sparse_gemm"))) return operand.axes.back();
  }
  return 0;
}

Binding Case::Bound() const {
  std::vector<PatternInfo> patterns;
  if (is_sparse()) {
    CheckSparseCase(*this);
    patterns.push_back(source->analyzed.info);
  } else if (leading_dimension != 0 && leading_dimension < n) {
    Throw("the leading dimension must be at least n = {}, but is {}", n, leading_dimension);
  }
  verify::Axes given = {{columns_axis(), right_hand_sides}};
  if (takes_rows() && rows > 0) given['m'] = rows;
  const Signature& signature = operation->signature;
  const auto views = verify::OperandViews(signature, dtype, count, AxesFor(check(), signature, n, given, options),
                                          is_sparse() ? source->entries() : 0, /*adds=*/options.beta != 0.0);
  return Bind(*operation, views.value(), AttributesFor(check(), dtype, options), patterns).value();
}

int64_t Case::ItemsIn(int64_t bytes) const {
  Case one = *this;
  one.count = 1;
  const Problem item{one};
  return std::max<int64_t>(bytes / std::max(OperandBytes(item), ResultBytes(item.binding) / 8), 1);
}

std::string Case::DescribeVariant() const {
  const auto letter = [](Transpose transpose) { return transpose == Transpose::kTranspose ? 'T' : 'C'; };
  std::vector<std::string> parts;
  const auto add = [&](bool matters, const char* format, auto... values) {
    if (matters) parts.push_back(fmt::format(fmt::runtime(format), values...));
  };
  add(layout == Layout::kColumnMajor, "column-major");
  add(leading_dimension > n && !takes_rows() && !Is("solve_banded"), "ld={}", leading_dimension);
  add(options.trans != Transpose::kNone && (check().Takes("trans") || Is("gemm")), "trans={}", letter(options.trans));
  add(options.trans_b != Transpose::kNone && check().Takes("trans_b"), "trans-b={}", letter(options.trans_b));
  add(options.side == Side::kLeft && check().Takes("side"), "side=left");
  add(options.triangle == Triangle::kUpper && reads_one_triangle(), "upper");
  add(options.unit_diagonal && check().Takes("unit_diagonal"), "unit-diagonal");
  add(takes_rows() && rows != 0 && rows != (Is("least_squares") ? 2 * n : n), "rows={}", rows);
  add(!options.full_matrices && check().Takes("full_matrices"), "thin");
  add(options.mode != QrMode::kReduced && check().Takes("mode"),
      options.mode == QrMode::kR ? "mode=r" : "mode=complete");
  add(Is("solve_banded") && (options.lower != 1 || options.upper != 1), "lower={} upper={}", options.lower,
      options.upper);
  add(Is("astype"), "to={}", NameOf(options.ConvertedFrom(dtype)));
  add(options.beta != 0.0 && check().Takes("beta"), "beta={}", options.beta.real());
  add(options.precision != Precision::kFull, options.precision == Precision::kTf32 ? "tf32" : "refined");
  add(Is("iterative_solve"), "{} {} rtol={}", options.method_name(), options.preconditioner_name(),
      options.RtolFor(dtype));
  return fmt::to_string(fmt::join(parts, " "));
}

int64_t Problem::least_bytes() const {
  const int64_t bytes = OperandBytes(*this) + ResultBytes(binding);
  if (!is_sparse()) return bytes - (reads_one_triangle() ? count * (n * (n - 1) / 2) * SizeOf(dtype) : 0);
  const PatternInfo& pattern = source->analyzed.info;
  const int64_t read = Is("sparse_triangular_solve", "ic0") ? pattern.lower_entries + n : source->entries();
  return bytes - count * (source->entries() - read) * SizeOf(dtype) + (n + 1 + read) * SizeOf(DType::kInt32);
}

Problem MakeProblem(Machine& machine, const Case& spec, uint64_t seed) {
  Problem problem{spec};
  const std::vector<Parameter>& parameters = spec.operation->signature.operands;
  problem.stored.resize(parameters.size(), AbsentBatch());
  for (size_t i = spec.is_sparse() ? kSparseB : 0; i < parameters.size(); ++i) {
    if (!problem.binding.operands[i]) continue;
    const View& view = problem.binding.operands[i]->view;
    const std::vector<char>& axes = parameters[i].axes;
    const bool square =
        axes.size() == 2 && axes[1] != spec.columns_axis() && !spec.takes_rows() && !spec.Is("solve_banded");
    problem.stored[i] = machine.TakeMatrices(view.dtype, spec.count, view.shape[1], view.shape[2], spec.layout,
                                             square ? spec.leading_dimension : 0);
    machine.Fill(FillFor(problem.stored[i], spec.count, seed, spec.check(), i, verify::Purpose::kTiming, spec.options));
  }
  const uint64_t first_seed = verify::RandomBits(seed, 0);
  if (spec.is_sparse()) AddSparseOperands(machine, problem, first_seed);
  if (spec.Is("cholesky_solve")) MultiplyFactors(machine, problem, first_seed);
  if (spec.Is("lu_solve")) FactorFirstOperand(machine, problem, first_seed);

  problem.operands = problem.stored;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const std::string_view attribute = parameters[i].transposed_by;
    const Transpose op = attribute == "trans_b" ? spec.options.trans_b : spec.options.trans;
    if (attribute.empty() || !spec.check().Takes(attribute) || op == Transpose::kNone) continue;
    problem.operands[i] = ConjugatedIf(problem.binding.operands[i]->conjugate, problem.stored[i].Transposed());
  }
  return problem;
}

Problem PosedToBaselines(Problem problem) {
  problem.for_vendor = !problem.check().checks_reports;
  problem.times_copies = problem.is_solver() && problem.n > kLargestOverwrittenOrder;
  if (problem.Is("solve_with_report")) problem.operation = &OperationNamed("solve");
  if (problem.Is("positive_solve_with_report")) problem.operation = &OperationNamed("positive_solve");
  if (problem.Is("det", "slogdet")) problem.operation = &OperationNamed("lu_factor");
  problem.binding = problem.Bound();
  return problem;
}

Batches TakeResults(Machine& machine, const Problem& problem, Layout layout) {
  Batches results;
  for (const BoundResult& result : problem.binding.results) {
    const Dims shape = AsMatrices(View::Dense(result.dtype, result.shape), result.core_rank).shape;
    results.push_back(machine.TakeMatrices(result.dtype, problem.count, shape[1], shape[2], layout));
  }
  return results;
}

}  // namespace linalg::bench
