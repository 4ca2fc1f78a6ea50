// The options and results that several methods share, or that take enums. methods.h has the others.
#pragma once

#include <complex>
#include <optional>
#include <string_view>

#include "core/ops/attributes.h"
#include "core/ops/decompositions/decompositions.h"
#include "core/ops/precision.h"
#include "linalgd/arguments.h"

namespace linalgd {

using linalg::Attributes;
using linalg::ConditionNorm;
using linalg::IterativeMethod;
using linalg::Precision;
using linalg::Preconditioner;
using linalg::QrMode;
using linalg::Side;
using linalg::Transpose;
using linalg::Triangle;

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

// Numbers or tensors. Absent is 1. All four broadcast as in NumPy: a vector, even an Eigen column, is added to each
// row.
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

struct LeastSquaresOptions {
  // An item fails if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular value of at
  // most this. Absent is 4 sqrt(max(m, n)) times machine epsilon. With `min_norm`, it is the rtol of Pinv.
  std::optional<double> tolerance;
  bool min_norm = false;  // Solves a rank-deficient item too, by its singular values.
};

struct EighOptions {
  std::optional<Triangle> triangle;  // The one that is read, of a and of b.
  Input b;                           // Positive definite, for a v = b v diag(w). Absent is the identity.
};

struct SvdOptions {
  bool full_matrices = true;  // Otherwise u has only min(m, n) columns, and vh as many rows.
};

struct QrOptions {
  QrMode mode = QrMode::kReduced;  // kComplete makes q square, and kR gives it no columns.
};

// A singular value counts as zero unless it is above both atol, and rtol times its item's largest.
struct CutoffOptions {
  std::optional<double> rtol;  // Absent is max(m, n) times machine epsilon, or 0 if atol is given.
  std::optional<double> atol;
  bool hermitian = false;  // Reads only the lower triangle.
};

struct CondOptions {
  ConditionNorm norm = ConditionNorm::kTwo;  // All but kTwo and kMinusTwo need a square matrix.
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

// The vector of w[i] is column i of v.
struct Eigenpairs {
  Value w;
  Value v;
};

namespace internal {

// Defaults are left out, so that a daemon too old to know an attribute can still serve those who do not use it.
template <class T>
void SetUnlessUsual(Attributes& attributes, std::string_view name, const T& value, const T& usual) {
  if constexpr (requires { value.has_value(); }) {
    if (value) attributes.Set(name, *value);
  } else {
    if (value != usual) attributes.Set(name, value);
  }
}

}  // namespace internal
}  // namespace linalgd
