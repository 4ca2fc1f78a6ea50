// iterative_solve.
#include <algorithm>

#include "core/cuda/operations.h"
#include "core/cuda/sparse/sparse_batch.h"
#include "core/cuda/sparse_solve/block_groups.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

int SumBytes(DType dtype) { return SizeOf(IsComplex(dtype) ? DType::kComplex128 : DType::kFloat64); }

void PlanSubstitutions(IterativeSolves& solves) {
  const Pattern& pattern = solves.a.pattern;
  const bool lu = !solves.cholesky;
  solves.factoring = FactoringFor(pattern);
  solves.substitutions[0] = PlanSubstitution(pattern, {Triangle::kLower, /*unit_diagonal=*/lu, Transpose::kNone}, 1);
  solves.substitutions[1] = PlanSubstitution(pattern,
                                             {lu ? Triangle::kUpper : Triangle::kLower, /*unit_diagonal=*/false,
                                              lu ? Transpose::kNone : Transpose::kConjugateTranspose},
                                             1);
}

Demand DemandOf(const IterativeSolves& solves) {
  const int64_t segments = solves.a.pattern.row_segments.segments;
  const int64_t most =
      std::max<int64_t>({segments, solves.a.pattern.rows >> kWarpBits, solves.substitutions[0].schedule.warps});
  return {segments / tuning::kSegmentsPerBusyWarp,
          segments <= tuning::kMostSegmentsOfOneBlock ? std::min<int64_t>(most, kGroupBlockWarps) : most};
}

// Deals out the shared memory of a block group that is one block, and scratch when that has run out.
class BlockGroupMemory {
 public:
  BlockGroupMemory(const BlockGroups& block_groups, int64_t used_bytes, int64_t block_bytes, Scratch& scratch)
      : block_groups_(block_groups.count),
        used_bytes_(used_bytes),
        limit_(block_groups.blocks == 1 ? block_bytes : 0),
        scratch_(scratch) {}

  int64_t used_bytes() const { return used_bytes_; }

  bool FitsShared(int64_t bytes) const { return used_bytes_ + Aligned(bytes) <= limit_; }

  BlockGroupArray Take(int64_t bytes, bool prefer_shared) {
    BlockGroupArray array{.bytes = Aligned(bytes)};
    if (prefer_shared && FitsShared(bytes)) {
      array.shared_offset = used_bytes_;
      used_bytes_ += array.bytes;
    } else {
      array.memory = scratch_.Take<std::byte>(block_groups_ * array.bytes);
    }
    return array;
  }

 private:
  static int64_t Aligned(int64_t bytes) { return (bytes + 15) / 16 * 16; }

  int64_t block_groups_;
  int64_t used_bytes_;
  int64_t limit_;
  Scratch& scratch_;
};

void PlanBlockGroups(IterativeSolves& solves, Scratch& scratch, const Device& device) {
  const Pattern& pattern = solves.a.pattern;
  const int64_t element_bytes = SizeOf(solves.x.dtype);
  const int sum_bytes = SumBytes(solves.x.dtype);
  const int blocks_per_processor = BlocksThatFit(device, kIterativeBlocksPerProcessor, SegmentBufferBytes(sum_bytes));

  const Demand demand = DemandOf(solves);
  const int64_t warps_per_item = device.processors() * blocks_per_processor * kGroupBlockWarps / solves.a.count;
  // Only warps that one column has no use for take others, since each group needs memory of its own.
  solves.groups = std::max<int64_t>(std::min(solves.x.cols, warps_per_item / std::max<int64_t>(demand.most, 1)), 1);
  solves.block_groups = FormBlockGroups(device, blocks_per_processor, solves.a.count * solves.groups, demand, scratch);

  const int warps = solves.block_groups.block_warps;
  const int64_t block_bytes = device.shared_bytes() / (kGroupBlockWarps / warps * blocks_per_processor);
  BlockGroupMemory memory(solves.block_groups, warps * SegmentBufferBytes(sum_bytes), block_bytes - kBlockOverheadBytes,
                          scratch);
  const bool substitutes = solves.substitutes;
  const int64_t entry_bytes = pattern.entries * element_bytes;
  solves.vectors = memory.Take(element_bytes * pattern.rows * kIterationVectors, !substitutes);
  if (memory.FitsShared(entry_bytes) || !pattern.in_order || solves.a.values.row_stride != 1) {
    solves.entries = memory.Take(entry_bytes, /*prefer_shared=*/true);
  }
  if (substitutes) solves.factors = memory.Take(entry_bytes, /*prefer_shared=*/false);
  if (pattern.row_segments.long_rows > 0) {
    solves.piece_sums = memory.Take(int64_t{sum_bytes} * pattern.row_segments.segments, /*prefer_shared=*/true);
  }
  solves.shared_bytes = memory.used_bytes();
  solves.block_groups.slice_kilocycles = tuning::kIterationSliceKilocycles;
  solves.bookmark = memory.Take(kBookmarkBytes, /*prefer_shared=*/false);
  solves.parked = memory.Take(solves.shared_bytes - warps * SegmentBufferBytes(sum_bytes), /*prefer_shared=*/false);
}

IterativeSolves PlanSolves(const KernelCall& call, Scratch& scratch, const Device& device) {
  const auto settings = IterativeSettings::From(*call.attributes, call.patterns[0].rows);
  IterativeSolves solves{.a = SparseOperandOf(call),
                         .cg = settings.method == IterativeMethod::kCg,
                         .preconditioned = settings.preconditioner != Preconditioner::kNone,
                         .substitutes = settings.preconditioner >= Preconditioner::kIlu0,
                         .cholesky = settings.preconditioner == Preconditioner::kIc0,
                         .rtol = settings.rtol.value_or(-1),
                         .max_iterations = settings.max_iterations,
                         .b = call.operands[2],
                         .x0 = call.operands[3],
                         .x = call.results[0],
                         .info = call.results[1],
                         .iterations = call.results[2],
                         .residual = call.results[3]};
  if (solves.substitutes) PlanSubstitutions(solves);
  PlanBlockGroups(solves, scratch, device);
  return solves;
}

const Registration kKernels([](const Registry& registry) {
  registry.Add<AfterSumming<BlockGroupLaunch<PlanSolves, LaunchIterativeSolves>>>("iterative_solve", registry.device,
                                                                                  registry.limiter);
});

}  // namespace
}  // namespace linalg::cuda
