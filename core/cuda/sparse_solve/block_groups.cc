#include "core/cuda/sparse_solve/block_groups.h"

#include <algorithm>
#include <cmath>

#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

constexpr int64_t kWarpLanes = 1 << kWarpBits;

int LaneBitsFor(double mean_terms, int64_t terms_per_lane) {
  int bits = 0;
  while (bits < kWarpBits && terms_per_lane << bits < mean_terms) ++bits;
  return bits;
}

Flow FlowFor(double sums, int lane_bits, int32_t levels, int64_t levels_ahead) {
  const double all_warps = std::ceil(sums / (kWarpLanes >> lane_bits));
  const double warps = std::max<double>(all_warps * levels_ahead / std::max(levels, 1), kTeamBlockWarps);
  return {static_cast<int32_t>(std::clamp<double>(std::min(warps, all_warps), 1, INT32_MAX)), lane_bits};
}

}  // namespace

int BlocksThatFit(const Device& device, int most, int64_t shared_bytes_per_warp) {
  return std::min<int64_t>(most,
                           device.shared_bytes() / (kTeamBlockWarps * shared_bytes_per_warp + kBlockOverheadBytes));
}

Teams FormTeams(const Device& device, int blocks_per_processor, int64_t tasks, Demand demand, Scratch& scratch) {
  const int64_t all_blocks =
      std::max<int64_t>(device.processors() * blocks_per_processor * tuning::kTeamPercent / 100, 1);
  const int64_t all_warps = all_blocks * kTeamBlockWarps;
  const int64_t least = std::clamp<int64_t>(demand.least, 1, kTeamBlockWarps);
  const int64_t warps = std::max(std::min(all_warps / tasks, demand.most), least);
  Teams teams;
  teams.block_warps = std::min<int64_t>(warps, kTeamBlockWarps);
  teams.blocks = warps / teams.block_warps;
  teams.count = std::min<int64_t>(tasks, int64_t{kTeamBlockWarps} / teams.block_warps * all_blocks / teams.blocks);
  if (teams.blocks > 1) {
    teams.room =
        std::clamp<int64_t>(int64_t{TeamRoom::kWhole} * teams.count * teams.blocks / all_blocks, 1, TeamRoom::kWhole);
    teams.arrivals = scratch.Take<uint32_t>(teams.count * kArrivalsApart);
    teams.partials = scratch.Take<double>(teams.count * teams.blocks * 2 * kMostTeamReduction);
  }
  return teams;
}

Demand DemandOf(Flow flow, int64_t elements) {
  const int64_t passing_warps = elements / (kWarpLanes * tuning::kElementsPerTeamThread);
  return {std::max<int64_t>(passing_warps, flow.warps / kTeamBlockWarps), std::max<int64_t>(passing_warps, flow.warps)};
}

Factoring FactoringFor(const PatternInfo& pattern) {
  const double mean_terms = 1.0 * pattern.lower_entries / std::max(pattern.rows, 1);
  if (mean_terms >= tuning::kFewestTermsOfFactoredRows &&
      std::max(pattern.longest_row, pattern.longest_column) <= kLongestFactoredRow) {
    return {FlowFor(pattern.rows, kWarpBits, pattern.lower_levels, tuning::kRowLevelsAhead), /*by_rows=*/true};
  }
  return {FlowFor(pattern.entries, LaneBitsFor(mean_terms, tuning::kFactorTermsPerLane), pattern.lower_levels,
                  tuning::kLevelsAhead)};
}

Sweep SweepFor(const Pattern& pattern, const TriangularSettings& settings, int64_t columns) {
  const bool lower = settings.triangle == Triangle::kLower;
  const bool transposed = settings.trans != Transpose::kNone;
  const Schedule& schedule = lower ? pattern.lower : pattern.upper;
  const double terms = lower ? pattern.lower_entries : 1.0 * pattern.entries - pattern.lower_entries - pattern.rows;
  const int lane_bits = LaneBitsFor(terms / std::max(pattern.rows, 1), tuning::kSubstitutionTermsPerLane);
  return {.lines = pattern.RowsOf(transposed),
          .order = schedule.rows,
          .backwards = transposed,
          .forward = lower != transposed,
          .unit_diagonal = settings.unit_diagonal,
          .whole_diagonal = pattern.missing_diagonal == kNoIndex,
          .conjugate = settings.trans == Transpose::kConjugateTranspose,
          .flow = FlowFor(1.0 * pattern.rows * columns, lane_bits, schedule.levels, tuning::kLevelsAhead)};
}

}  // namespace linalg::cuda
