// Where a sparse case gets its pattern, and perhaps its values: a generator, or the files that pack.py writes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/sparse/analysis.h"
#include "core/verify/inputs/patterns.h"
#include "core/verify/matrix.h"

namespace linalg::bench {

// A square CSR pattern whose rows are sorted and distinct. Checks and vendors use these arrays, and only our kernels
// use the analysis.
struct SparseSource {
  int64_t n() const { return pattern.rows(); }
  int64_t entries() const { return pattern.entries(); }
  int64_t given_items() const { return std::ssize(values) / entries(); }

  std::string name;
  verify::Csr pattern;
  verify::Line values;            // Of whole items; none makes them random.
  verify::Line right_hand_sides;  // One for each of those items, or none.
  AnalyzedPattern analyzed;
};

inline constexpr std::string_view kPatternForms = "grid2d:SIDE, grid3d:SIDE, random:N:K, uneven:N:K or file:FOLDER";

// `description` has one of kPatternForms. It always gives the same pattern, or throws StatusError.
std::shared_ptr<const SparseSource> MakeSparseSource(const std::string& description);

}  // namespace linalg::bench
