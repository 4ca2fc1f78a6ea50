#pragma once

#include <complex>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/ops/attributes.h"
#include "core/ops/precision.h"
#include "linalgd/arguments.h"
#include "linalgd/methods.h"
#include "linalgd/sparse.h"

namespace linalgd {

using linalg::Attributes;
using linalg::IterativeMethod;
using linalg::Precision;
using linalg::Preconditioner;
using linalg::Side;
using linalg::Transpose;
using linalg::Triangle;

namespace internal {
struct Graph;
}

class Client;

// A coefficient that may be left out.
struct OptionalScalar : std::optional<std::complex<double>> {
  using optional::optional;
  OptionalScalar(double real, double imaginary) : optional(std::in_place, real, imaginary) {}
};

struct GemmOptions {
  std::complex<double> alpha = 1;
  OptionalScalar beta;  // Required with c, and otherwise 0.
  Input c;              // Required unless beta is 0.
  Transpose trans_a = Transpose::kNone;
  Transpose trans_b = Transpose::kNone;
  std::optional<DType> result_dtype;       // float16 and bfloat16 operands may ask for float32.
  Precision precision = Precision::kFull;  // Or kTf32, for float32 and complex64.
};

struct GemvOptions {
  std::complex<double> alpha = 1;
  OptionalScalar beta;  // Required with y, and otherwise 0.
  Input y;              // Required unless beta is 0.
  Transpose trans = Transpose::kNone;
  std::optional<DType> result_dtype;
};

struct DgmmOptions {
  Side side = Side::kRight;
  std::optional<DType> result_dtype;
};

// Numbers or tensors, which broadcast with the operands. Absent is 1.
struct AddOptions {
  Input alpha;
  Input beta;
};

struct SolveOptions {
  Transpose trans = Transpose::kNone;
  Precision precision = Precision::kFull;  // Or kRefined, for Solve in float64 and complex128.
};

// As LAPACK's laswp: rows count from 1, and an increment of -1 undoes the exchanges.
struct SwapRowsOptions {
  std::optional<int64_t> k1;
  std::optional<int64_t> k2;
  std::optional<int64_t> increment;
};

// Here and below, an absent triangle is the lower, and fails the call if a matrix shows that to be a mistake.
struct CholeskyOptions {
  std::optional<Triangle> triangle;  // The one that is read, and that holds the factor.
};

struct TriangularSolveOptions {
  std::optional<Triangle> triangle;  // Of the matrix as it is stored.
  bool unit_diagonal = false;
  Transpose trans = Transpose::kNone;
};

struct SparseGemmOptions {
  std::complex<double> alpha = 1;
  OptionalScalar beta;  // Required with c, and otherwise 0.
  Input c;              // Required unless beta is 0.
  Transpose trans_a = Transpose::kNone;
  Transpose trans_b = Transpose::kNone;
};

struct SparseGemvOptions {
  std::complex<double> alpha = 1;
  OptionalScalar beta;  // Required with y, and otherwise 0.
  Input y;              // Required unless beta is 0.
  Transpose trans = Transpose::kNone;
};

struct SparseTriangularSolveOptions {
  std::optional<Triangle> triangle;  // Of the matrix as it is stored.
  bool unit_diagonal = false;
  Transpose trans = Transpose::kNone;
  double tolerance = 0;  // A diagonal entry of at most this modulus is a numeric singularity.
};

struct IncompleteFactorOptions {
  double tolerance = 0;  // A pivot of at most this modulus, or for Ic0 of at most this value, is a numeric singularity.
};

struct IterativeSolveOptions {
  IterativeMethod method = IterativeMethod::kBicgstab;
  Preconditioner preconditioner = Preconditioner::kNone;
  std::optional<double> rtol;             // Absent goes on until x is as good as a direct solve's.
  std::optional<int64_t> max_iterations;  // Absent is 10 n, but at most 10,000.
  Input x0;                               // A first guess. Absent is 0.
};

struct Factors {
  Value lu;
  Value pivots;  // int32 row exchanges that count from 1, as LAPACK's.
};

// A determinant as sign exp(logabsdet).
struct LogDeterminant {
  Value sign;
  Value logabsdet;  // Real, and as precise as the matrix.
};

// Operations to run as one call, so that what passes between them stays on the daemon. Client::Run cuts a large batch
// into chunks, and reports the first mistake made while building. A program may be run any number of times, and reads
// its inputs' memory afresh each time. So it is a mistake to name memory again after changing it, as a loop does that
// refills one buffer: every step would get the last contents. Naming an array reads it once, to find that out.
//
// The operations, their shapes and their semantics are those of linalg/v1/operations.proto, solvers.proto and
// sparse.proto. methods.h has further ones.
class Program : public ProgramMethods<Program> {
 public:
  Program();
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  Value Gemm(const Input& a, const Input& b, const GemmOptions& options = {});
  Value Gemv(const Input& a, const Input& x, const GemvOptions& options = {});
  Value Dgmm(const Input& a, const Input& d, const DgmmOptions& options = {});
  Value Add(const Input& a, const Input& b, const AddOptions& options = {});
  Factors LuFactor(const Input& a);
  Value LuSolve(const Input& lu, const Input& pivots, const Input& b, const SolveOptions& options = {});
  Value Solve(const Input& a, const Input& b, const SolveOptions& options = {});
  Value SwapRows(const Input& a, const Input& pivots, const SwapRowsOptions& options = {});
  Value Astype(const Input& a, DType dtype);

  Value Cholesky(const Input& a, const CholeskyOptions& options = {});
  Value CholeskySolve(const Input& c, const Input& b, const CholeskyOptions& options = {});
  Value PositiveSolve(const Input& a, const Input& b, const CholeskyOptions& options = {});
  Value TriangularSolve(const Input& a, const Input& b, const TriangularSolveOptions& options = {});
  Value SolveWithReport(const Input& a, const Input& b, const SolveOptions& options = {});
  Value PositiveSolveWithReport(const Input& a, const Input& b, const CholeskyOptions& options = {});
  LogDeterminant Slogdet(const Input& a);

  Value SparseGemm(const SparseMatrix& a, const Input& b, const SparseGemmOptions& options = {});
  Value SparseGemv(const SparseMatrix& a, const Input& x, const SparseGemvOptions& options = {});
  Value SparseTriangularSolve(const SparseMatrix& a, const Input& b, const SparseTriangularSolveOptions& options = {});
  // The factors have the pattern of `a`. Later steps take them as they are, and Store takes their `values`.
  SparseMatrix Ilu0(const SparseMatrix& a, const IncompleteFactorOptions& options = {});
  SparseMatrix Ic0(const SparseMatrix& a, const IncompleteFactorOptions& options = {});
  Value IterativeSolve(const SparseMatrix& a, const Input& b, const IterativeSolveOptions& options = {});
  SparseMatrix SparseRepack(const SparseMatrix& a, const SparsePattern& onto);
  SparseMatrix ConvertSparse(const SparseMatrix& a, const SparseLayout& layout);

  // Any operation, by name. Operands and results are in the order of its signature, in which a sparse matrix is
  // two operands: its values, and then its pattern.
  std::vector<Value> Apply(std::string_view name, const std::vector<Input>& operands, Attributes attributes = {});

  // A view with the last two axes exchanged, which costs no step.
  Value Transposed(const Value& value);

  // One value may be stored in several places.
  void Store(const Input& value, Output destination);

  const internal::Graph& graph() const { return *graph_; }
  internal::Graph& graph() { return *graph_; }

 private:
  friend class Client;

  // For a call of one step, between whose making and running nothing can change.
  static Program ForImmediateUse();

  std::unique_ptr<internal::Graph> graph_;
};

}  // namespace linalgd
