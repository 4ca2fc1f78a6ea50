// sparse_triangular_solve, ilu0 and ic0.
#include "core/cuda/sparse_solve/factoring.cuh"
#include "core/cuda/sparse_solve/sparse_substitution.cuh"

namespace linalg::cuda {
namespace {

template <class T, bool kByRows = false>
constexpr int kBlocksPerProcessor = TriangularBlocksPerProcessor(sizeof(T), kByRows);

// Returns whether the item is OK. The result of one that is not becomes NaN.
template <class T>
__device__ bool Report(const PatternInfo& pattern, Singularities found, const SingularityReports& reports,
                       const MatrixBatch& result, int64_t item) {
  const int32_t info = found.Info(pattern);
  if (RankInBlockGroup() == 0) {
    At<int32_t>(reports.info, item) = info;
    At<int32_t>(reports.symbolic_row, item) = pattern.ReportedRow(found.symbolic_row);
    At<int32_t>(reports.numeric_row, item) = pattern.ReportedRow(found.numeric_row);
  }
  if (info != 0) FillItem(result, item, NotANumber<T>());
  return info == 0;
}

template <class T>
__device__ FaultFlags InspectTriangle(const TriangularSolves& p, Entries<T> entries) {
  const Pattern& pattern = p.a.pattern;
  FaultFlags faults;
  ForOwn(pattern.entries, [&](int32_t ordinal) {
    const int32_t row = pattern.factoring.rows[ordinal];
    const int32_t entry = pattern.factoring.EntryAt(ordinal, row);
    const int32_t column = pattern.by_row.indices[entry];
    if (column == row ? p.substitution.unit_diagonal : (column < row) != p.lower) return;
    const T value = entries[entry];
    faults.NoteValue(value);
    if (column == row && Modulus(value) <= p.tolerance) faults.NoteSingular(row);
  });
  return faults;
}

// The triangle is read a second time only if the solve casts doubt on it.
template <class T>
__global__ __launch_bounds__(kGroupBlockThreads, kBlocksPerProcessor<T>) void TriangularSolveKernel(
    const __grid_constant__ TriangularSolves p) {
  BlockGroup block_group(p.block_groups);
  const int32_t symbolic_row = p.substitution.unit_diagonal ? kNoIndex : p.a.pattern.missing_diagonal;
  block_group.ForEachTask(p.a.count, [&](int64_t item) {
    const auto entries = Entries<T>::Of(p.a, item);
    bool suspect = true;
    if (symbolic_row == kNoIndex && p.x.cols > 0) {
      FillItem(p.x, item, Pending<T>());
      SyncBlockGroup(p.block_groups);
      SparseSubstitution<T> work{p.substitution,       entries,  ItemOf<const T>(p.b, item),
                                 ItemOf<T>(p.x, item), p.x.cols, p.tolerance};
      RunSchedule<T>(p.block_groups, p.substitution.schedule, work);
      suspect = block_group.Any(work.suspect);
    }
    const Singularities found =
        suspect ? InspectTriangle(p, entries).OfBlockGroup(block_group, symbolic_row) : Singularities{};
    Report<T>(p.a.pattern, found, p.reports, p.x, item);
  });
}

template <class T, bool kByRows>
__global__ __launch_bounds__(kGroupBlockThreads, kBlocksPerProcessor<T, kByRows>) void IncompleteFactorKernel(
    const __grid_constant__ IncompleteFactorizations p) {
  BlockGroup block_group(p.block_groups);
  const Pattern& pattern = p.a.pattern;
  block_group.ForEachTask(p.a.count, [&](int64_t item) {
    T* const result = ItemOf<T>(p.factors, item).data;
    T* const factors =
        pattern.in_order ? result : reinterpret_cast<T*>(p.entries) + int64_t{pattern.entries} * BlockGroupIndex();
    const FaultFlags faults = FactorIncompletely<kByRows, T>(
        p.block_groups, p.factoring.schedule, {pattern, p.cholesky, p.tolerance, Entries<T>::Of(p.a, item), factors});
    const Singularities found = faults.OfBlockGroup(block_group, pattern.missing_diagonal);
    if (!Report<T>(pattern, found, p.reports, p.factors, item) || pattern.in_order) return;
    ForOwn(pattern.stored, [&](int32_t position) {
      const int32_t entry = pattern.EntryStoredAt(position);
      result[position] = entry == kNoIndex ? T{} : factors[entry];
    });
  });
}

}  // namespace

cudaError_t LaunchTriangularSolves(cudaStream_t stream, const TriangularSolves& solves) {
  return WithDeviceScalar(solves.x.dtype,
                          [&]<class T>() { return LaunchBlockGroups(stream, TriangularSolveKernel<T>, solves); });
}

cudaError_t LaunchIncompleteFactorizations(cudaStream_t stream, const IncompleteFactorizations& factorizations) {
  return WithDeviceScalar(factorizations.factors.dtype, [&]<class T>() {
    const int row_bytes = factorizations.block_groups.block_warps * sizeof(RowBuffer<T>);
    if (factorizations.factoring.by_rows)
      return LaunchBlockGroups(stream, IncompleteFactorKernel<T, true>, factorizations, row_bytes);
    return LaunchBlockGroups(stream, IncompleteFactorKernel<T, false>, factorizations);
  });
}

}  // namespace linalg::cuda
