// sparse_triangular_solve, ilu0 and ic0.
#include "core/cuda/operations.h"
#include "core/cuda/sparse/sparse_batch.h"
#include "core/cuda/sparse_solve/block_groups.h"

namespace linalg::cuda {
namespace {

SingularityReports ReportsOf(const KernelCall& call) { return {call.results[1], call.results[2], call.results[3]}; }

BlockGroups BlockGroupsFor(const KernelCall& call, Scratch& scratch, const Device& device, Demand demand,
                           bool by_rows = false) {
  const int element_bytes = SizeOf(call.results[0].dtype);
  const int blocks = BlocksThatFit(device, TriangularBlocksPerProcessor(element_bytes, by_rows),
                                   by_rows ? RowBufferBytes(element_bytes) : 0);
  return FormBlockGroups(device, blocks, call.count, demand, scratch);
}

TriangularSolves PlanSolves(const KernelCall& call, Scratch& scratch, const Device& device) {
  const SparseBatch a = SparseOperandOf(call);
  const auto settings = TriangularSettings::From(*call.attributes);
  const MatrixBatch& x = call.results[0];
  const SubstitutionPlan substitution = PlanSubstitution(a.pattern, settings, x.cols);
  return {.a = a,
          .lower = settings.triangle == Triangle::kLower,
          .tolerance = settings.tolerance,
          .substitution = substitution,
          .b = call.operands[2],
          .x = x,
          .reports = ReportsOf(call),
          .block_groups = BlockGroupsFor(call, scratch, device,
                                         DemandOf(substitution.schedule, x.rows * x.cols + a.pattern.entries / 2))};
}

template <bool kCholesky>
IncompleteFactorizations PlanFactorizations(const KernelCall& call, Scratch& scratch, const Device& device) {
  const SparseBatch a = SparseOperandOf(call);
  const Factoring factoring = FactoringFor(a.pattern);
  const BlockGroups block_groups =
      BlockGroupsFor(call, scratch, device, DemandOf(factoring.schedule, a.pattern.stored), factoring.by_rows);
  const int64_t entries = a.pattern.in_order ? 0 : int64_t{block_groups.count} * a.pattern.entries;
  return {.a = a,
          .cholesky = kCholesky,
          .tolerance = PivotTolerance(*call.attributes),
          .factoring = factoring,
          .factors = call.results[0],
          .reports = ReportsOf(call),
          .block_groups = block_groups,
          .entries = scratch.Take<std::byte>(entries * SizeOf(a.values.dtype))};
}

using Solves = AfterSumming<BlockGroupLaunch<PlanSolves, LaunchTriangularSolves>>;
template <bool kCholesky>
using Factorizations = AfterSumming<BlockGroupLaunch<PlanFactorizations<kCholesky>, LaunchIncompleteFactorizations>,
                                    /*kResultHasPattern=*/true>;

const Registration kKernels([](const Registry& registry) {
  registry.Add<Solves>("sparse_triangular_solve", registry.device, registry.limiter);
  registry.Add<Factorizations<false>>("ilu0", registry.device, registry.limiter);
  registry.Add<Factorizations<true>>("ic0", registry.device, registry.limiter);
});

}  // namespace
}  // namespace linalg::cuda
