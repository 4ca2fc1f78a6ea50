// solve_banded.
#include <algorithm>

#include "core/algorithms/band/conditioning.h"
#include "core/cpu/band/narrow_band.h"
#include "core/cpu/band/sweeper.h"
#include "core/cpu/item_by_item.h"

namespace linalg::cpu {
namespace {

using algorithms::BandSystems;

// Solves for all that belongs to one matrix at a time.
template <class T>
class BandSolver {
 public:
  using Number = algorithms::NumberOf<T>;
  using Lu = algorithms::BandLu<Number>;

  // So many threads may share the right-hand sides.
  BandSolver(const BandSystems& systems, Workspace& memory, int threads)
      : systems_(systems),
        is_shared_(threads > 1),
        tiles_(algorithms::BandTiles::Of(systems, kBandTileBytes / sizeof(T))),
        room_size_(RoundUp(systems.n * tiles_.width, kCacheLineBytes / sizeof(T))) {
    const int panel = BandPanelWidth(systems.lower, systems.fill);
    auto* const factors = memory.Take<Number>(systems.n * Lu::Height(systems, panel));
    lu_ = Lu::In(factors, memory.Take<int32_t>(systems.n), systems, panel);
    panel_ = memory.Take<T>(int64_t{panel} * (panel + systems.lower));
    vectors_ = memory.Take<Number>(2 * systems.n);
    rows_ = memory.Take<double>(systems.n);
    rooms_ = memory.Take<Number>(std::min<int64_t>(threads, tiles_.per_matrix) * room_size_);
  }

  static double ColumnCost(const BandSystems& systems) {
    return kElementCost * systems.n * (systems.lower + systems.fill + 1);
  }
  static double Cost(const BandSystems& systems) {
    const int64_t columns = systems.count / systems.matrices * systems.b.cols;
    return kTermFlops<T> * systems.n * systems.lower * systems.fill + ColumnCost(systems) * (2 + columns);
  }

  void Run(Team& team, int64_t matrix) const {
    BandSweeper<T> sweeper(team, panel_);
    const int32_t info =
        algorithms::FactoredBand<Number, BandSweeper<T>>(sweeper, {systems_.ab, matrix}, lu_, vectors_, rows_).Factor();
    for (int64_t item = matrix; item < systems_.count; item += systems_.matrices) {
      *systems_.info.item<int32_t>(item) = info;
    }
    const int64_t grain = is_shared_ ? 1 : std::max<int64_t>(tiles_.per_matrix, 1);
    team.Split(tiles_.per_matrix, grain, ColumnCost(systems_) * tiles_.width + kItemCost,
               [&](Interval tiles, Team& member) {
                 Number* const room = rooms_ + (is_shared_ ? member.thread_index() * room_size_ : 0);
                 BandSweeper<T> alone(member);
                 for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
                   algorithms::SolveBandTile(alone, lu_, info, tiles_, matrix, tile, room);
                 }
               });
  }

 private:
  const BandSystems& systems_;
  bool is_shared_;
  algorithms::BandTiles tiles_;
  int64_t room_size_;
  Lu lu_;
  T* panel_;
  Number* vectors_;
  double* rows_;
  Number* rooms_;
};

// Each worker has a BandSolver, and on the narrow path the memory of that too.
template <class T>
class BandCall {
 public:
  static void Run(Team& team, const KernelCall& call) {
    const BandCall plan(call, team.size());
    const auto work = [&](Interval matrices, Team& member) {
      Workspace memory(call.scratch + member.thread_index() * plan.worker_bytes_);
      const BandSolver<T> solver(plan.systems_, memory, plan.threads_per_worker_);
      const auto solve = [&](int64_t matrix) { solver.Run(member, matrix); };
      if (plan.lanes_ > 0)
        return NarrowBands<T>::Solve(member, plan.systems_, matrices, memory.Take<std::byte>(0), solve);
      for (int64_t matrix = matrices.begin; matrix < matrices.end && member.Proceed(0); ++matrix) solve(matrix);
    };
    const int64_t grain = plan.workers_ == 1 ? plan.systems_.matrices : std::max<int64_t>(plan.lanes_, 1);
    team.Split(plan.systems_.matrices, grain, plan.cost_ / (plan.lanes_ > 1 ? kInterleavingGain : 1) + kItemCost, work);
  }

  static int64_t ScratchBytes(int threads, const KernelCall& call) {
    const BandCall plan(call, threads);
    return plan.workers_ * plan.worker_bytes_;
  }

 private:
  BandCall(const KernelCall& call, int threads)
      : systems_(BandSystems::Of(call)),
        cost_(BandSolver<T>::Cost(systems_)),
        lanes_(NarrowBands<T>::GroupSize(systems_)) {
    workers_ = std::min<int64_t>(threads, CeilDiv(systems_.matrices, std::max<int64_t>(lanes_, 1)));
    threads_per_worker_ = workers_ == 1 ? threads : 1;
    Workspace measured(nullptr);
    const BandSolver<T> model(systems_, measured, threads_per_worker_);
    measured.Take<std::byte>(lanes_ > 0 ? NarrowBands<T>::ScratchBytes(systems_) : 0);
    worker_bytes_ = measured.used_bytes();
  }

  BandSystems systems_;
  double cost_;
  int64_t lanes_;
  int64_t workers_;
  int threads_per_worker_;
  int64_t worker_bytes_;
};

const Registration kKernels("solve_banded", []<class T>() {
  return TeamKernel{BandCall<T>::Run, BandCall<T>::ScratchBytes};
});

}  // namespace
}  // namespace linalg::cpu
