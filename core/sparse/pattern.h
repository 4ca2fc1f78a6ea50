// The one form behind all formats, as kernels see it. Also included by .cu files, so this header stays C++17 and free
// of libraries.
//
// An entry is a distinct place in the matrix. Entries are numbered by row and then column, and everything counts
// from 0. Values stay in the caller's order, and the tables say which of them make up each entry.
#pragma once

#include <cstdint>

#include "core/tensor/host_device.h"

namespace linalg {

// "None", as a row, an entry or a place.
inline constexpr int32_t kNoIndex = -1;

// The most places, and the most lines, of a strip.
inline constexpr int32_t kStripLength = 256;

// Lines, in the pieces that a GPU shares out. A strip has whole lines, except that a longer line starts a strip and
// goes on through as many as it needs.
struct StripCounts {
  int32_t strips = 0;
  int32_t long_lines = 0;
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
  StripCounts row_strips;
  StripCounts column_strips;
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

struct Strips : StripCounts {
  static constexpr int32_t kTailWords = kStripLength / 32;

  // Strip s has the places from cuts[2 s] up to cuts[2 s + 2], and the ends of the lines from cuts[2 s + 1] up to
  // cuts[2 s + 3].
  const int32_t* cuts = nullptr;
  // kTailWords for each strip: a bit for each of its places, which is set if the line has no more in this strip.
  const int32_t* tails = nullptr;
  const int32_t* long_ends = nullptr;  // The last strip of each long line.
};

// The rows of a pattern, or its columns. Line i has the places from starts[i] up to starts[i + 1].
struct Lines {
  LINALG_HOST_DEVICE int32_t EntryAt(int32_t place) const { return entries == nullptr ? place : entries[place]; }

  // Of a square pattern only: the place of (line, line), or kNoIndex.
  LINALG_HOST_DEVICE int32_t DiagonalOf(int32_t line) const {
    const int32_t place = splits[line];
    return place < starts[line + 1] && indices[place] == line ? place : kNoIndex;
  }

  // Of a square pattern only: the line's first place past the diagonal, or its end.
  LINALG_HOST_DEVICE int32_t PastDiagonal(int32_t line) const {
    return splits[line] + (DiagonalOf(line) == kNoIndex ? 0 : 1);
  }

  // The place from `begin` up to `end`, within one line, that has `index`; or kNoIndex.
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
  const int32_t* indices = nullptr;  // By place: the column within a row, or the row within a column. They rise.
  const int32_t* entries = nullptr;  // By place. Null for rows, whose places are the entries.
  const int32_t* splits = nullptr;   // By line, if square: its first place on or past the diagonal, or its end.
  Strips strips;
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
  LINALG_HOST_DEVICE int32_t EntryAt(int32_t turn, int32_t row) const { return turn + shifts[row]; }

  const int32_t* rows = nullptr;    // By turn.
  const int32_t* shifts = nullptr;  // By row.
};

// Every table starts on a multiple of this many elements, and is padded with zeros to the next.
inline constexpr int64_t kTableAlignment = 4;

struct Pattern : PatternInfo {
  // `tables` has TableLength(info) elements. If it is null, so is every table.
  Pattern(const PatternInfo& info, const int32_t* tables) : PatternInfo(info) { Place(tables); }

  static int64_t TableLength(const PatternInfo& info) { return Pattern(info, nullptr).Place(nullptr); }

  // The rows of the matrix, or those of its transpose.
  LINALG_HOST_DEVICE const Lines& RowsOf(bool transposed) const { return transposed ? by_column : by_row; }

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

  Lines by_row;
  Lines by_column;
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
    const auto take_strips = [&](StripCounts counts, int64_t lines) {
      // Any two neighbours hold a strip's worth of places or of lines.
      const int64_t most = 2 * ((entries + lines) / kStripLength + 1);
      return Strips{counts, take(2 * most + 2), take(Strips::kTailWords * most), take(entries / kStripLength)};
    };
    by_row = {rows, take(int64_t{rows} + 1), take(entries), nullptr, nullptr, take_strips(row_strips, rows)};
    by_column = {columns, take(int64_t{columns} + 1),         take(entries), take(entries),
                 nullptr, take_strips(column_strips, columns)};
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
