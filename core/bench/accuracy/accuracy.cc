#include "core/bench/accuracy/accuracy.h"

#include <algorithm>

#include "core/bench/accuracy/item_reader.h"
#include "core/bench/problems/sparse_problem.h"
#include "core/ops/info.h"
#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

constexpr int64_t kLargestWholeItem = 32;
constexpr int64_t kLargestEliminated = 128;

std::vector<int64_t> SampledItems(const Problem& problem, uint64_t seed) {
  const bool small = problem.is_sparse() ? problem.source->entries() <= 1 << 20 : problem.n <= kLargestWholeItem;
  if (!problem.is_sparse() && problem.n > 512 && problem.count > 1) return {0, problem.count - 1};
  return verify::SpreadIndices(problem.count, small ? 12 : 4, seed);
}

// The factors and pivots of one item, from the back end's LU, which is checked in its own right.
absl::StatusOr<Batches> Factored(Machine& machine, const Problem& problem, int64_t item) {
  const auto take = [&](DType dtype, int64_t rows, int64_t cols) {
    return machine.TakeMatrices(dtype, 1, rows, cols, Layout::kColumnMajor);
  };
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch lu, take(problem.dtype, problem.n, problem.n));
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch pivots, take(DType::kInt32, problem.n, 1));
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch info, take(DType::kInt32, 1, 1));
  LINALG_RETURN_IF_ERROR(
      machine.RunKernel(OperationNamed("lu_factor").name, 1, {ItemsFrom(problem.stored[0], item)}, {lu, pivots, info}));
  return Batches{lu, pivots};
}

absl::StatusOr<double> ItemError(Machine& machine, const Problem& problem, const Batches& results, int64_t index,
                                 uint64_t seed) {
  const bool sparse = problem.is_sparse();
  const int64_t lines = problem.n <= kLargestWholeItem ? kLargestWholeItem : 12;
  verify::Item item{.options = problem.options(),
                    .pattern = sparse ? &problem.source->pattern : nullptr,
                    .purpose = verify::Purpose::kTiming,
                    .most_rows = sparse ? 256 : lines,
                    .most_columns = sparse ? 4 : lines,
                    .seed = seed,
                    .from_vendor = problem.for_vendor};
  ItemReader reader(machine);
  for (size_t i = 0; i < problem.stored.size(); ++i) {
    item.operands.push_back(
        reader.Read(sparse && i == kSparseTables ? AbsentBatch() : problem.stored[i], index, sparse));
  }
  for (const MatrixBatch& result : results) item.results.push_back(reader.Read(result, index, sparse));
  if (problem.unfactored.present) item.shortcuts = {reader.Read(problem.unfactored, index)};
  if (problem.check().inputs == verify::Inputs::kUnitDeterminant && problem.n > kLargestEliminated) {
    LINALG_ASSIGN_OR_RETURN(const Batches factored, Factored(machine, problem, index));
    item.shortcuts = {reader.Read(factored[0], 0), reader.Read(factored[1], 0)};
  }
  const double error = problem.check().error(item);
  LINALG_RETURN_IF_ERROR(reader.status());
  return error;
}

}  // namespace

absl::StatusOr<double> WorstError(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed) {
  double worst = 0;
  for (const int64_t item : SampledItems(problem, seed)) {
    LINALG_ASSIGN_OR_RETURN(const double error,
                            ItemError(machine, problem, results, item, verify::RandomBits(seed, item)));
    worst = verify::Worse(worst, error);
  }
  return worst;
}

absl::StatusOr<bool> InfoIsRight(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed) {
  const std::optional<size_t> position = FindParameter(problem.operation->signature.results, "info");
  if (!position) return true;
  const MatrixBatch& info = results[*position];
  const int64_t highest = problem.is_sparse() || problem.reads_one_triangle() ? 0 : InfoNearlySingular(problem.n);
  LINALG_ASSIGN_OR_RETURN(const auto fault, machine.stream().FindIndexFault(info, problem.count, 0, highest));
  ItemReader reader(machine);
  const bool right = !fault && std::ranges::all_of(SampledItems(problem, seed), [&](int64_t item) {
    const double value = reader.Read(info, item)(0).real();
    return value == 0 || (value == highest && RealDTypeOf(problem.dtype) == DType::kFloat32);
  });
  LINALG_RETURN_IF_ERROR(reader.status());
  return right;
}

absl::StatusOr<int> MostIterations(Machine& machine, const Problem& problem, const Batches& results) {
  const MatrixBatch& iterations = results[*FindParameter(problem.operation->signature.results, "iterations")];
  std::vector<int32_t> counts(problem.count);
  LINALG_RETURN_IF_ERROR(machine.CopyBytes(reinterpret_cast<std::byte*>(counts.data()), ItemData(iterations, 0),
                                           problem.count * ItemBytes(iterations)));
  return *std::max_element(counts.begin(), counts.end());
}

}  // namespace linalg::bench
