// Prints measurements as they come, and then their means.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/bench/measure.h"

namespace linalg::bench {

class Report {
 public:
  // With `csv`, standard output gets only the rows and their header, and all else goes to standard error.
  Report(bool csv, double copy_bytes_per_second) : csv_(csv), copy_bytes_per_second_(copy_bytes_per_second) {}

  void PrintNote(std::string_view text) const;
  // Flushed, so that a run that is cut short keeps its rows.
  void PrintRow(const Measurement& measurement);
  // For each operation and dtype.
  void PrintSummary() const;

 private:
  double FloorSeconds(const Measurement& measurement) const { return measurement.least_bytes / copy_bytes_per_second_; }

  bool csv_;
  double copy_bytes_per_second_;
  std::vector<Measurement> rows_;
};

}  // namespace linalg::bench
