// Brings a few rows or columns of one item to the host, so that checking a result costs little at any size.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include "core/bench/machine.h"

namespace linalg::bench {

using Indices = std::vector<int64_t>;
using Line = std::vector<std::complex<double>>;

// All of 0 to size - 1 if those are at most `most`. Otherwise `most` of them: the first, the last, and a random one
// from each of equal stretches between.
Indices SpreadIndices(int64_t size, int64_t most, uint64_t seed);

// Those rows of the item, conjugated if the batch says so. For columns, transpose the batch.
absl::StatusOr<std::vector<Line>> FetchRows(Machine& machine, const MatrixBatch& batch, int64_t item,
                                            const Indices& rows);

// Reads one dense item's elements in any order, fetching the pages that they are on.
class ItemReader {
 public:
  ItemReader(Machine& machine, const MatrixBatch& batch, int64_t item);

  // NaN once a fetch has failed.
  std::complex<double> At(int64_t row, int64_t column = 0);
  const absl::Status& status() const { return status_; }

 private:
  static constexpr int64_t kPageSize = 512;

  Machine& machine_;
  MatrixBatch batch_;
  int64_t item_;
  std::vector<Line> pages_;
  absl::Status status_;
};

// The larger of two errors. Unlike std::max, it keeps a NaN.
inline double Worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

}  // namespace linalg::bench
