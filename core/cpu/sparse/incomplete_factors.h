// ILU(0) and IC(0) of one item.
#pragma once

#include <algorithm>

#include "core/cpu/sparse/sparse_entries.h"
#include "core/ops/info.h"

namespace linalg::cpu {

template <class T>
class IncompleteFactors {
 public:
  IncompleteFactors(const Pattern& pattern, Workspace& memory)
      : pattern_(pattern),
        rows_(pattern.by_row),
        entries_(memory.Take<T>(pattern.entries)),
        positions_(memory.Take<int32_t>(pattern.rows)) {}

  // The matrix goes here, and its factors replace it.
  T* entries() const { return entries_; }

  Singularities FactorLu(Team& team, double tolerance) {
    return ForEachRow(team, [&](int32_t row, int32_t diagonal) {
      for (int32_t position = rows_.starts[row]; position < rows_.splits[row]; ++position) {
        const int32_t k = rows_.indices[position];
        const T multiplier = entries_[position] = Quotient(entries_[position], Pivot(k));
        ForEachShared(row, {position + 1, rows_.starts[row + 1]}, {rows_.PastDiagonal(k), rows_.starts[k + 1]},
                      [&](T& own, T other) { own -= Times(multiplier, other); });
      }
      return diagonal != kNoIndex && std::abs(entries_[diagonal]) <= tolerance;
    });
  }

  // Zeroes the upper triangle.
  Singularities FactorCholesky(Team& team, double tolerance) {
    return ForEachRow(team, [&](int32_t row, int32_t diagonal) {
      std::fill(entries_ + rows_.PastDiagonal(row), entries_ + rows_.starts[row + 1], T(0));
      Real<T> pivot = diagonal == kNoIndex ? 0 : std::real(entries_[diagonal]);
      for (int32_t position = rows_.starts[row]; position < rows_.splits[row]; ++position) {
        const int32_t k = rows_.indices[position];
        T rest = entries_[position];
        ForEachShared(row, {rows_.starts[row], position}, {rows_.starts[k], rows_.splits[k]},
                      [&](T own, T other) { rest -= Times(own, ConjugateIf(true, other)); });
        const T factor = entries_[position] = rest / std::real(Pivot(k));
        pivot -= std::real(Times(factor, ConjugateIf(true, factor)));
      }
      if (diagonal == kNoIndex) return false;
      entries_[diagonal] = std::sqrt(pivot);
      return pivot <= tolerance;
    });
  }

 private:
  // factor(row, position of its diagonal) says whether that row is numerically singular.
  template <class Factor>
  Singularities ForEachRow(Team& team, const Factor& factor) {
    Singularities found{.symbolic_row = pattern_.missing_diagonal};
    std::fill_n(positions_, rows_.count, kNoIndex);
    for (int32_t row = 0; row < rows_.count; ++row) {
      for (int32_t position = rows_.starts[row]; position < rows_.starts[row + 1]; ++position) {
        positions_[rows_.indices[position]] = position;
      }
      terms_ = 0;
      if (factor(row, rows_.DiagonalOf(row))) found.numeric_row = row;
      if (found.numeric_row != kNoIndex || !team.Proceed(kSparseTermCost<T> * terms_)) return found;
    }
    found.finite = std::all_of(entries_, entries_ + pattern_.entries, IsFinite<T>);
    return found;
  }

  T Pivot(int32_t row) const {
    const int32_t position = rows_.DiagonalOf(row);
    return position == kNoIndex ? NotANumber<T>() : entries_[position];
  }

  // Calls visit(own entry, other entry) for each column that part of the current row shares with part of an earlier
  // one, where `own` has all of the row's entries within the columns of `other`. The shorter part sets the time, so
  // that a dense row does not make all others slow.
  template <class Visit>
  void ForEachShared(int32_t row, Interval own, Interval other, const Visit& visit) {
    if (other.size() > kSearchRatio * own.size()) {
      terms_ += kSearchRatio * own.size();
      for (int64_t position = own.begin; position < own.end; ++position) {
        const int32_t match = rows_.Find(rows_.indices[position], other.begin, other.end);
        if (match != kNoIndex) visit(entries_[position], entries_[match]);
      }
      return;
    }
    terms_ += other.size();
    const int32_t first = rows_.starts[row];
    for (int64_t position = other.begin; position < other.end; ++position) {
      if (const int32_t match = positions_[rows_.indices[position]]; match >= first)
        visit(entries_[match], entries_[position]);
    }
  }

  static constexpr int64_t kSearchRatio = 16;  // About the steps of a binary search.

  const Pattern& pattern_;
  const CompressedRows& rows_;
  T* entries_;
  int32_t* positions_;  // By column: its latest position, which is in the current row or an earlier one.
  int64_t terms_ = 0;
};

}  // namespace linalg::cpu
