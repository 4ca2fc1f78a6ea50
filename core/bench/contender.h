// The implementations that are timed against each other.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/bench/workload.h"
#include "core/ops/backend.h"

namespace linalg::bench {

// A back end's memory, and the lane that fills and reads it. Every method waits for its work.
struct Machine {
  absl::StatusOr<Array> Allocate(const View& view) const;
  absl::Status Copy(const Array& destination, const Array& source) const;
  absl::StatusOr<Array> Upload(const Array& array) const;
  absl::StatusOr<std::vector<Array>> Download(const std::vector<Array>& arrays) const;

  Backend& backend;
  Lane& lane;
};

// One implementation with one problem's data resident. The machine and the problem outlive it.
struct Contender {
  std::function<absl::Status()> run;  // Timed. Returns once the results are complete.
  std::vector<Array> results;         // In the machine's memory and the signature's order.
  // For a library that works in place: before each run, and not timed, `overwritten[i]` gets `originals[i]` again.
  std::vector<Array> originals;
  std::vector<Array> overwritten;
};

// The back end's kernel, called once for the whole batch, with row-major operands and results.
absl::StatusOr<Contender> OwnContender(const Machine& machine, const Problem& problem);

// The problem's operands in column-major order, as LAPACK wants them; `run` and `results` are left to the caller.
absl::StatusOr<Contender> InPlaceContender(const Machine& machine, const Problem& problem);

struct Vendor {
  std::string description;
  std::function<absl::StatusOr<Contender>(const Machine&, const Problem&)> contender;
};

// Loaded on demand, so that the benchmark also starts where OpenBLAS is not installed.
absl::StatusOr<Vendor> LoadOpenBlas();

// Only in builds with CUDA.
absl::StatusOr<Vendor> LoadCublas();

}  // namespace linalg::bench
