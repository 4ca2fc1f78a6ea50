#include "core/cpu/band/narrow_band.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/algorithms/band/narrow.h"
#include "core/algorithms/view.h"
#include "core/cpu/decompositions/lanes.h"
#include "core/cpu/interleaved/transfer.h"

namespace linalg::cpu {
namespace {

using algorithms::BandSystems;

MatrixBatch Part(MatrixBatch batch, Interval rows, Interval cols) {
  batch = Shifted(batch, rows.begin * batch.row_stride + cols.begin * batch.col_stride);
  batch.rows = rows.size();
  batch.cols = cols.size();
  return batch;
}

// Solves for one column of b of a group of items: as many as there are lanes, or else one.
template <class T, bool kInLanes, int kWidth>
class NarrowGroup {
 public:
  using Number = std::conditional_t<kInLanes, LanesOf<T>, algorithms::NumberOf<T>>;
  using R = algorithms::RealOf<Number>;
  using Column = algorithms::NarrowColumn<Number, kWidth>;
  using Doubts = std::array<Real<T>, kInLanes ? sizeof(LanesOf<Real<T>>) / sizeof(Real<T>) : 1>;

  NarrowGroup(const BandSystems& systems, Interval items, std::byte* scratch)
      : systems_(systems), items_(items), columns_(reinterpret_cast<Column*>(scratch)) {}

  // Which items are flagged; none if the call has stopped.
  Doubts Solve(Team& team, int64_t side) const {
    using Elimination = algorithms::NarrowElimination<Number, kWidth>;
    const int64_t n = systems_.n;
    const R clear_fraction = Elimination::ClearFraction(n);
    Elimination elimination{};
    R doubt = 0;
    for (int64_t first = 0; first < n; first += kNarrowBandSlice) {
      const Interval slice{first, std::min(first + kNarrowBandSlice, n)};
      if (!team.Proceed(kColumnCost * slice.size())) return {};
      LoadSlice(slice, side);
      for (int64_t j = slice.begin; j < slice.end; ++j) elimination.Take(columns_[j], clear_fraction, doubt);
    }
    auto substitution = elimination.Finish();
    for (int64_t end = n; end > 0; end -= kNarrowBandSlice) {
      const Interval slice{std::max<int64_t>(end - kNarrowBandSlice, 0), end};
      if (!team.Proceed(kColumnCost * slice.size())) return {};
      for (int64_t j = slice.end - 1; j >= slice.begin; --j) substitution.Take(columns_[j]);
      Store(&columns_[slice.begin].side, Part(systems_.x, slice, {side, side + 1}));
    }
    Doubts doubts;
    std::memcpy(doubts.data(), &doubt, sizeof(doubt));
    return doubts;
  }

 private:
  static constexpr int64_t kPitch = sizeof(Column) / sizeof(Number);
  static constexpr double kColumnCost = kElementCost * kPitch;

  void LoadSlice(Interval slice, int64_t side) const {
    const MatrixBatch diagonals = Part(systems_.ab.Transposed(), slice, {0, systems_.ab.rows});
    Load(diagonals, &columns_[slice.begin].band[kWidth - systems_.upper]);
    Load(Part(systems_.b, slice, {side, side + 1}), &columns_[slice.begin].side);
    for (int below = -kWidth; below <= kWidth; ++below) {
      const bool in_band = below >= -systems_.upper && below <= systems_.lower;
      const int64_t first = std::clamp<int64_t>(in_band ? -below : slice.end, slice.begin, slice.end);
      const int64_t end = std::max(systems_.n - below, first);
      for (int64_t j = slice.begin; j < first; ++j) columns_[j].band[kWidth + below] = algorithms::Make<Number>(0);
      for (int64_t j = end; j < slice.end; ++j) columns_[j].band[kWidth + below] = algorithms::Make<Number>(0);
    }
  }

  // Each row goes to a Column, or comes from one.
  void Load(const MatrixBatch& from, Number* to) const {
    if constexpr (kInLanes) {
      Interleaving<T>::Load(from, items_, InterleavedMatrix<T>::In(reinterpret_cast<std::byte*>(to), kPitch));
    } else {
      const algorithms::Item<Number> item(from, items_.begin);
      for (int64_t j = 0; j < from.cols; ++j) {
        for (int64_t i = 0; i < from.rows; ++i) to[i * kPitch + j] = item.Get(i, j);
      }
    }
  }

  void Store(Number* from, const MatrixBatch& to) const {
    if constexpr (kInLanes) {
      Interleaving<T>::Store(InterleavedMatrix<T>::In(reinterpret_cast<std::byte*>(from), kPitch), to, items_);
    } else {
      const algorithms::Item<Number> item(to, items_.begin);
      for (int64_t i = 0; i < to.rows; ++i) item.Set(i, 0, from[i * kPitch]);
    }
  }

  const BandSystems& systems_;
  Interval items_;
  Column* columns_;
};

template <class Group>
void SolveGroups(Team& team, const BandSystems& systems, Interval items, std::byte* scratch, Redo redo) {
  typename Group::Doubts doubts{};
  for (int64_t first = items.begin; first < items.end; first += std::ssize(doubts)) {
    const Interval group{first, std::min<int64_t>(first + std::ssize(doubts), items.end)};
    for (int64_t side = 0; side < systems.b.cols; ++side) doubts = Group(systems, group, scratch).Solve(team, side);
    for (int64_t item = group.begin; item < group.end; ++item) {
      *systems.info.item<int32_t>(item) = 0;
      if (doubts[item - first] != 0) redo(item);
    }
  }
}

int Diagonals(const BandSystems& systems) { return std::max(systems.lower, systems.upper); }

}  // namespace

template <class T>
int64_t NarrowBands<T>::GroupSize(const BandSystems& systems) {
  if (systems.n == 0 || systems.b.cols == 0 || systems.matrices < systems.count) return 0;
  if (Diagonals(systems) > algorithms::kWidestNarrowBand) return 0;
  if (2 * systems.count >= kLanes<T> && systems.count > 1)
    return systems.b.cols <= kMostRepeatedBandSides ? kLanes<T> : 0;
  return Diagonals(systems) <= kWidestLoneNarrowBand && systems.b.cols == 1 ? 1 : 0;
}

template <class T>
int64_t NarrowBands<T>::ScratchBytes(const BandSystems& systems) {
  return algorithms::WithNarrowWidth(Diagonals(systems), [&]<int kWidth>() -> int64_t {
    return systems.n * GroupSize(systems) * sizeof(typename NarrowGroup<T, false, kWidth>::Column);
  });
}

template <class T>
void NarrowBands<T>::Solve(Team& team, const BandSystems& systems, Interval items, std::byte* scratch, Redo redo) {
  algorithms::WithNarrowWidth(Diagonals(systems), [&]<int kWidth>() {
    if (GroupSize(systems) > 1) return SolveGroups<NarrowGroup<T, true, kWidth>>(team, systems, items, scratch, redo);
    if constexpr (kWidth <= kWidestLoneNarrowBand)
      SolveGroups<NarrowGroup<T, false, kWidth>>(team, systems, items, scratch, redo);
  });
}

LINALG_INSTANTIATE(struct NarrowBands);

}  // namespace linalg::cpu
