#include "core/ops/registry.h"

#include <array>

namespace linalg {

std::span<const Operation* const> AllOperations() {
  static const std::array kOperations = {&GemmOperation(),
                                         &GemvOperation(),
                                         &DgmmOperation(),
                                         &AddOperation(),
                                         &LuFactorOperation(),
                                         &LuSolveOperation(),
                                         &SolveOperation(),
                                         &SwapRowsOperation(),
                                         &AstypeOperation(),
                                         &CholeskyOperation(),
                                         &CholeskySolveOperation(),
                                         &PositiveSolveOperation(),
                                         &TriangularSolveOperation(),
                                         &InverseOperation(),
                                         &SlogdetOperation(),
                                         &DetOperation(),
                                         &LeastSquaresOperation(),
                                         &SolveWithReportOperation(),
                                         &PositiveSolveWithReportOperation(),
                                         &SparseGemmOperation(),
                                         &SparseGemvOperation(),
                                         &SparseTriangularSolveOperation(),
                                         &Ilu0Operation(),
                                         &Ic0Operation(),
                                         &IterativeSolveOperation(),
                                         &SparseToDenseOperation(),
                                         &SparseRepackOperation()};
  return kOperations;
}

const Operation* FindOperation(std::string_view name) {
  for (const Operation* operation : AllOperations()) {
    if (operation->name == name) return operation;
  }
  return nullptr;
}

}  // namespace linalg
