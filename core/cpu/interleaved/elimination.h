// Gaussian elimination with partial pivoting in every SIMD lane at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/cpu/interleaved/matrix.h"
#include "core/cpu/interleaved/transfer.h"

namespace linalg::cpu {

// Works on n rows of `width` columns: a square matrix, then any right-hand sides.
template <class T>
class InterleavedElimination {
 public:
  // `pivot_rows` has room for n vectors. With it, L is kept and each step's 0-based pivot row is noted. If it is null,
  // L's columns are spared the later swaps, and end up meaningless.
  InterleavedElimination(InterleavedMatrix<T> a, int64_t n, int64_t width, Real<T>* pivot_rows)
      : a_(a), n_(n), width_(width), pivot_rows_(pivot_rows) {}

  // Leaves U, and the right-hand sides eliminated to match. Calls each prefetcher n times.
  //
  // Returns the lanes in which every pivot could safely be inverted. Those hold no NaN or Inf either: no zero is
  // skipped, so one anywhere in the matrix spreads along its row or column to a pivot.
  [[gnu::noinline, gnu::flatten]] VectorMask<T> Run(Prefetcher<T> one, Prefetcher<T> another) const {
    // Vector stores may alias anything, so only a local copy keeps the members in registers.
    const InterleavedElimination self = *this;
    return self.Eliminate([&] {
      one();
      another();
    });
  }

 private:
  using Value = InterleavedValue<T>;
  static constexpr VectorTag<T> kTag{};
  // Columns beyond a panel are updated once for all its steps, which saves most loads and stores.
  static constexpr int64_t kPanel = 4;
  // So many of them have their rows of U in half of the registers.
  static constexpr int64_t kColumnsAtOnce = (kHasManyRegisters ? 4 : 2) / kParts<T>;

  static Vector<T> Number(int64_t i) { return hn::Set(kTag, static_cast<Real<T>>(i)); }

  // The first largest of the entries offered. A NaN wins only by coming first, so the row is always in range.
  class PivotSearch {
   public:
    PivotSearch(int64_t row, Value first) : latest_row_(Number(row)), row_(latest_row_), largest_(Magnitude(first)) {}

    void Offer(Value next) {
      latest_row_ = hn::Add(latest_row_, Number(1));
      row_ = hn::IfThenElse(hn::Gt(Magnitude(next), largest_), latest_row_, row_);
      largest_ = hn::Max(Magnitude(next), largest_);
    }

    Vector<T> row() const { return row_; }

   private:
    Vector<T> latest_row_;  // Rows are held as real numbers, so that comparing magnitudes gives a mask for them.
    Vector<T> row_;
    Vector<T> largest_;
  };

  template <class Callback>
  VectorMask<T> Eliminate(const Callback& between_steps) const {
    VectorMask<T> ok = hn::FirstN(kTag, kLanes<T>);
    for (int64_t first = 0; first < n_; first += kPanel) {
      const int64_t end = std::min(first + kPanel, n_);
      Vector<T> pivot_row = FindPivot(first);
      for (int64_t k = first; k < end; ++k) {
        if (pivot_rows_ != nullptr) hn::Store(pivot_row, kTag, pivot_rows_ + k * kLanes<T>);
        if (k + 1 < n_) SwapRows(k, pivot_row, pivot_rows_ != nullptr ? 0 : first);
        ok = hn::And(ok, IsInvertible(a_.Get(k, k)));
        between_steps();
        if (k + 1 < n_) pivot_row = EliminateColumn<kPanel - 1>(k, end - 1 - k);
      }
      if (end - first == kPanel) {
        InBlocks<kColumnsAtOnce>(end, width_, [&]<int64_t kColumns>(int64_t j) { UpdateColumns<kColumns>(first, j); });
      } else {
        UpdateLastRows(first);
      }
    }
    return ok;
  }

  Vector<T> FindPivot(int64_t k) const {
    PivotSearch search(k, a_.Get(k, k));
    for (int64_t i = k + 1; i < n_; ++i) search.Offer(a_.Get(i, k));
    return search.row();
  }

  // Exchanges row k with each lane's own pivot row, from column `left` on. It visits the rows below if they are
  // few, and otherwise the lanes.
  void SwapRows(int64_t k, Vector<T> pivot_row, int64_t left) const {
    const Interval vectors{left * kParts<T>, width_ * kParts<T>};
    if (n_ - 1 - k <= kLanes<T> / 2) {
      SwapRowByRow(k, pivot_row, vectors);
    } else {
      SwapLaneByLane(k, pivot_row, vectors);
    }
  }

  void SwapRowByRow(int64_t k, Vector<T> pivot_row, Interval vectors) const {
    InBlocks<4>(vectors.begin, vectors.end, [&]<int64_t kVectors>(int64_t first) {
      const auto at = [&](int64_t i, int64_t j) { return a_.At(i, 0) + (first + j) * kLanes<T>; };
      std::array<Vector<T>, kVectors> upper;
      for (int64_t j = 0; j < kVectors; ++j) upper[j] = hn::Load(kTag, at(k, j));
      Vector<T> row = Number(k);
      for (int64_t i = k + 1; i < n_; ++i) {
        row = hn::Add(row, Number(1));
        const VectorMask<T> chosen = hn::Eq(pivot_row, row);
        for (int64_t j = 0; j < kVectors; ++j) {
          const Vector<T> lower = hn::Load(kTag, at(i, j));
          hn::Store(hn::IfThenElse(chosen, upper[j], lower), kTag, at(i, j));
          upper[j] = hn::IfThenElse(chosen, lower, upper[j]);
        }
      }
      for (int64_t j = 0; j < kVectors; ++j) hn::Store(upper[j], kTag, at(k, j));
    });
  }

  // Lanes may share a pivot row, so storing whole vectors there would make each wait for the one before.
  void SwapLaneByLane(int64_t k, Vector<T> pivot_row, Interval vectors) const {
    HWY_ALIGN std::array<Real<T>, kLanes<T>> numbers;
    hn::Store(pivot_row, kTag, numbers.data());
    std::array<Real<T>*, kLanes<T>> rows;
    for (int64_t lane = 0; lane < kLanes<T>; ++lane) rows[lane] = a_.At(static_cast<int64_t>(numbers[lane]), 0);
    Real<T>* const top = a_.At(k, 0);
    for (int64_t j = vectors.begin * kLanes<T>; j < vectors.end * kLanes<T>; j += kLanes<T>) {
      Vector<T> raised = hn::Load(kTag, rows[0] + j);
      for (int64_t lane = 1; lane < kLanes<T>; ++lane) {
        raised = hn::IfThenElse(hn::Eq(hn::Iota(kTag, 0), Number(lane)), hn::Load(kTag, rows[lane] + j), raised);
      }
      for (int64_t lane = 0; lane < kLanes<T>; ++lane) rows[lane][j + lane] = top[j + lane];
      hn::Store(raised, kTag, top + j);
    }
  }

  // Makes column k of L and updates the `columns` after it, which are at most kColumns. If there are any, returns the
  // next pivot row.
  template <int64_t kColumns>
  Vector<T> EliminateColumn(int64_t k, int64_t columns) const {
    if constexpr (kColumns > 0) {
      if (columns < kColumns) return EliminateColumn<kColumns - 1>(k, columns);
    }
    const Value reciprocal = Reciprocal(a_.Get(k, k));
    std::array<Value, kColumns> u;
    for (int64_t j = 0; j < kColumns; ++j) u[j] = a_.Get(k, k + 1 + j);
    const auto update_row = [&](int64_t i) {
      const InterleavedMatrix<T> row = a_.From(i, k);
      Value entry = row.Get(0, 0) * reciprocal;
      const Value factor = entry;
      row.Set(0, 0, factor);
      for (int64_t j = kColumns; j > 0; --j) {
        entry = MinusProduct(row.Get(0, j), factor, u[j - 1]);
        row.Set(0, j, entry);
      }
      return entry;
    };
    PivotSearch search(k + 1, update_row(k + 1));
    for (int64_t i = k + 2; i < n_; ++i) {
      const Value entry = update_row(i);
      if constexpr (kColumns > 0) search.Offer(entry);
    }
    return search.row();
  }

  // Finishes the panel's rows of U in kColumns columns, and applies them from registers to the rows below.
  template <int64_t kColumns>
  void UpdateColumns(int64_t first, int64_t left) const {
    std::array<std::array<Value, kColumns>, kPanel> u;
    const auto update_rows = [&]<int64_t kRows>(int64_t top, int64_t steps) {
      std::array<Value, kRows * kColumns> block;
      const InterleavedMatrix<T> l = a_.From(top, first);
      const InterleavedMatrix<T> target = a_.From(top, left);
      for (int64_t e = 0; e < kRows * kColumns; ++e) block[e] = target.Get(e / kColumns, e % kColumns);
      for (int64_t step = 0; step < steps; ++step) {
        for (int64_t e = 0; e < kRows * kColumns; ++e) {
          block[e] = MinusProduct(block[e], l.Get(e / kColumns, step), u[step][e % kColumns]);
        }
      }
      for (int64_t e = 0; e < kRows * kColumns; ++e) target.Set(e / kColumns, e % kColumns, block[e]);
      return block;
    };
#pragma GCC unroll 4
    for (int64_t step = 0; step < kPanel; ++step) u[step] = update_rows.template operator()<1>(first + step, step);
    InBlocks<2>(first + kPanel, n_,
                [&]<int64_t kRows>(int64_t top) { update_rows.template operator()<kRows>(top, kPanel); });
  }

  // The same for a last panel that is narrower than the others, and has only right-hand sides beyond it.
  void UpdateLastRows(int64_t first) const {
    for (int64_t j = n_; j < width_; ++j) {
      for (int64_t i = first + 1; i < n_; ++i) {
        Value entry = a_.Get(i, j);
        for (int64_t k = first; k < i; ++k) entry = MinusProduct(entry, a_.Get(i, k), a_.Get(k, j));
        a_.Set(i, j, entry);
      }
    }
  }

  InterleavedMatrix<T> a_;
  int64_t n_;
  int64_t width_;
  Real<T>* pivot_rows_;
};

}  // namespace linalg::cpu
