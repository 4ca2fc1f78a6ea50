// The operation table. families.h lists the files that hold its rows.
#pragma once

#include <span>
#include <string_view>

#include "core/ops/operation.h"

namespace linalg {

// Those that callers can name.
std::span<const Operation* const> AllOperations();

// Of those; null if there is none.
const Operation* FindOperation(std::string_view name);

// For a name that is written in the source, which may be that of an internal operation. Aborts if there is none.
const Operation& OperationNamed(std::string_view name);

// Shorthands. A new operation needs none.
inline const Operation& AddOperation() { return OperationNamed("add"); }
inline const Operation& AstypeOperation() { return OperationNamed("astype"); }
inline const Operation& CholeskyOperation() { return OperationNamed("cholesky"); }
inline const Operation& CholeskySolveOperation() { return OperationNamed("cholesky_solve"); }
inline const Operation& CopyOperation() { return OperationNamed("copy"); }
inline const Operation& DetOperation() { return OperationNamed("det"); }
inline const Operation& DgmmOperation() { return OperationNamed("dgmm"); }
inline const Operation& GemmOperation() { return OperationNamed("gemm"); }
inline const Operation& GemvOperation() { return OperationNamed("gemv"); }
inline const Operation& Ic0Operation() { return OperationNamed("ic0"); }
inline const Operation& Ilu0Operation() { return OperationNamed("ilu0"); }
inline const Operation& InspectTrianglesOperation() { return OperationNamed("inspect_triangles"); }
inline const Operation& InverseOperation() { return OperationNamed("inverse"); }
inline const Operation& IterativeSolveOperation() { return OperationNamed("iterative_solve"); }
inline const Operation& LeastSquaresOperation() { return OperationNamed("least_squares"); }
inline const Operation& LuFactorOperation() { return OperationNamed("lu_factor"); }
inline const Operation& LuSolveOperation() { return OperationNamed("lu_solve"); }
inline const Operation& PositiveSolveOperation() { return OperationNamed("positive_solve"); }
inline const Operation& PositiveSolveWithReportOperation() { return OperationNamed("positive_solve_with_report"); }
inline const Operation& SlogdetOperation() { return OperationNamed("slogdet"); }
inline const Operation& SolveOperation() { return OperationNamed("solve"); }
inline const Operation& SolveWithReportOperation() { return OperationNamed("solve_with_report"); }
inline const Operation& SparseGemmOperation() { return OperationNamed("sparse_gemm"); }
inline const Operation& SparseGemvOperation() { return OperationNamed("sparse_gemv"); }
inline const Operation& SparseRepackOperation() { return OperationNamed("sparse_repack"); }
inline const Operation& SparseToDenseOperation() { return OperationNamed("sparse_to_dense"); }
inline const Operation& SparseTriangularSolveOperation() { return OperationNamed("sparse_triangular_solve"); }
inline const Operation& SwapRowsOperation() { return OperationNamed("swap_rows"); }
inline const Operation& TriangularSolveOperation() { return OperationNamed("triangular_solve"); }

}  // namespace linalg
