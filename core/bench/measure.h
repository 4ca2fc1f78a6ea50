// Times our kernel and the vendor's routines on one case, by one clock, each until its results are complete.
#pragma once

#include <optional>
#include <string>

#include "core/bench/vendors/vendor.h"

namespace linalg::bench {

struct Effort {
  int cold_runs = 1;
  int hot_runs = 7;
  double hot_seconds = 0;  // Hot runs stop early once they have taken this long together.
  // A vendor's loop is timed on the first items that take about this long, and its time is scaled to the batch.
  std::optional<double> loop_seconds;
};

struct Score {
  std::string name;
  double first_seconds = 0;
  double seconds = 0;  // The median of the hot runs.
  double error = 0;
};

struct Measurement {
  bool right() const { return own.error < spec.check().limit && info_is_right; }

  Case spec;
  std::optional<double> flops;  // Unknown for an iteration.
  int64_t least_bytes = 0;
  Score own;
  bool info_is_right = false;
  std::optional<double> lapack_difference;
  std::optional<int> iterations;  // The most of any item.
  std::optional<Score> vendor;    // The fastest of its routines; for a report, our own plain solve.
};

// `vendor` may be null. A routine of its that fails or is far from right is left out, with a line on standard error.
Measurement Measure(Machine& machine, Vendor* vendor, const Case& spec, const Effort& effort, uint64_t seed);

// Bytes read and written each second by a plain copy of `bytes`.
double MeasureCopyRate(Machine& machine, int64_t bytes);

}  // namespace linalg::bench
