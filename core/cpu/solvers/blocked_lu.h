// LU of a matrix of any shape, a panel of columns at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/cpu/products/packed_product.h"
#include "core/cpu/solvers/panel_lu.h"

namespace linalg::cpu {

// Threads share the strips of columns that a panel updates. A panel is hard to share, so the thread that updates the
// next one factors it at once, while the others are still at their strips.
template <class T>
class BlockedLu {
 public:
  static int64_t ScratchBytes(const Matrix<T>& lu) { return (CopySize(lu) + 2 * PackedSize(lu)) * sizeof(T); }

  // `lu` is not empty, and has contiguous rows or columns.
  BlockedLu(Matrix<T> lu, int32_t* pivots, std::byte* scratch)
      : lu_(lu), pivots_(pivots), copy_(reinterpret_cast<T*>(scratch)), width_(PanelWidth(lu)) {}

  void Factor(Team& team, Matrix<const T> a) const {
    Interval panel = PanelAt(0);
    FactorPanel(team, a, panel);
    if (panel.end == lu_.cols) return;
    if (a.data != lu_.data) Blas<T>::Copy(team, a.Columns({panel.end, lu_.cols}), lu_.Columns({panel.end, lu_.cols}));
    for (; panel.size() > 0; panel = PanelAt(panel.end)) ApplyPanel(team, panel);
  }

 private:
  using Packed = PackedProduct<T>;

  static int64_t Steps(const Matrix<T>& lu) { return std::min(lu.rows, lu.cols); }
  static int64_t PanelWidth(const Matrix<T>& lu) {
    if (Steps(lu) <= kSinglePanelOrder) return Steps(lu);
    return Steps(lu) <= kNarrowPanelOrder ? kLuPanelWidth / 2 : kLuPanelWidth;
  }

  // An odd number of cache lines, so that the elements of a row fall into different sets of the cache.
  static int64_t CopyStride(int64_t rows) {
    constexpr int64_t kLine = kCacheLineBytes / sizeof(T);
    return (CeilDiv(rows, kLine) | 1) * kLine;
  }

  // Of the column-major copy in which a row-major panel is factored.
  static int64_t CopySize(const Matrix<T>& lu) {
    return lu.HasContiguousColumns() ? 0 : CopyStride(lu.rows) * PanelWidth(lu);
  }

  // Of a panel's part of L, which is packed once for all strips.
  static int64_t PackedSize(const Matrix<T>& lu) {
    return PanelWidth(lu) == Steps(lu) ? 0 : RoundUp(lu.rows, kProductTileStep) * PanelWidth(lu);
  }

  Interval PanelAt(int64_t begin) const { return {begin, std::min(begin + width_, Steps(lu_))}; }
  // Two take turns, since the next panel is packed while this one is in use.
  T* PackedL(Interval panel) const { return copy_ + CopySize(lu_) + panel.begin / width_ % 2 * PackedSize(lu_); }
  Role RoleOfL() const { return lu_.HasContiguousColumns() ? Role::kVectors : Role::kScalars; }
  Role RoleOfU() const { return lu_.HasContiguousColumns() ? Role::kScalars : Role::kVectors; }

  // From the same columns of `source`, which may be the factors themselves.
  void FactorPanel(Team& team, Matrix<const T> source, Interval panel) const {
    const Interval rows{panel.begin, lu_.rows};
    const Matrix<T> home = lu_.Block(rows, panel);
    const Matrix<T> work =
        lu_.HasContiguousColumns() ? home : Matrix<T>{copy_, home.rows, home.cols, 1, CopyStride(home.rows)};
    if (source.data != lu_.data || work.data != home.data) Blas<T>::Copy(team, source.Block(rows, panel), work);
    FactorRecursively(team, work, {0, work.cols}, pivots_ + panel.begin);
    if (!team.Proceed(0)) return;
    for (int64_t k = panel.begin; k < panel.end; ++k) pivots_[k] += panel.begin;
    if (work.data != home.data) Blas<T>::Copy(team, work.Const(), home);
    if (panel.end < Steps(lu_)) Packed::Pack(RoleOfL(), work.Rows({work.cols, work.rows}).Const(), PackedL(panel));
  }

  // Brings all other columns up to date with a factored panel, and factors the next.
  void ApplyPanel(Team& team, Interval panel) const {
    const Interval next = PanelAt(panel.end);
    const int64_t right = lu_.cols - next.end;
    // The strips of a tall matrix are too few to hide a panel behind, so there all threads share each task in turn.
    const bool in_turn = team.size() == 1 || lu_.rows - next.end > kTallLuAspect * (lu_.cols - panel.begin);
    // Several strips for each thread, so that all finish at about the same time.
    const int64_t share = in_turn ? kLuStripWidth : right / (3 * team.size());
    const int64_t width = std::clamp(share / kProductTileStep * kProductTileStep, kProductTileStep, kLuStripWidth);
    const int64_t right_strips = CeilDiv(right, width);
    const int64_t tasks = 1 + right_strips + CeilDiv(panel.begin, kLuStripWidth);
    const auto run = [&](Interval taken, Team& member) {
      for (int64_t task = taken.begin; task < taken.end; ++task) {
        if (task == 0) {
          if (next.size() == 0) continue;
          UpdateStrip(member, panel, next);
          FactorPanel(member, lu_.Const(), next);
        } else if (task <= right_strips) {
          const int64_t left = next.end + (task - 1) * width;
          UpdateStrip(member, panel, {left, std::min(left + width, lu_.cols)});
        } else {
          const int64_t left = (task - 1 - right_strips) * kLuStripWidth;
          SwapStrip(member, panel, {left, std::min(left + kLuStripWidth, panel.begin)});
        }
      }
    };
    if (in_turn) return run({0, tasks}, team);
    team.Split(tasks, 1, ProductCost<T>(lu_.rows - panel.begin, width, panel.size()), run);
  }

  void SwapStrip(Team& team, Interval panel, Interval strip) const {
    ApplySwaps(team, ForwardSwaps(panel), Matrix<const int32_t>::ColumnMajor(pivots_, panel.end, 1),
               lu_.Columns(strip));
  }

  void UpdateStrip(Team& team, Interval panel, Interval strip) const {
    SwapStrip(team, panel, strip);
    const Matrix<T> u = lu_.Block(panel, strip);
    Blas<T>::SolveTriangle(team, Triangle::kLower, Diagonal::kUnit, lu_.Block(panel, panel).Const(), u);
    if (panel.end == lu_.rows || !team.Proceed(0)) return;
    const int64_t depth = panel.size();
    TileBuffer<T> packed_u(Packed::PackedSize(RoleOfU(), strip.size(), depth));
    Packed::Pack(RoleOfU(), u.Transposed().Const(), packed_u.data());
    const Matrix<T> below = lu_.Block({panel.end, lu_.rows}, strip);
    team.Split(below.rows, kProductTileSide, kTermFlops<T> * below.cols * depth, [&](Interval rows, Team& /*member*/) {
      const T* const packed_l = PackedL(panel) + rows.begin * depth;
      if (RoleOfL() == Role::kVectors) {
        Packed::Add(T(-1), packed_l, packed_u.data(), depth, below.Rows(rows));
      } else {
        Packed::Add(T(-1), packed_u.data(), packed_l, depth, below.Rows(rows).Transposed());
      }
    });
  }

  Matrix<T> lu_;
  int32_t* pivots_;
  T* copy_;
  int64_t width_;
};

}  // namespace linalg::cpu
