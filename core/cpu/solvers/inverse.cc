// inverse, det and slogdet, which all follow from LU.
#include <limits>

#include "core/cpu/solvers/determinant.h"
#include "core/cpu/solvers/square_methods.h"

namespace linalg::cpu {
namespace {

template <class T>
class Inverter {
 public:
  Inverter(const KernelCall& call, Workspace& memory)
      : call_(call), factors_(call, memory), powers_(memory.Take<int>(call.operands[0].rows)) {}

  double cost() const { return 3 * factors_.FactorCost(); }
  InterleavedPath interleaved() const { return Interleave<T>(call_, InterleavedLu<T>::Invert, factors_.lu().rows); }

  void Run(Team& team, int64_t item) const {
    const auto x = Matrix<T>::Item(call_.results[0], item);
    const int32_t info = factors_.Factor(team, Matrix<const T>::Item(call_.operands[0], item));
    *call_.results[1].item<int32_t>(item) = info;
    if (!IsComputed(info, x.rows)) return Blas<T>::Fill(team, x, NotANumber<T>());
    DenseLu<T>::Invert(team, factors_.lu(), factors_.pivots(), x, powers_);
  }

 private:
  const KernelCall& call_;
  LuMethod<T> factors_;
  int* powers_;
};

template <class T>
class Determinant {
 public:
  Determinant(const KernelCall& call, Workspace& memory) : call_(call), factors_(call, memory) {}

  double cost() const { return factors_.FactorCost(); }
  InterleavedPath interleaved() const { return Interleave<T>(call_, InterleavedLu<T>::Determinant); }

  void Run(Team& team, int64_t item) const {
    const int32_t info = factors_.FactorPlainly(team, Matrix<const T>::Item(call_.operands[0], item));
    if (!team.Proceed(0)) return;
    *call_.results.back().item<int32_t>(item) = info;
    if (info == 0) {
      const Matrix<T> lu = factors_.lu();
      return StoreDeterminant<T>(call_, item,
                                 [&](int64_t k) { return factors_.pivots()(k, 0) == k + 1 ? lu(k, k) : -lu(k, k); });
    }
    *call_.results[0].item<T>(item) = info > 0 ? T(0) : NotANumber<T>();
    if (!IsLogarithmic(call_)) return;
    *call_.results[1].item<Real<T>>(item) =
        info > 0 ? -std::numeric_limits<Real<T>>::infinity() : NotANumber<Real<T>>();
  }

 private:
  const KernelCall& call_;
  LuMethod<T> factors_;
};

const Registration kDet("det", []<class T>() { return ItemByItem<Determinant<T>>::kKernel; });
const Registration kSlogdet("slogdet", []<class T>() { return ItemByItem<Determinant<T>>::kKernel; });
const Registration kInverse("inverse", []<class T>() { return ItemByItem<Inverter<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
