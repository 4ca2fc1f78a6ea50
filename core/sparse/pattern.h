// The one form behind all formats, as kernels see it. Also included by .cu files, so this header stays free
// of libraries.
//
// An entry is a distinct position in the matrix. Entries are numbered by row and then column, and everything counts
// from 0. Values stay in the caller's order, and the tables say which of them make up each entry.
#pragma once

#include <cstdint>

#include "core/tensor/host_device.h"

namespace linalg {

// "None", as a row, an entry or a position.
inline constexpr int32_t kNoIndex = -1;

// The most positions, and the most rows, of a segment.
inline constexpr int32_t kSegmentLength = 256;

// Rows, in the pieces that a GPU shares out. A segment has whole rows, except that a longer row starts a segment and
// goes on through as many as it needs.
struct SegmentCounts {
  int32_t segments = 0;
  int32_t long_rows = 0;
};

// What the host knows of a pattern, wherever its tables are.
struct PatternInfo {
  LINALG_HOST_DEVICE bool is_square() const { return rows == columns; }
  LINALG_HOST_DEVICE bool has_duplicates() const { return sources > entries; }

  // A row or kNoIndex, as `symbolic_row` and `numeric_row` give it.
  LINALG_HOST_DEVICE int32_t ReportedRow(int32_t row) const {
    return row == kNoIndex ? kNoIndex : row / block_rows + index_base;
  }

  int32_t rows = 0;
  int32_t columns = 0;
  int32_t stored = 0;   // Values of one item.
  int32_t sources = 0;  // Those that are not padding.
  int32_t entries = 0;
  bool in_order = true;  // Value e is entry e.
  int32_t longest_row = 0;
  int32_t longest_column = 0;
  SegmentCounts row_segments;
  SegmentCounts column_segments;
  int32_t index_base = 0;
  int32_t block_rows = 1;  // 1 unless the format has blocks.

  // Of a square pattern only.
  int32_t missing_diagonal = kNoIndex;  // The first such row.
  int32_t lower_entries = 0;            // Strictly below the diagonal.
  int32_t lower_levels = 0;
  int32_t upper_levels = 0;
  // For each entry (i, k) below the diagonal, a factorization intersects part of row i with part of row k. These sum
  // the lengths of the shorter parts: those past column k for ILU(0), and those before it for IC(0).
  double ilu_terms = 0;
  double ic_terms = 0;
};

struct Segments : SegmentCounts {
  static constexpr int32_t kTailWords = kSegmentLength / 32;

  // Segment s has the positions from cuts[2 s] up to cuts[2 s + 2], and the ends of the rows from cuts[2 s + 1] up to
  // cuts[2 s + 3].
  const int32_t* cuts = nullptr;
  // kTailWords for each segment: a bit for each of its positions, which is set if the row has no more in this segment.
  const int32_t* tails = nullptr;
  const int32_t* long_ends = nullptr;  // The last segment of each long row.
};

// The rows of a pattern, or its columns. Row i has the positions from starts[i] up to starts[i + 1].
struct CompressedRows {
  LINALG_HOST_DEVICE int32_t EntryAt(int32_t position) const {
    return entries == nullptr ? position : entries[position];
  }

  // Of a square pattern only: the position of (row, row), or kNoIndex.
  LINALG_HOST_DEVICE int32_t DiagonalOf(int32_t outer) const {
    const int32_t position = splits[outer];
    return position < starts[outer + 1] && indices[position] == outer ? position : kNoIndex;
  }

  // Of a square pattern only: the row's first position past the diagonal, or its end.
  LINALG_HOST_DEVICE int32_t PastDiagonal(int32_t outer) const {
    return splits[outer] + (DiagonalOf(outer) == kNoIndex ? 0 : 1);
  }

  // The position from `begin` up to `end`, within one row, that has `index`; or kNoIndex.
  LINALG_HOST_DEVICE int32_t Find(int32_t index, int32_t begin, int32_t end) const {
    while (begin < end) {
      const int32_t middle = begin + (end - begin) / 2;
      const int32_t found = indices[middle];
      if (found == index) return middle;
      if (found < index) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    return kNoIndex;
  }

  int32_t count = 0;
  const int32_t* starts = nullptr;
  const int32_t* indices = nullptr;  // By position: the column within a row, or the row within a column. They rise.
  const int32_t* entries = nullptr;  // By position. Null for rows, whose positions are the entries.
  const int32_t* splits = nullptr;   // By row, if square: its first position on or past the diagonal, or its end.
  Segments segments;
};

// An order for substituting with one triangle. Level l has rows[starts[l]] up to rows[starts[l + 1]], which rise, and
// which depend on earlier levels only. Backwards, it is an order for the triangle's transpose.
struct Schedule {
  int32_t levels = 0;
  const int32_t* starts = nullptr;
  const int32_t* rows = nullptr;
};

// An order for factoring, entry by entry: the rows of the lower schedule, each from left to right.
struct EntryOrder {
  LINALG_HOST_DEVICE int32_t EntryAt(int32_t ordinal, int32_t row) const { return ordinal + shifts[row]; }

  const int32_t* rows = nullptr;    // By ordinal.
  const int32_t* shifts = nullptr;  // By row.
};

// Every table starts on a multiple of this many elements, and is padded with zeros to the next.
inline constexpr int64_t kTableAlignment = 4;

struct Pattern : PatternInfo {
  // `tables` has TableLength(info) elements. If it is null, so is every table.
  Pattern(const PatternInfo& info, const int32_t* tables) : PatternInfo(info) { Place(tables); }

  static int64_t TableLength(const PatternInfo& info) { return Pattern(info, nullptr).Place(nullptr); }

  // The rows of the matrix, or those of its transpose.
  LINALG_HOST_DEVICE const CompressedRows& RowsOf(bool transposed) const { return transposed ? by_column : by_row; }

  // An entry's value, from an item's values.
  template <class T>
  LINALG_HOST_DEVICE T ValueOf(int32_t entry, const T* values, int64_t stride) const {
    if (in_order) return values[entry * stride];
    if (!has_duplicates()) return values[source_list[entry] * stride];
    T sum = values[source_list[source_starts[entry]] * stride];
    for (int32_t s = source_starts[entry] + 1; s < source_starts[entry + 1]; ++s) {
      sum = sum + values[source_list[s] * stride];
    }
    return sum;
  }

  // The entry whose value a result puts in this stored position; kNoIndex for padding and later duplicates.
  LINALG_HOST_DEVICE int32_t EntryStoredAt(int32_t position) const {
    return in_order ? position : stored_entries[position];
  }

  // Where a result stores an entry's value.
  LINALG_HOST_DEVICE int32_t PositionOf(int32_t entry) const {
    return in_order ? entry : source_list[has_duplicates() ? source_starts[entry] : entry];
  }

  CompressedRows by_row;
  CompressedRows by_column;
  Schedule lower;  // These three, of a square pattern only.
  Schedule upper;
  EntryOrder factoring;
  const int32_t* source_list = nullptr;     // Unless in order: the stored positions of each entry in turn, rising.
  const int32_t* source_starts = nullptr;   // If there are duplicates: where each entry's begin, and the end.
  const int32_t* stored_entries = nullptr;  // Unless in order: see EntryStoredAt().

 private:
  // Returns the length of all tables.
  int64_t Place(const int32_t* tables) {
    int64_t used = 0;
    const auto take = [&](int64_t length) {
      const int32_t* table = tables == nullptr ? nullptr : tables + used;
      used += (length + kTableAlignment - 1) / kTableAlignment * kTableAlignment;
      return table;
    };
    const auto take_segments = [&](SegmentCounts counts, int64_t compressed) {
      // Any two neighbours hold a segment's worth of positions or of rows.
      const int64_t most = 2 * ((entries + compressed) / kSegmentLength + 1);
      return Segments{counts, take(2 * most + 2), take(Segments::kTailWords * most), take(entries / kSegmentLength)};
    };
    by_row = {rows, take(int64_t{rows} + 1), take(entries), nullptr, nullptr, take_segments(row_segments, rows)};
    by_column = {columns,       take(int64_t{columns} + 1),
                 take(entries), take(entries),
                 nullptr,       take_segments(column_segments, columns)};
    if (is_square()) {
      by_row.splits = take(rows);
      by_column.splits = take(rows);
      // Room for as many levels as rows, since the analysis counts levels from the other tables.
      lower = {lower_levels, take(int64_t{rows} + 1), take(rows)};
      upper = {upper_levels, take(int64_t{rows} + 1), take(rows)};
      factoring = {take(entries), take(rows)};
    }
    if (!in_order) {
      source_list = take(sources);
      stored_entries = take(stored);
    }
    if (has_duplicates()) source_starts = take(int64_t{entries} + 1);
    return used;
  }
};

}  // namespace linalg
