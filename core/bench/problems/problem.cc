#include "core/bench/problems/problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/bench/problems/sparse_problem.h"
#include "core/ops/registry.h"
#include "core/ops/sparse/sparse.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

// Above this order, a solver's baselines must leave their operands intact, as our kernels do.
constexpr int64_t kLargestOverwrittenOrder = 32;

bool IsRightHandSide(const Parameter& parameter) { return parameter.last_axis_optional && parameter.name == "b"; }
bool IsAddend(const Parameter& parameter) { return parameter.optional && parameter.type == Parameter::Type::kResult; }
bool IsSquare(const Case& spec, const Parameter& parameter) {
  return parameter.axes.size() == 2 && !IsRightHandSide(parameter) && !spec.Is(OperationNamed("least_squares"));
}

int64_t ResultBytes(const Binding& binding) {
  int64_t bytes = 0;
  for (const BoundResult& result : binding.results) bytes += ElementCount(result.shape) * SizeOf(result.dtype);
  return bytes;
}

// The dense view of each operand that the case passes.
std::vector<std::optional<View>> OperandViews(const Case& spec, int64_t count) {
  if (spec.is_sparse()) return SparseOperandViews(spec, count);
  std::vector<std::optional<View>> views;
  for (const Parameter& parameter : spec.operation->signature.operands) {
    std::optional<View>& view = views.emplace_back();
    if (parameter.optional && !(IsAddend(parameter) && spec.variant.beta != 0)) continue;
    Dims shape(parameter.axes.size() + 1, spec.n);
    shape.front() = count;
    shape[1] = spec.rows();
    if (IsRightHandSide(parameter)) shape.back() = spec.right_hand_sides;
    view = View::Dense(parameter.type == Parameter::Type::kInt32 ? DType::kInt32 : spec.dtype, shape);
  }
  return views;
}

Attributes AttributesOf(const Case& spec) { return AttributesFor(spec.check(), spec.dtype, spec.options()); }

// The lower triangle L of a Hermitian operand and its upper one are both Cholesky factors of L L^H.
absl::Status MultiplyFactors(Machine& machine, Problem& problem, uint64_t seed) {
  const int64_t n = problem.n;
  const Variant& variant = problem.variant;
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch triangle, machine.TakeMatrices(problem.dtype, problem.count, n, n,
                                                                           variant.layout, variant.leading_dimension));
  LINALG_RETURN_IF_ERROR(machine.Fill(verify::FillFor(triangle, problem.count, seed, verify::Structure::kTriangle)));
  const MatrixBatch lower = variant.layout == Layout::kRowMajor ? triangle : Adjoint(triangle);
  LINALG_ASSIGN_OR_RETURN(problem.unfactored, machine.TakeMatrices(problem.dtype, problem.count, n, n, variant.layout));
  return machine.RunKernel(OperationNamed("gemm").name, problem.count, {lower, Adjoint(lower), {.present = false}},
                           {problem.unfactored});
}

// lu_solve is timed on the factors of random matrices.
absl::Status FactorFirstOperand(Machine& machine, Problem& problem, uint64_t seed) {
  const int64_t n = problem.n;
  const Layout layout = problem.variant.layout;
  problem.unfactored = problem.stored[0];
  LINALG_RETURN_IF_ERROR(machine.Fill(verify::FillFor(problem.unfactored, problem.count, seed)));
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch lu, machine.TakeMatrices(problem.dtype, problem.count, n, n, layout));
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch info, machine.TakeMatrices(DType::kInt32, problem.count, 1, 1, layout));
  LINALG_RETURN_IF_ERROR(machine.RunKernel(OperationNamed("lu_factor").name, problem.count, {problem.unfactored},
                                           {lu, problem.stored[1], info}));
  problem.stored[0] = lu;
  const int64_t padded_line = problem.variant.leading_dimension;
  if (padded_line <= n) return absl::OkStatus();

  // Kernels write only dense items, so each line is copied as an item.
  LINALG_ASSIGN_OR_RETURN(problem.stored[0],
                          machine.TakeMatrices(problem.dtype, problem.count, n, n, layout, padded_line));
  return machine.CopyMatrices({problem.stored[0].data, lu.dtype, 1, n, padded_line, n, 1},
                              {lu.data, lu.dtype, 1, n, n, n, 1}, problem.count * n);
}

}  // namespace

bool Case::is_solver() const {
  return reads_one_triangle() || has_report() || Is(OperationNamed("inverse")) || Is(OperationNamed("det")) ||
         Is(OperationNamed("slogdet")) || Is(OperationNamed("least_squares"));
}

verify::Options Case::options() const {
  return {.trans = variant.trans,
          .trans_b = variant.trans_b,
          .side = variant.side,
          .beta = variant.beta,
          .triangle = variant.triangle,
          .unit_diagonal = variant.unit_diagonal,
          .precision = variant.precision,
          .method = variant.method,
          .preconditioner = variant.preconditioner,
          .rtol = variant.rtol,
          .dtype = variant.result_dtype};
}

int64_t Case::rows() const {
  if (!Is(OperationNamed("least_squares"))) return n;
  return variant.rows > 0 ? variant.rows : 2 * n;
}

int64_t Case::ItemsIn(int64_t bytes) const {
  int64_t item_bytes = 0;
  std::vector<std::optional<View>> views = OperandViews(*this, 1);
  if (is_sparse()) views[kSparseTables].reset();
  for (const std::optional<View>& view : views) item_bytes += view ? view->bytes() : 0;
  Case one = *this;
  one.count = 1;
  if (const absl::StatusOr<Binding> binding = BindCase(one); binding.ok()) {
    item_bytes = std::max(item_bytes, ResultBytes(*binding) / 8);
  }
  return std::max<int64_t>(bytes / item_bytes, 1);
}

std::string Case::DescribeVariant() const {
  const auto letter = [](Transpose transpose) { return transpose == Transpose::kTranspose ? 'T' : 'C'; };
  std::vector<std::string> parts;
  if (variant.layout == Layout::kColumnMajor) parts.emplace_back("column-major");
  if (variant.leading_dimension > n && !Is(OperationNamed("least_squares")))
    parts.push_back(fmt::format("ld={}", variant.leading_dimension));
  if (variant.trans != Transpose::kNone && (check().Takes("trans") || check().Takes("trans_a"))) {
    parts.push_back(fmt::format("trans={}", letter(variant.trans)));
  }
  if (variant.trans_b != Transpose::kNone && check().Takes("trans_b")) {
    parts.push_back(fmt::format("trans-b={}", letter(variant.trans_b)));
  }
  if (variant.side == Side::kLeft && check().Takes("side")) parts.emplace_back("side=left");
  if (variant.triangle == Triangle::kUpper && reads_one_triangle()) parts.emplace_back("upper");
  if (variant.unit_diagonal && check().Takes("unit_diagonal")) parts.emplace_back("unit-diagonal");
  if (Is(OperationNamed("least_squares")) && rows() != 2 * n) parts.push_back(fmt::format("rows={}", rows()));
  if (Is(OperationNamed("astype"))) parts.push_back(fmt::format("to={}", NameOf(options().ConvertedFrom(dtype))));
  if (variant.beta != 0 && check().Takes("beta")) parts.push_back(fmt::format("beta={}", variant.beta));
  if (variant.precision != Precision::kFull)
    parts.emplace_back(variant.precision == Precision::kTf32 ? "tf32" : "refined");
  if (Is(OperationNamed("iterative_solve"))) {
    constexpr std::array kPreconditioners = {"none", "jacobi", "ilu0", "ic0"};
    parts.push_back(fmt::format("{} {} rtol={}", variant.method == IterativeMethod::kCg ? "cg" : "bicgstab",
                                kPreconditioners.at(static_cast<int>(variant.preconditioner) - 1),
                                options().RtolFor(dtype)));
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::vector<const Operation*> MeasuredOperations() {
  std::vector<const Operation*> operations(AllOperations().begin(), AllOperations().end());
  std::erase_if(operations, [](const Operation* operation) { return verify::FindCheck(operation->name) == nullptr; });
  std::erase(operations, &OperationNamed("sparse_to_dense"));
  std::erase(operations, &OperationNamed("sparse_repack"));
  return operations;
}

bool HasRightHandSides(const Operation& operation) {
  if (&operation == &OperationNamed("sparse_gemm")) return true;
  return std::any_of(operation.signature.operands.begin(), operation.signature.operands.end(), IsRightHandSide);
}

absl::StatusOr<Binding> BindCase(const Case& spec) {
  if (spec.is_sparse()) {
    LINALG_RETURN_IF_ERROR(CheckSparseCase(spec));
    return Bind(*spec.operation, OperandViews(spec, spec.count), AttributesOf(spec), {&spec.source->analyzed.info, 1});
  }
  const int64_t leading_dimension = spec.variant.leading_dimension;
  if (leading_dimension != 0 && leading_dimension < spec.n) {
    return Error(Reason::kInvalidParameter, "the leading dimension must be at least n = {}, but is {}", spec.n,
                 leading_dimension);
  }
  LINALG_RETURN_IF_ERROR(CheckShape(Dims{spec.count, spec.rows(), std::max(spec.n, spec.right_hand_sides)}));
  return Bind(*spec.operation, OperandViews(spec, spec.count), AttributesOf(spec));
}

std::optional<double> Problem::flops() const {
  if (Is(OperationNamed("iterative_solve"))) return std::nullopt;
  return binding.item_flops * count;
}

int64_t Problem::least_bytes() const {
  int64_t bytes = ResultBytes(binding);
  if (is_sparse()) return bytes + SparseOperandBytes(*this);
  for (const MatrixBatch& operand : stored) bytes += count * operand.rows * operand.cols * SizeOf(operand.dtype);
  if (reads_one_triangle()) bytes -= count * (n * (n - 1) / 2) * SizeOf(dtype);
  return bytes;
}

absl::StatusOr<Problem> MakeProblem(Machine& machine, const Case& spec, uint64_t seed) {
  Problem problem{spec};
  LINALG_ASSIGN_OR_RETURN(problem.binding, BindCase(spec));
  problem.attributes = problem.binding.attributes;
  const std::vector<Parameter>& parameters = spec.operation->signature.operands;
  problem.stored.resize(parameters.size(), {.present = false});
  if (spec.is_sparse()) {
    LINALG_RETURN_IF_ERROR(MakeSparseOperands(machine, problem, seed));
    return problem;
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!problem.binding.operands[i]) continue;
    const View& view = problem.binding.operands[i]->view;
    LINALG_ASSIGN_OR_RETURN(
        problem.stored[i],
        machine.TakeMatrices(view.dtype, spec.count, view.shape[1], view.shape[2], spec.variant.layout,
                             IsSquare(spec, parameters[i]) ? spec.variant.leading_dimension : 0));
    LINALG_RETURN_IF_ERROR(
        machine.Fill(FillFor(problem.stored[i], spec.count, seed, spec.check(), i, verify::Purpose::kTiming)));
  }
  const uint64_t first_seed = verify::RandomBits(seed, 0);
  if (spec.Is(OperationNamed("cholesky_solve"))) LINALG_RETURN_IF_ERROR(MultiplyFactors(machine, problem, first_seed));
  if (spec.Is(OperationNamed("lu_solve"))) LINALG_RETURN_IF_ERROR(FactorFirstOperand(machine, problem, first_seed));

  problem.operands = problem.stored;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const std::string_view attribute = parameters[i].transposed_by;
    const Transpose op = attribute == "trans_b" ? spec.variant.trans_b : spec.variant.trans;
    if (attribute.empty() || !spec.check().Takes(attribute) || op == Transpose::kNone) continue;
    problem.operands[i] = problem.stored[i].Transposed();
    problem.operands[i].conjugate = problem.binding.operands[i]->conjugate;
  }
  return problem;
}

absl::StatusOr<Problem> PosedToBaselines(const Problem& problem) {
  Problem posed = problem;
  posed.for_vendor = !problem.has_report();
  posed.times_copies = problem.is_solver() && problem.n > kLargestOverwrittenOrder;
  if (problem.Is(OperationNamed("solve_with_report"))) posed.operation = &OperationNamed("solve");
  if (problem.Is(OperationNamed("positive_solve_with_report"))) posed.operation = &OperationNamed("positive_solve");
  if (problem.Is(OperationNamed("det")) || problem.Is(OperationNamed("slogdet")))
    posed.operation = &OperationNamed("lu_factor");
  LINALG_ASSIGN_OR_RETURN(posed.binding, BindCase(posed));
  return posed;
}

absl::StatusOr<Batches> TakeResults(Machine& machine, const Problem& problem, Layout layout) {
  Batches results;
  for (const BoundResult& result : problem.binding.results) {
    const Dims shape = AsMatrices(View::Dense(result.dtype, result.shape), result.core_rank).shape;
    LINALG_ASSIGN_OR_RETURN(results.emplace_back(),
                            machine.TakeMatrices(result.dtype, problem.count, shape[1], shape[2], layout));
  }
  return results;
}

}  // namespace linalg::bench
