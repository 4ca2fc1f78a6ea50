// The operations. Each is defined, with the contract of its kernels, in the file of its name or its family.
#pragma once

#include <span>
#include <string_view>

#include "core/ops/operation.h"

namespace linalg {

const Operation& AddOperation();
const Operation& AstypeOperation();
const Operation& CholeskyOperation();
const Operation& CholeskySolveOperation();
const Operation& DetOperation();
const Operation& DgmmOperation();
const Operation& GemmOperation();
const Operation& GemvOperation();
const Operation& Ic0Operation();
const Operation& Ilu0Operation();
const Operation& InverseOperation();
const Operation& IterativeSolveOperation();
const Operation& LeastSquaresOperation();
const Operation& LuFactorOperation();
const Operation& LuSolveOperation();
const Operation& PositiveSolveOperation();
const Operation& PositiveSolveWithReportOperation();
const Operation& SlogdetOperation();
const Operation& SolveOperation();
const Operation& SolveWithReportOperation();
const Operation& SparseGemmOperation();
const Operation& SparseGemvOperation();
const Operation& SparseRepackOperation();
const Operation& SparseToDenseOperation();
const Operation& SparseTriangularSolveOperation();
const Operation& SwapRowsOperation();
const Operation& TriangularSolveOperation();

// The engine uses these to change a layout and to check a default triangle; callers cannot name them.
const Operation& CopyOperation();
const Operation& InspectTrianglesOperation();

// Those that callers can name.
std::span<const Operation* const> AllOperations();

// Null if there is none.
const Operation* FindOperation(std::string_view name);

}  // namespace linalg
