// cholesky and positive_solve.
#include "core/cpu/interleaved/triangles.h"
#include "core/cpu/solvers/dense_cholesky.h"
#include "core/cpu/solvers/factor_then_solve.h"
#include "core/cpu/solvers/lu_factors.h"

namespace linalg::cpu {
namespace {

template <class T>
class Factorizer {
 public:
  Factorizer(const KernelCall& call, Workspace& /*memory*/)
      : call_(call), triangle_(StoredTriangle(*call.attributes)) {}

  double cost() const { return CholeskyCost<T>(call_.operands[0]); }
  void Offer(Schedule<T>& schedule) const { schedule.Offer(InterleavedTriangles<T>::Cholesky, /*right_hand_sides=*/0); }

  void Run(Team& team, int64_t item) const {
    const auto a = Matrix<const T>::Item(call_.operands[0], item);
    const auto c = Matrix<T>::Item(call_.results[0], item);
    // The transpose of U is the lower factor of the transpose of A.
    const int32_t info = triangle_ == Triangle::kLower ? DenseCholesky<T>::Factor(team, a, c)
                                                       : DenseCholesky<T>::Factor(team, a.Transposed(), c.Transposed());
    *call_.results[1].item<int32_t>(item) = info;
    if (info != 0) Blas<T>::Fill(team, c, NotANumber<T>());
  }

 private:
  const KernelCall& call_;
  Triangle triangle_;
};

template <class T>
class PositiveMethod {
 public:
  static constexpr auto kInterleaved = InterleavedTriangles<T>::PositiveSolve;

  PositiveMethod(const KernelCall& call, Workspace& memory)
      : a_(call.operands[0]),
        triangle_(StoredTriangle(*call.attributes)),
        l_(Matrix<T>::ColumnMajor(memory.Take<T>(a_.rows * a_.rows), a_.rows, a_.rows)),
        conditioning_(a_.rows, memory) {}

  double FactorCost() const { return CholeskyCost<T>(a_); }
  double SolveCost(const MatrixBatch& b) const { return SubstitutionCost<T>(a_, b); }
  int64_t RoomSize(const MatrixBatch& /*b*/) const { return 0; }

  int32_t Factor(Team& team, Matrix<const T> a) const {
    a = AsLower(triangle_, a);
    const int32_t info = DenseCholesky<T>::Factor(team, a, l_);
    return info != 0 ? info : conditioning_.OfCholesky(team, l_.Const(), a);
  }

  void Solve(Team& team, Matrix<const T> b, Matrix<T> x, T* /*room*/) const {
    DenseCholesky<T>::Substitute(team, l_.Const(), b, x);
  }

 private:
  const MatrixBatch& a_;
  Triangle triangle_;
  Matrix<T> l_;
  Conditioning<T> conditioning_;
};

const Registration kCholeskyKernels("cholesky", InterleavedFirstKernel<Factorizer>);
const Registration kPositiveSolveKernels("positive_solve", FactorThenSolveKernel<PositiveMethod>);

}  // namespace
}  // namespace linalg::cpu
