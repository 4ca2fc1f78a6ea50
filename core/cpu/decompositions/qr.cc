// householder_qr.
#include "core/algorithms/qr.h"

#include "core/algorithms/team.h"
#include "core/cpu/decompositions/lanes.h"
#include "core/ops/info.h"

namespace linalg::cpu {
namespace {

template <class T>
class QrInLanes {
  using V = LanesOf<T>;
  using R = Lanes<Real<T>>;

 public:
  QrInLanes(const KernelCall& call, Workspace& memory)
      : call_(call),
        m_(static_cast<int>(call.operands[0].rows)),
        n_(static_cast<int>(call.operands[0].cols)),
        formed_(static_cast<int>(call.results[0].cols)),
        a_(memory, m_, std::max(n_, formed_)),
        r_(memory, static_cast<int>(call.results[1].rows), n_),
        factors_{m_, n_, a_, memory.Take<algorithms::Reflector<V>>(n_), memory.Take<R>(n_), memory.Take<R>(n_)} {}

  double cost() const { return kElementCost * m_ * (n_ + formed_) * (kTermFlops<T> * std::min(m_, n_) + 16); }

  void Run(Interval group) const {
    const MatrixBatch& r = call_.results[1];
    const MatrixBatch& taus = call_.results[2];
    a_.Load(call_.operands[0], group);
    const R spoiler = factors_.Factor(algorithms::Alone());
    const V spoiled = algorithms::Make<V>(spoiler, spoiler);
    for (int i = 0; i < r.rows; ++i) {
      for (int j = 0; j < n_; ++j) r_(i, j) = factors_.Entry(i, j, /*raw=*/taus.rows > 0, spoiler);
    }
    r_.Store(r, group);
    for (int k = 0; k < taus.rows; ++k) r_(k, 0) = factors_.reflectors[k].tau + spoiled;
    r_.Store(taus, group);
    for (int64_t lane = 0; lane < group.size(); ++lane) {
      *call_.results[3].item<int32_t>(group.begin + lane) = spoiler[lane] == 0 ? 0 : kInfoNotFinite;
    }
    if (formed_ == 0) return;
    factors_.FormColumnsOfQ(algorithms::Alone(), formed_);
    for (int i = 0; i < m_; ++i) {
      for (int j = 0; j < formed_; ++j) a_(i, j) = a_(i, j) + spoiled;
    }
    a_.Store(call_.results[0], group);
  }

 private:
  const KernelCall& call_;
  int m_, n_, formed_;
  LaneMatrix<T> a_, r_;
  algorithms::QrFactors<V> factors_;
};

const Registration kQr("householder_qr", []<class T>() { return GroupByGroup<T, QrInLanes<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
