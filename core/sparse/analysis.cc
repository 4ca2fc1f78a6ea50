#include "core/sparse/analysis.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "core/sparse/coordinates.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

// Kernels only read a Pattern's tables; here they are being written.
int32_t* Writable(const int32_t* table) { return const_cast<int32_t*>(table); }

// A stable counting sort of the numbers below `count`. It calls place(number, rank), and leaves in `starts`, which has
// one more element than there are keys, the first rank of each key.
template <class Key, class Place>
void SortByKey(int32_t count, std::span<int32_t> starts, const Key& key, const Place& place) {
  std::fill(starts.begin(), starts.end(), 0);
  for (int32_t i = 0; i < count; ++i) ++starts[key(i)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int32_t i = count; i-- > 0;) place(i, --starts[key(i)]);
}

// The positions that are not padding, by row, then column, then position.
std::vector<int32_t> SortedPositions(const std::vector<Coordinate>& coordinates, const PatternInfo& info) {
  std::vector<int32_t> positions;
  positions.reserve(coordinates.size());
  for (int32_t position = 0; position < info.stored; ++position) {
    if (!coordinates[position].is_padding()) positions.push_back(position);
  }
  const auto precedes = [&](int32_t a, int32_t b) { return coordinates[a] < coordinates[b]; };
  if (std::is_sorted(positions.begin(), positions.end(), precedes)) return positions;

  std::vector<int32_t> sorted(positions.size());
  const auto sort_by = [&](int32_t Coordinate::*axis, int64_t extent) {
    std::vector<int32_t> starts(extent + 1);
    SortByKey(
        static_cast<int32_t>(positions.size()), starts, [&](int32_t i) { return coordinates[positions[i]].*axis; },
        [&](int32_t i, int32_t rank) { sorted[rank] = positions[i]; });
    positions.swap(sorted);
  };
  sort_by(&Coordinate::column, info.columns);
  sort_by(&Coordinate::row, info.rows);
  return positions;
}

// The stored values, in the order of their entries.
struct Sources {
  bool StartsEntry(int32_t s) const { return s == 0 || coordinates[positions[s]] != coordinates[positions[s - 1]]; }

  std::vector<Coordinate> coordinates;
  std::vector<int32_t> positions;
};

void CountEntries(const Sources& sources, PatternInfo& info) {
  info.sources = static_cast<int32_t>(sources.positions.size());
  for (int32_t s = 0; s < info.sources; ++s) {
    if (sources.StartsEntry(s)) ++info.entries;
    if (sources.positions[s] != s) info.in_order = false;
  }
  if (info.entries != info.stored) info.in_order = false;
}

// Returns the row of each entry.
std::vector<int32_t> FillRows(const Sources& sources, const Pattern& pattern) {
  std::vector<int32_t> entry_rows(pattern.entries);
  int32_t* starts = Writable(pattern.by_row.starts);
  if (!pattern.in_order) {
    std::copy(sources.positions.begin(), sources.positions.end(), Writable(pattern.source_list));
    std::fill_n(Writable(pattern.stored_entries), pattern.stored, kNoIndex);
  }
  for (int32_t s = 0, entry = 0; s < pattern.sources; ++s) {
    if (!sources.StartsEntry(s)) continue;
    const int32_t position = sources.positions[s];
    const Coordinate at = sources.coordinates[position];
    ++starts[at.row + 1];
    entry_rows[entry] = at.row;
    Writable(pattern.by_row.indices)[entry] = at.column;
    if (!pattern.in_order) Writable(pattern.stored_entries)[position] = entry;
    if (pattern.has_duplicates()) Writable(pattern.source_starts)[entry] = s;
    ++entry;
  }
  if (pattern.has_duplicates()) Writable(pattern.source_starts)[pattern.entries] = pattern.sources;
  std::partial_sum(starts, starts + pattern.rows + 1, starts);
  return entry_rows;
}

void FillColumns(const std::vector<int32_t>& entry_rows, const Pattern& pattern) {
  const CompressedRows& columns = pattern.by_column;
  SortByKey(
      pattern.entries, {Writable(columns.starts), static_cast<size_t>(columns.count) + 1},
      [&](int32_t entry) { return pattern.by_row.indices[entry]; },
      [&](int32_t entry, int32_t position) {
        Writable(columns.indices)[position] = entry_rows[entry];
        Writable(columns.entries)[position] = entry;
      });
}

int32_t Longest(const CompressedRows& compressed) {
  int32_t longest = 0;
  for (int32_t i = 0; i < compressed.count; ++i)
    longest = std::max(longest, compressed.starts[i + 1] - compressed.starts[i]);
  return longest;
}

SegmentCounts FillSegments(const CompressedRows& compressed) {
  const Segments& tables = compressed.segments;
  SegmentCounts counts;
  int32_t position = 0;
  for (int32_t outer = 0; outer < compressed.count; ++counts.segments) {
    const int32_t first_position = position;
    const int32_t first_outer = outer;
    const auto extend_to = [&](int32_t end) {
      if (end == position) return;
      position = end;
      const int32_t last = end - first_position - 1;
      Writable(tables.tails)[counts.segments * Segments::kTailWords + last / 32] |=
          static_cast<int32_t>(1U << last % 32);
    };
    const auto fits = [&] { return compressed.starts[outer + 1] - first_position <= kSegmentLength; };
    if (!fits()) {
      extend_to(first_position + kSegmentLength);
    } else if (compressed.starts[outer] < first_position) {
      Writable(tables.long_ends)[counts.long_rows++] = counts.segments;
    }
    for (; outer < compressed.count && outer - first_outer < kSegmentLength && fits(); ++outer)
      extend_to(compressed.starts[outer + 1]);
    Writable(tables.cuts)[2 * counts.segments + 2] = position;
    Writable(tables.cuts)[2 * counts.segments + 3] = outer;
  }
  return counts;
}

void FillSplits(const CompressedRows& compressed) {
  for (int32_t i = 0; i < compressed.count; ++i) {
    const int32_t* split =
        std::lower_bound(compressed.indices + compressed.starts[i], compressed.indices + compressed.starts[i + 1], i);
    Writable(compressed.splits)[i] = static_cast<int32_t>(split - compressed.indices);
  }
}

// Returns the number of levels.
int32_t FillSchedule(const CompressedRows& rows, bool lower, const Schedule& schedule) {
  std::vector<int32_t> level_of(rows.count);
  int32_t levels = 0;
  for (int32_t step = 0; step < rows.count; ++step) {
    const int32_t i = lower ? step : rows.count - 1 - step;
    const int32_t end = lower ? rows.splits[i] : rows.starts[i + 1];
    int32_t level = 0;
    for (int32_t entry = lower ? rows.starts[i] : rows.splits[i]; entry < end; ++entry) {
      if (rows.indices[entry] != i) level = std::max(level, level_of[rows.indices[entry]] + 1);
    }
    level_of[i] = level;
    levels = std::max(levels, level + 1);
  }
  SortByKey(
      rows.count, {Writable(schedule.starts), static_cast<size_t>(levels) + 1}, [&](int32_t i) { return level_of[i]; },
      [&](int32_t i, int32_t rank) { Writable(schedule.rows)[rank] = i; });
  return levels;
}

void FillFactoringOrder(const Pattern& pattern) {
  const int32_t* starts = pattern.by_row.starts;
  int32_t ordinal = 0;
  for (const int32_t row : std::span(pattern.lower.rows, pattern.rows)) {
    Writable(pattern.factoring.shifts)[row] = starts[row] - ordinal;
    std::fill_n(Writable(pattern.factoring.rows) + ordinal, starts[row + 1] - starts[row], row);
    ordinal += starts[row + 1] - starts[row];
  }
}

void AnalyzeTriangles(const Pattern& pattern, PatternInfo& info) {
  const CompressedRows& rows = pattern.by_row;
  FillSplits(rows);
  FillSplits(pattern.by_column);
  for (int32_t i = 0; i < info.rows; ++i) {
    if (rows.DiagonalOf(i) == kNoIndex && info.missing_diagonal == kNoIndex) info.missing_diagonal = i;
    for (int32_t entry = rows.starts[i]; entry < rows.splits[i]; ++entry) {
      const int32_t k = rows.indices[entry];
      ++info.lower_entries;
      info.ilu_terms += std::min(rows.starts[i + 1] - entry - 1, rows.starts[k + 1] - rows.PastDiagonal(k));
      info.ic_terms += std::min(entry - rows.starts[i], rows.splits[k] - rows.starts[k]);
    }
  }
  info.lower_levels = FillSchedule(rows, /*lower=*/true, pattern.lower);
  info.upper_levels = FillSchedule(rows, /*lower=*/false, pattern.upper);
  FillFactoringOrder(pattern);
}

}  // namespace

int64_t AnalysisBytes(int64_t rows, int64_t columns, int64_t stored) {
  constexpr int64_t kPerValue = 12;  // Seven tables, the segments, a coordinate, a position and a row.
  constexpr int64_t kPerLine = 6;    // In a square pattern: nine tables, segments and a level, for a row and a column.
  constexpr int64_t kAlignment = 32 * (kTableAlignment + 1);
  return (kPerValue * stored + kPerLine * (rows + columns) + kAlignment) * SizeOf(DType::kInt32);
}

absl::StatusOr<AnalyzedPattern> Analyze(const PatternArrays& pattern, absl::FunctionRef<absl::Status()> check_stop) {
  Sources sources;
  LINALG_ASSIGN_OR_RETURN(sources.coordinates, CoordinatesOf(pattern));
  const SparseLayout& layout = pattern.layout;
  AnalyzedPattern analyzed{{.rows = static_cast<int32_t>(pattern.rows),
                            .columns = static_cast<int32_t>(pattern.columns),
                            .stored = static_cast<int32_t>(sources.coordinates.size()),
                            .index_base = static_cast<int32_t>(layout.index_base),
                            .block_rows = HasBlocks(layout.format) ? static_cast<int32_t>(layout.block_rows) : 1}};
  PatternInfo& info = analyzed.info;
  LINALG_RETURN_IF_ERROR(check_stop());
  sources.positions = SortedPositions(sources.coordinates, info);
  CountEntries(sources, info);
  LINALG_RETURN_IF_ERROR(check_stop());

  analyzed.tables.resize(Pattern::TableLength(info));
  const Pattern tables = analyzed.pattern();
  FillColumns(FillRows(sources, tables), tables);
  LINALG_RETURN_IF_ERROR(check_stop());
  info.longest_row = Longest(tables.by_row);
  info.longest_column = Longest(tables.by_column);
  info.row_segments = FillSegments(tables.by_row);
  info.column_segments = FillSegments(tables.by_column);
  if (info.is_square()) AnalyzeTriangles(tables, info);
  return analyzed;
}

}  // namespace linalg
