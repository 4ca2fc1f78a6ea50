// What the sparse operations share. Each has a sparse matrix as its first two operands: the values, whose items are
// vectors, and the tables of their pattern, which have no batch. Kernels never change either.
#pragma once

#include <cstdint>
#include <optional>

#include "core/backend/backend.h"
#include "core/ops/operation.h"
#include "core/sparse/pattern.h"

namespace linalg {

// The call's first pattern, or a later one. While only scratch is being asked for, the tables are null.
inline Pattern PatternOf(const KernelCall& call, size_t which = 0) {
  return {call.patterns[which], static_cast<const int32_t*>(call.operands[1 + which].data)};
}

// Of sparse_gemm or sparse_gemv.
inline Transpose SparseTranspose(const Attributes& attributes) {
  return attributes.At<Transpose>(attributes.IsDeclared("trans_a") ? "trans_a" : "trans");
}

// Of sparse_triangular_solve, ilu0 or ic0.
inline double PivotTolerance(const Attributes& attributes) { return attributes.At<double>("tolerance"); }

struct TriangularSettings {
  static TriangularSettings From(const Attributes& attributes) {
    return {attributes.At<Triangle>("triangle"), attributes.At<bool>("unit_diagonal"),
            attributes.At<Transpose>("trans"), PivotTolerance(attributes)};
  }

  Triangle triangle;
  bool unit_diagonal;
  Transpose trans;
  double tolerance;
};

struct IterativeSettings {
  static IterativeSettings From(const Attributes& attributes, int64_t order);

  IterativeMethod method;
  Preconditioner preconditioner;
  std::optional<double> rtol;  // Without it, the goal is a small componentwise backward error.
  int32_t max_iterations;
};

// Of factoring one item.
double Ilu0Flops(DType dtype, const PatternInfo& pattern);
double Ic0Flops(DType dtype, const PatternInfo& pattern);

}  // namespace linalg
