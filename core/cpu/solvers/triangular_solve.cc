// triangular_solve and cholesky_solve.
#include "core/cpu/solvers/square_methods.h"

namespace linalg::cpu {
namespace {

// Returns `info`.
template <class T>
int32_t InspectTriangle(Team& team, Triangle triangle, Diagonal diagonal, Matrix<const T> t) {
  if (!Blas<T>::IsFiniteOffDiagonal(team, triangle, t)) return kInfoNotFinite;
  if (diagonal == Diagonal::kUnit) return 0;
  int32_t info = 0;
  for (int64_t k = t.rows - 1; k >= 0; --k) {
    if (!IsFinite(t(k, k))) return kInfoNotFinite;
    if (t(k, k) == T(0)) info = static_cast<int32_t>(k + 1);
  }
  return info;
}

// A triangle needs no factoring, only a look at it.
template <class T, bool kCholesky>
class TriangleMethod {
 public:
  static constexpr auto kInterleaved =
      kCholesky ? InterleavedTriangles<T>::CholeskySolve : InterleavedTriangles<T>::TriangularSolve;

  TriangleMethod(const KernelCall& call, Workspace& memory)
      : a_(call.operands[0]),
        triangle_(kCholesky ? StoredTriangle(*call.attributes) : SolvedTriangle(*call.attributes)),
        diagonal_(!kCholesky && HasUnitDiagonal(*call.attributes) ? Diagonal::kUnit : Diagonal::kStored),
        conditioning_(kCholesky ? a_.rows : 0, memory) {}

  double FactorCost() const { return PassCost(a_) / 2; }
  double SolveCost(const MatrixBatch& b) const { return SubstitutionCost<T>(a_, b) / (kCholesky ? 1 : 2); }
  int64_t RoomSize(const MatrixBatch& /*b*/) const { return 0; }

  int32_t Factor(Team& team, Matrix<const T> a) {
    t_ = a;
    const int32_t info = InspectTriangle(team, triangle_, diagonal_, t_);
    return kCholesky && info == 0 ? conditioning_.OfCholesky(team, AsLower(triangle_, t_)) : info;
  }

  void Solve(Team& team, const Sides<T>& sides) const {
    if (kCholesky) return DenseCholesky<T>::Substitute(team, AsLower(triangle_, t_), sides.b, sides.x);
    Blas<T>::Copy(team, sides.b, sides.x);
    Blas<T>::SolveTriangle(team, triangle_, diagonal_, t_, sides.x);
  }

 private:
  const MatrixBatch& a_;
  Triangle triangle_;
  Diagonal diagonal_;
  Conditioning<T> conditioning_;
  Matrix<const T> t_;
};

const Registration kCholeskySolve("cholesky_solve", []<class T>() {
  return FactorThenSolve<T, TriangleMethod<T, /*kCholesky=*/true>>::kKernel;
});
const Registration kTriangularSolve("triangular_solve", []<class T>() {
  return FactorThenSolve<T, TriangleMethod<T, /*kCholesky=*/false>>::kKernel;
});

}  // namespace
}  // namespace linalg::cpu
