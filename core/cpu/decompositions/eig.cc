// eig and eigvals. One thread takes an item.
#include "core/algorithms/eig/solver.h"
#include "core/cpu/item_by_item.h"

namespace linalg::cpu {
namespace {

namespace eig = algorithms::eig;

struct OneThread {
  static constexpr int kRowsAtOnce = kEigRowsAtOnce;

  static constexpr int rank() { return 0; }
  static constexpr int size() { return 1; }
  static void Sync() {}
  static auto Sum(auto x) { return x; }
  static auto Largest(auto x) { return x; }
};

template <class Element>
class Eigensolver {
 public:
  Eigensolver(const KernelCall& call, Workspace& memory)
      : problems_(eig::Problems::Of(call.operands[0], call.results)),
        n_(problems_.a.rows),
        memory_(memory.Take<std::byte>(Work::Bytes(n_, Pitch(), problems_.v.present))) {}

  double cost() const { return 6 * StepCost() * n_; }

  void Run(Team& team, int64_t item) const {
    const Work work = Work::Place(memory_, static_cast<int>(n_), Pitch(), problems_.v.present);
    const OneThread thread;
    eig::Progress<algorithms::RealOf<T>> progress;
    const bool is_long = cost() > kTaskCost;
    eig::Solver(thread, work, problems_, item, progress).Run([&] { return !is_long || team.Proceed(StepCost()); });
  }

 private:
  using T = algorithms::NumberOf<Element>;
  using Work = eig::Work<T, int64_t>;

  double StepCost() const { return (kElementCost * n_ + 4 * kItemCost) * n_; }

  // An odd number of cache lines, so that a row does not fall into few of the cache's sets.
  int64_t Pitch() const {
    constexpr int64_t kPerLine = kCacheLineBytes / sizeof(T);
    return (CeilDiv(n_, kPerLine) | 1) * kPerLine;
  }

  eig::Problems problems_;
  int64_t n_;
  std::byte* memory_;
};

const Registration kEig("eig", []<class T>() { return ItemByItem<Eigensolver<T>>::kKernel; });
const Registration kEigvals("eigvals", []<class T>() { return ItemByItem<Eigensolver<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
