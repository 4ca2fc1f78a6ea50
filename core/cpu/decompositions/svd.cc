// square_svd.
#include "core/cpu/decompositions/placing.h"

namespace linalg::cpu {
namespace {

template <class T>
class SvdInLanes {
  using V = LanesOf<T>;
  using R = Lanes<Real<T>>;

 public:
  SvdInLanes(const KernelCall& call, Workspace& memory)
      : call_(call),
        n_(static_cast<int>(call.operands[0].rows)),
        a_(memory, n_, n_),
        v_(memory, vectors() ? n_ : 0, n_),
        work_{n_, memory.Take<R>(n_), memory.Take<R>(n_), memory.Take<algorithms::Reflector<V>>(n_),
              memory.Take<algorithms::Reflector<V>>(n_)} {}

  double cost() const { return kElementCost * n_ * n_ * (kTermFlops<T> * n_ * (vectors() ? 6 : 2) + 160); }

  void Run(Interval group) const {
    a_.Load(call_.operands[0], group);
    const auto outcome = algorithms::SvdAlone(algorithms::Alone(), work_, a_, v_, vectors());
    StoreSpectrum<T, true>(work_.d, outcome, group, call_.results[1], call_.results[3],
                           {{a_, call_.results[0]}, {v_, call_.results[2].Transposed()}});
  }

 private:
  bool vectors() const { return call_.results[0].cols > 0; }

  const KernelCall& call_;
  int n_;
  LaneMatrix<T> a_, v_;
  algorithms::Bidiagonalization<V> work_;
};

const Registration kSvd("square_svd", []<class T>() { return GroupByGroup<T, SvdInLanes<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
