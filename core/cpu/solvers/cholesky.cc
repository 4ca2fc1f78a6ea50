// cholesky and positive_solve.
#include "core/cpu/solvers/square_methods.h"

namespace linalg::cpu {
namespace {

template <class T>
class Factorizer {
 public:
  Factorizer(const KernelCall& call, Workspace& /*memory*/)
      : call_(call), triangle_(StoredTriangle(*call.attributes)) {}

  double cost() const { return CholeskyCost<T>(call_.operands[0]); }
  InterleavedPath interleaved() const { return Interleave<T>(call_, InterleavedTriangles<T>::Cholesky); }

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

const Registration kCholesky("cholesky", []<class T>() { return ItemByItem<Factorizer<T>>::kKernel; });
const Registration kPositiveSolve("positive_solve",
                                  []<class T>() { return FactorThenSolve<T, CholeskyMethod<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
