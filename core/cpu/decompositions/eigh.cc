// standard_eigh.
#include "core/cpu/decompositions/placing.h"

namespace linalg::cpu {
namespace {

template <class T>
class EighInLanes {
  using V = LanesOf<T>;
  using R = Lanes<Real<T>>;

 public:
  EighInLanes(const KernelCall& call, Workspace& memory)
      : call_(call),
        n_(static_cast<int>(call.operands[0].rows)),
        a_(memory, n_, n_),
        work_{n_,
              a_,
              memory.Take<R>(n_),
              memory.Take<R>(n_),
              memory.Take<algorithms::Reflector<V>>(n_),
              memory.Take<V>(n_),
              memory.Take<V>(n_),
              memory.Take<V>(n_)} {}

  double cost() const { return kElementCost * n_ * n_ * (kTermFlops<T> * n_ * (vectors() ? 3 : 1) + 80); }

  void Run(Interval group) const {
    a_.Load(call_.operands[0], group);
    for (int i = 0; i < n_; ++i) {
      for (int j = i; j < n_; ++j) a_(i, j) = algorithms::HermitianEntry(a_, i, j);
    }
    const auto outcome = algorithms::EighAlone(algorithms::Alone(), work_, vectors());
    StoreSpectrum<T, false>(work_.d, outcome, group, call_.results[0], call_.results[2], {{a_, call_.results[1]}});
  }

 private:
  bool vectors() const { return call_.results[1].cols > 0; }

  const KernelCall& call_;
  int n_;
  LaneMatrix<T> a_;
  algorithms::Tridiagonalization<V, algorithms::View<V>> work_;
};

const Registration kEigh("standard_eigh", []<class T>() { return GroupByGroup<T, EighInLanes<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
