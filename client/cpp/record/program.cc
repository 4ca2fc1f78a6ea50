#include "linalgd/program.h"

#include <atomic>

#include "client/cpp/record/graph.h"
#include "core/ops/registry.h"

namespace linalgd {
namespace {

using internal::Graph;
using linalg::Error;
using linalg::Operation;

// Defaults are left out, so that a daemon too old to know an attribute can still serve those who do not use it.
template <class T>
void SetUnlessDefault(Attributes& attributes, std::string_view name, T value, std::type_identity_t<T> usual) {
  if (value != usual) attributes.Set(name, value);
}

template <class T>
void SetIfGiven(Attributes& attributes, std::string_view name, std::optional<T> value) {
  if (value) attributes.Set(name, *value);
}

template <class Options>
Attributes ProductAttributes(const Options& options) {
  Attributes attributes;
  SetUnlessDefault(attributes, "alpha", options.alpha, 1);
  SetIfGiven<std::complex<double>>(attributes, "beta", options.beta);
  if constexpr (requires { options.result_dtype; }) SetIfGiven(attributes, "result_dtype", options.result_dtype);
  return attributes;
}

Attributes WithTranspose(Attributes attributes, std::string_view name, Transpose transpose) {
  SetUnlessDefault(attributes, name, transpose, Transpose::kNone);
  return attributes;
}

Attributes SolveAttributes(const SolveOptions& options) {
  Attributes attributes = WithTranspose({}, "trans", options.trans);
  SetUnlessDefault(attributes, "precision", options.precision, Precision::kFull);
  return attributes;
}

Attributes TriangleAttribute(std::optional<Triangle> triangle) {
  Attributes attributes;
  SetIfGiven(attributes, "triangle", triangle);
  return attributes;
}

template <class Options>
Attributes TriangularAttributes(const Options& options) {
  Attributes attributes = WithTranspose(TriangleAttribute(options.triangle), "trans", options.trans);
  SetUnlessDefault(attributes, "unit_diagonal", options.unit_diagonal, false);
  return attributes;
}

Attributes ToleranceAttribute(double tolerance) {
  Attributes attributes;
  SetUnlessDefault(attributes, "tolerance", tolerance, 0);
  return attributes;
}

}  // namespace

Program::Program() : graph_(std::make_unique<Graph>()) {
  static std::atomic<uint64_t> programs = 0;
  graph_->id = ++programs;
}

Program Program::ForImmediateUse() {
  Program program;
  program.graph_->watches_inputs = false;
  return program;
}

Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

Value Program::Gemm(const Input& a, const Input& b, const GemmOptions& options) {
  Attributes attributes = WithTranspose(ProductAttributes(options), "trans_a", options.trans_a);
  SetUnlessDefault(attributes, "precision", options.precision, Precision::kFull);
  return Apply("gemm", {a, b, options.c}, WithTranspose(std::move(attributes), "trans_b", options.trans_b))[0];
}

Value Program::Gemv(const Input& a, const Input& x, const GemvOptions& options) {
  return Apply("gemv", {a, x, options.y}, WithTranspose(ProductAttributes(options), "trans", options.trans))[0];
}

Value Program::Dgmm(const Input& a, const Input& d, const DgmmOptions& options) {
  Attributes attributes;
  SetUnlessDefault(attributes, "side", options.side, Side::kRight);
  SetIfGiven(attributes, "result_dtype", options.result_dtype);
  return Apply("dgmm", {a, d}, std::move(attributes))[0];
}

Value Program::Add(const Input& a, const Input& b, const AddOptions& options) {
  return Apply("add", {a, b, options.alpha, options.beta})[0];
}

Factors Program::LuFactor(const Input& a) {
  const std::vector<Value> results = Apply("lu_factor", {a});
  return {results[0], results[1]};
}

Value Program::LuSolve(const Input& lu, const Input& pivots, const Input& b, const SolveOptions& options) {
  return Apply("lu_solve", {lu, pivots, b}, SolveAttributes(options))[0];
}

Value Program::Solve(const Input& a, const Input& b, const SolveOptions& options) {
  return Apply("solve", {a, b}, SolveAttributes(options))[0];
}

Value Program::SwapRows(const Input& a, const Input& pivots, const SwapRowsOptions& options) {
  Attributes attributes;
  SetIfGiven(attributes, "k1", options.k1);
  SetIfGiven(attributes, "k2", options.k2);
  SetIfGiven(attributes, "increment", options.increment);
  return Apply("swap_rows", {a, pivots}, std::move(attributes))[0];
}

Value Program::Astype(const Input& a, DType dtype) { return Apply("astype", {a}, Attributes().Set("dtype", dtype))[0]; }

Value Program::Cholesky(const Input& a, const CholeskyOptions& options) {
  return Apply("cholesky", {a}, TriangleAttribute(options.triangle))[0];
}

Value Program::CholeskySolve(const Input& c, const Input& b, const CholeskyOptions& options) {
  return Apply("cholesky_solve", {c, b}, TriangleAttribute(options.triangle))[0];
}

Value Program::PositiveSolve(const Input& a, const Input& b, const CholeskyOptions& options) {
  return Apply("positive_solve", {a, b}, TriangleAttribute(options.triangle))[0];
}

Value Program::TriangularSolve(const Input& a, const Input& b, const TriangularSolveOptions& options) {
  return Apply("triangular_solve", {a, b}, TriangularAttributes(options))[0];
}

Value Program::SolveWithReport(const Input& a, const Input& b, const SolveOptions& options) {
  return Apply("solve_with_report", {a, b}, SolveAttributes(options))[0];
}

Value Program::PositiveSolveWithReport(const Input& a, const Input& b, const CholeskyOptions& options) {
  return Apply("positive_solve_with_report", {a, b}, TriangleAttribute(options.triangle))[0];
}

LogDeterminant Program::Slogdet(const Input& a) {
  const std::vector<Value> results = Apply("slogdet", {a});
  return {results[0], results[1]};
}

Value Program::SparseGemm(const SparseMatrix& a, const Input& b, const SparseGemmOptions& options) {
  Attributes attributes = WithTranspose(ProductAttributes(options), "trans_a", options.trans_a);
  return Apply("sparse_gemm", {a.values, a.pattern, b, options.c},
               WithTranspose(std::move(attributes), "trans_b", options.trans_b))[0];
}

Value Program::SparseGemv(const SparseMatrix& a, const Input& x, const SparseGemvOptions& options) {
  return Apply("sparse_gemv", {a.values, a.pattern, x, options.y},
               WithTranspose(ProductAttributes(options), "trans", options.trans))[0];
}

Value Program::SparseTriangularSolve(const SparseMatrix& a, const Input& b,
                                     const SparseTriangularSolveOptions& options) {
  Attributes attributes = TriangularAttributes(options);
  SetUnlessDefault(attributes, "tolerance", options.tolerance, 0);
  return Apply("sparse_triangular_solve", {a.values, a.pattern, b}, std::move(attributes))[0];
}

SparseMatrix Program::Ilu0(const SparseMatrix& a, const IncompleteFactorOptions& options) {
  return {a.pattern, Apply("ilu0", {a.values, a.pattern}, ToleranceAttribute(options.tolerance))[0]};
}

SparseMatrix Program::Ic0(const SparseMatrix& a, const IncompleteFactorOptions& options) {
  return {a.pattern, Apply("ic0", {a.values, a.pattern}, ToleranceAttribute(options.tolerance))[0]};
}

Value Program::IterativeSolve(const SparseMatrix& a, const Input& b, const IterativeSolveOptions& options) {
  Attributes attributes;
  SetUnlessDefault(attributes, "method", options.method, IterativeMethod::kBicgstab);
  SetUnlessDefault(attributes, "preconditioner", options.preconditioner, Preconditioner::kNone);
  SetIfGiven(attributes, "rtol", options.rtol);
  SetIfGiven(attributes, "max_iterations", options.max_iterations);
  return Apply("iterative_solve", {a.values, a.pattern, b, options.x0}, std::move(attributes))[0];
}

SparseMatrix Program::SparseRepack(const SparseMatrix& a, const SparsePattern& onto) {
  return {onto, Apply("sparse_repack", {a.values, a.pattern, onto})[0]};
}

SparseMatrix Program::ConvertSparse(const SparseMatrix& a, const SparseLayout& layout) {
  const absl::StatusOr<SparsePattern> converted = a.pattern.Converted(layout);
  graph_->status.Update(linalg::WithContext(converted.status(), "convert_sparse"));
  return SparseRepack(a, converted.value_or(SparsePattern()));
}

std::vector<Value> Program::Apply(std::string_view name, const std::vector<Input>& operands, Attributes attributes) {
  const Operation* operation = linalg::FindOperation(name);
  if (operation == nullptr) {
    graph_->status.Update(Error(Reason::kUnknownOperation, "there is no operation called {}", linalg::Quoted(name)));
    return std::vector<Value>(1);
  }
  absl::StatusOr<std::vector<Value>> results = AddStep(*graph_, *operation, operands, std::move(attributes));
  graph_->status.Update(results.status());
  return results.ok() ? *std::move(results) : std::vector<Value>(operation->signature.results.size());
}

Value Program::Transposed(const Value& value) {
  const absl::StatusOr<Value> transposed = internal::Transposed(*graph_, value);
  graph_->status.Update(transposed.status());
  return transposed.value_or(Value());
}

void Program::Store(const Input& value, Output destination) {
  if (!graph_->status.ok() || std::holds_alternative<std::monostate>(destination.destination())) return;
  graph_->status = AddStored(*graph_, value, std::move(destination));
}

}  // namespace linalgd
