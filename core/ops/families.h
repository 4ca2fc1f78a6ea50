// The families of the operation table. Each is defined in one file, with the contracts of its kernels. Only those files
// and registry.cc include this header.
#pragma once

#include <array>
#include <span>

#include "core/ops/attribute_specs.h"
#include "core/ops/operation.h"

namespace linalg {

std::span<const Operation> ProductOperations();
std::span<const Operation> ElementwiseOperations();
std::span<const Operation> LuOperations();
std::span<const Operation> SwapRowsOperations();
std::span<const Operation> TriangleOperations();
std::span<const Operation> LeastSquaresOperations();
std::span<const Operation> ReportOperations();
std::span<const Operation> BandOperations();
std::span<const Operation> DecompositionOperations();
std::span<const Operation> MatrixFunctionOperations();
std::span<const Operation> StageOperations();
std::span<const Operation> SparseProductOperations();
std::span<const Operation> SparseTriangularOperations();
std::span<const Operation> IterativeOperations();
std::span<const Operation> SparseCopyOperations();
std::span<const Operation> FunctionOperations();
std::span<const Operation> ReductionOperations();
std::span<const Operation> IndexingOperations();

inline constexpr std::array kFamilies = {ProductOperations,          ElementwiseOperations, LuOperations,
                                         SwapRowsOperations,         TriangleOperations,    LeastSquaresOperations,
                                         ReportOperations,           BandOperations,        DecompositionOperations,
                                         MatrixFunctionOperations,   StageOperations,       SparseProductOperations,
                                         SparseTriangularOperations, IterativeOperations,   SparseCopyOperations,
                                         FunctionOperations,         ReductionOperations,   IndexingOperations};

}  // namespace linalg
