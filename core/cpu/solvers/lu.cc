// lu_factor, lu_solve and solve.
#include "core/cpu/solvers/square_methods.h"

namespace linalg::cpu {
namespace {

template <class T>
class Factorizer {
 public:
  Factorizer(const KernelCall& call, Workspace& memory)
      : call_(call), scratch_(memory.Take<std::byte>(DenseLu<T>::ScratchBytes(Matrix<T>::Item(call.results[0], 0)))) {}

  double cost() const { return LuCost<T>(call_.operands[0]); }
  InterleavedPath interleaved() const { return Interleave<T>(call_, InterleavedLu<T>::Factor); }

  void Run(Team& team, int64_t item) const {
    *call_.results[2].item<int32_t>(item) =
        DenseLu<T>::Factor(team, Matrix<const T>::Item(call_.operands[0], item),
                           Matrix<T>::Item(call_.results[0], item), call_.results[1].item<int32_t>(item), scratch_);
  }

 private:
  const KernelCall& call_;
  std::byte* scratch_;
};

// Factors that a caller has given need only a look.
template <class T>
class GivenLuMethod {
 public:
  static constexpr auto kInterleaved = InterleavedLu<T>::Substitute;

  GivenLuMethod(const KernelCall& call, Workspace& memory)
      : call_(call), transpose_(LuSolveTranspose(*call.attributes)), conditioning_(call.operands[0].rows, memory) {}

  double FactorCost() const { return 0; }
  double SolveCost(const MatrixBatch& b) const { return SubstitutionCost<T>(call_.operands[0], b); }
  int64_t RoomSize(const MatrixBatch& /*b*/) const { return 0; }

  int32_t Factor(Team& team, Matrix<const T> lu) {
    lu_ = lu;
    const int32_t info = DenseLu<T>::Inspect(team, lu);
    return info != 0 ? info : conditioning_.OfLu(team, lu);
  }

  void Solve(Team& team, const Sides<T>& sides) const {
    const auto pivots = Matrix<const int32_t>::Item(call_.operands[1], sides.item);
    DenseLu<T>::Substitute(team, lu_, pivots, transpose_, sides.b, sides.x);
  }

 private:
  const KernelCall& call_;
  Transpose transpose_;
  Conditioning<T> conditioning_;
  Matrix<const T> lu_;
};

const Registration kLuFactor("lu_factor", []<class T>() { return ItemByItem<Factorizer<T>>::kKernel; });
const Registration kLuSolve("lu_solve", []<class T>() { return FactorThenSolve<T, GivenLuMethod<T>>::kKernel; });
const Registration kSolve("solve", []<class T>() { return FactorThenSolve<T, LuMethod<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
