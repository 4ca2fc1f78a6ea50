// From a pattern in any format to the tables that kernels read.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/sparse/format.h"
#include "core/sparse/pattern.h"

namespace linalg {

struct AnalyzedPattern {
  Pattern pattern() const { return {info, tables.data()}; }

  PatternInfo info;
  std::vector<int32_t> tables;
};

// The most host memory that Analyze() takes, its result included.
int64_t AnalysisBytes(int64_t rows, int64_t columns, int64_t stored);

// Takes time in proportion to that memory, and asks `check_stop` between its passes.
absl::StatusOr<AnalyzedPattern> Analyze(
    const PatternArrays& pattern, absl::FunctionRef<absl::Status()> check_stop = [] { return absl::OkStatus(); });

}  // namespace linalg
