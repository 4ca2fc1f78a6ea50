// What the operations that read one triangle of a dense matrix share. solvers.proto has their contracts.
#pragma once

#include "core/backend/backend.h"
#include "core/ops/solvers/lu.h"

namespace linalg {

// Of the operand as the caller gave it.
inline Triangle StoredTriangle(const Attributes& attributes) { return attributes.At<Triangle>("triangle"); }

// A call's first operand, a Hermitian matrix or its Cholesky factor, turned so that the lower triangle counts.
inline MatrixBatch LowerOperand(const KernelCall& call) {
  return StoredTriangle(*call.attributes) == Triangle::kLower ? call.operands[0] : Adjoint(call.operands[0]);
}

// Sets `binding.triangle_check` if the caller has left the triangle to a default. `read` is of the bound operand.
void CheckDefaultTriangle(const Attributes& attributes, Triangle read, bool hermitian, Binding& binding);

// Of triangular_solve's first operand as its kernels get it, which is already transposed.
inline Triangle SolvedTriangle(const Attributes& attributes) {
  const bool transposed = attributes.At<Transpose>("trans") != Transpose::kNone;
  return (StoredTriangle(attributes) == Triangle::kLower) != transposed ? Triangle::kLower : Triangle::kUpper;
}

inline bool HasUnitDiagonal(const Attributes& attributes) { return attributes.At<bool>("unit_diagonal"); }

// The count of LAPACK Working Note 41.
inline double CholeskyFlops(DType dtype, double n) {
  return RealFlops(dtype, n * n * n / 6 + n * n / 2 + n / 3, n * n * n / 6 - n / 6);
}

}  // namespace linalg
