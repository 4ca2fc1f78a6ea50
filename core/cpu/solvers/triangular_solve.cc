// triangular_solve and cholesky_solve.
#include "core/cpu/interleaved/triangles.h"
#include "core/cpu/solvers/dense_cholesky.h"
#include "core/cpu/solvers/factor_then_solve.h"
#include "core/cpu/solvers/lu_factors.h"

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

  void Solve(Team& team, Matrix<const T> b, Matrix<T> x, T* /*room*/) const {
    if (kCholesky) return DenseCholesky<T>::Substitute(team, AsLower(triangle_, t_), b, x);
    Blas<T>::Copy(team, b, x);
    Blas<T>::SolveTriangle(team, triangle_, diagonal_, t_, x);
  }

 private:
  const MatrixBatch& a_;
  Triangle triangle_;
  Diagonal diagonal_;
  Conditioning<T> conditioning_;
  Matrix<const T> t_;
};

template <class T>
using OneTriangle = TriangleMethod<T, /*kCholesky=*/false>;
template <class T>
using CholeskyFactor = TriangleMethod<T, /*kCholesky=*/true>;

const Registration kCholeskySolveKernels("cholesky_solve", FactorThenSolveKernel<CholeskyFactor>);
const Registration kTriangularSolveKernels("triangular_solve", FactorThenSolveKernel<OneTriangle>);

}  // namespace
}  // namespace linalg::cpu
