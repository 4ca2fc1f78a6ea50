// Prints measurements as they come, and then their means.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/bench/measure.h"

namespace linalg::bench {

class Report {
 public:
  struct Options {
    // Standard output then gets only the rows and their header, and all else goes to standard error.
    bool csv = false;
    // These two are columns of the CSV, so that the rows of several runs can share a file.
    std::string device;
    std::optional<int> threads;
    double copy_bytes_per_second = 0;
    bool sparse = false;  // Whether a table has the sparse columns. CSV always does.
    int name_width = 0;   // Of a table's column of operations.
  };

  explicit Report(Options options) : options_(std::move(options)) {}

  void PrintNote(std::string_view text) const;
  // Flushed, so that a run that is cut short keeps its rows.
  void PrintRow(const Measurement& measurement);
  // For each operation and dtype.
  void PrintSummary() const;

 private:
  double FloorSeconds(const Measurement& measurement) const {
    return measurement.least_bytes / options_.copy_bytes_per_second;
  }

  Options options_;
  std::vector<Measurement> rows_;
};

}  // namespace linalg::bench
