// iterative_solve.
#include <algorithm>

#include "core/cuda/operations.h"
#include "core/cuda/sparse/sparse_batch.h"
#include "core/cuda/sparse_solve/block_groups.h"
#include "core/cuda/tuning.h"
#include "core/ops/registry.h"

namespace linalg::cuda {
namespace {

int SumBytes(DType dtype) { return SizeOf(IsComplex(dtype) ? DType::kComplex128 : DType::kFloat64); }

void PlanSubstitutions(IterativeSolves& solves) {
  const Pattern& pattern = solves.a.pattern;
  const bool lu = solves.preconditioner == Preconditioner::kIlu0;
  solves.factoring = FactoringFor(pattern);
  solves.sweeps[0] = SweepFor(pattern, {Triangle::kLower, /*unit_diagonal=*/lu, Transpose::kNone}, 1);
  solves.sweeps[1] = SweepFor(pattern,
                              {lu ? Triangle::kUpper : Triangle::kLower, /*unit_diagonal=*/false,
                               lu ? Transpose::kNone : Transpose::kConjugateTranspose},
                              1);
}

Demand DemandOf(const IterativeSolves& solves) {
  const int64_t strips = solves.a.pattern.row_strips.strips;
  const int64_t most = std::max<int64_t>({strips, solves.a.pattern.rows >> kWarpBits, solves.sweeps[0].flow.warps});
  return {strips / tuning::kStripsPerBusyWarp,
          strips <= tuning::kMostStripsOfOneBlock ? std::min<int64_t>(most, kTeamBlockWarps) : most};
}

// Deals out the shared memory of a team that is one block, and scratch when that has run out.
class TeamMemory {
 public:
  TeamMemory(const Teams& teams, int64_t used_bytes, int64_t block_bytes, Scratch& scratch)
      : teams_(teams.count), used_bytes_(used_bytes), limit_(teams.blocks == 1 ? block_bytes : 0), scratch_(scratch) {}

  int64_t used_bytes() const { return used_bytes_; }

  bool FitsShared(int64_t bytes) const { return used_bytes_ + Aligned(bytes) <= limit_; }

  TeamArray Take(int64_t bytes, bool prefer_shared) {
    TeamArray array{.bytes = Aligned(bytes)};
    if (prefer_shared && FitsShared(bytes)) {
      array.shared_offset = used_bytes_;
      used_bytes_ += array.bytes;
    } else {
      array.memory = scratch_.Take<std::byte>(teams_ * array.bytes);
    }
    return array;
  }

 private:
  static int64_t Aligned(int64_t bytes) { return (bytes + 15) / 16 * 16; }

  int64_t teams_;
  int64_t used_bytes_;
  int64_t limit_;
  Scratch& scratch_;
};

void PlanTeams(IterativeSolves& solves, Scratch& scratch, const Device& device) {
  const Pattern& pattern = solves.a.pattern;
  const int64_t element_bytes = SizeOf(solves.x.dtype);
  const int sum_bytes = SumBytes(solves.x.dtype);
  const int blocks_per_processor = BlocksThatFit(device, kIterativeBlocksPerProcessor, StripBufferBytes(sum_bytes));

  const Demand demand = DemandOf(solves);
  const int64_t warps_per_item = device.processors() * blocks_per_processor * kTeamBlockWarps / solves.a.count;
  // Only warps that one column has no use for take others, since each group needs memory of its own.
  solves.groups = std::max<int64_t>(std::min(solves.x.cols, warps_per_item / std::max<int64_t>(demand.most, 1)), 1);
  solves.teams = FormTeams(device, blocks_per_processor, solves.a.count * solves.groups, demand, scratch);

  const int warps = solves.teams.block_warps;
  const int64_t block_bytes = device.shared_bytes() / (kTeamBlockWarps / warps * blocks_per_processor);
  TeamMemory memory(solves.teams, warps * StripBufferBytes(sum_bytes), block_bytes - kBlockOverheadBytes, scratch);
  const bool substitutes = Substitutes(solves.preconditioner);
  const int64_t entry_bytes = pattern.entries * element_bytes;
  solves.vectors = memory.Take(element_bytes * pattern.rows * kIterationVectors, !substitutes);
  if (memory.FitsShared(entry_bytes) || !pattern.in_order || solves.a.values.row_stride != 1) {
    solves.entries = memory.Take(entry_bytes, /*prefer_shared=*/true);
  }
  if (substitutes) solves.factors = memory.Take(entry_bytes, /*prefer_shared=*/false);
  if (pattern.row_strips.long_lines > 0) {
    solves.piece_sums = memory.Take(int64_t{sum_bytes} * pattern.row_strips.strips, /*prefer_shared=*/true);
  }
  solves.shared_bytes = memory.used_bytes();
  solves.teams.slice_kilocycles = tuning::kIterationSliceKilocycles;
  solves.bookmark = memory.Take(kBookmarkBytes, /*prefer_shared=*/false);
  solves.parked = memory.Take(solves.shared_bytes - warps * StripBufferBytes(sum_bytes), /*prefer_shared=*/false);
}

IterativeSolves PlanSolves(const KernelCall& call, Scratch& scratch, const Device& device) {
  const auto settings = IterativeSettings::From(*call.attributes, call.patterns[0].rows);
  IterativeSolves solves{.a = SparseOperandOf(call),
                         .method = settings.method,
                         .preconditioner = settings.preconditioner,
                         .rtol = settings.rtol.value_or(-1),
                         .max_iterations = settings.max_iterations,
                         .b = call.operands[2],
                         .x0 = call.operands[3],
                         .x = call.results[0],
                         .info = call.results[1],
                         .iterations = call.results[2],
                         .residual = call.results[3]};
  if (Substitutes(settings.preconditioner)) PlanSubstitutions(solves);
  PlanTeams(solves, scratch, device);
  return solves;
}

}  // namespace

void AddIterativeSolveKernels(KernelTable& table, const Device& device, TeamRoom& room) {
  AddKernels<AfterSumming<TeamLaunch<PlanSolves, LaunchIterativeSolves>>>(table, IterativeSolveOperation(), device,
                                                                          room);
}

}  // namespace linalg::cuda
