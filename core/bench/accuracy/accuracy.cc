#include "core/bench/accuracy/accuracy.h"

#include <algorithm>

#include "core/bench/accuracy/item_reader.h"
#include "core/ops/info.h"

namespace linalg::bench {
namespace {

constexpr int64_t kLargestWholeItem = 32;
constexpr int64_t kLargestEliminated = 128;

double ItemError(Machine& machine, const Problem& problem, const Batches& results, int64_t index, uint64_t seed) {
  const bool sparse = problem.is_sparse();
  const int64_t lines = problem.n <= kLargestWholeItem ? kLargestWholeItem : 12;
  verify::Item item{.options = problem.options,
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
    // The back end's LU is checked in its own right.
    const Batches lu = {machine.TakeMatrices(problem.dtype, 1, problem.n, problem.n),
                        machine.TakeMatrices(DType::kInt32, 1, problem.n, 1),
                        machine.TakeMatrices(DType::kInt32, 1, 1, 1)};
    machine.RunKernel("lu_factor", 1, {ItemsFrom(problem.stored[0], index)}, lu);
    item.shortcuts = {reader.Read(lu[0], 0), reader.Read(lu[1], 0)};
  }
  return problem.check().error(item);
}

}  // namespace

std::vector<int64_t> SampledItems(const Problem& problem, uint64_t seed) {
  const bool small = problem.is_sparse() ? problem.source->entries() <= 1 << 20 : problem.n <= kLargestWholeItem;
  if (!problem.is_sparse() && problem.n > 512 && problem.count > 1) return {0, problem.count - 1};
  return verify::SpreadIndices(problem.count, small ? 12 : 4, seed);
}

double WorstError(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed) {
  double worst = 0;
  for (const int64_t item : SampledItems(problem, seed)) {
    worst = verify::Worse(worst, ItemError(machine, problem, results, item, verify::RandomBits(seed, item)));
  }
  return worst;
}

bool InfoIsRight(Machine& machine, const Problem& problem, const Batches& results, uint64_t seed) {
  const std::optional<size_t> position = FindParameter(problem.operation->signature.results, "info");
  if (!position) return true;
  const MatrixBatch& info = results[*position];
  const bool never_fails = problem.is_sparse() || problem.reads_one_triangle() || problem.is_decomposition();
  const int64_t highest = never_fails ? 0 : InfoNearlySingular(problem.n);
  if (machine.stream().FindIndexFault(info, problem.count, 0, highest).value()) return false;
  ItemReader reader(machine);
  return std::ranges::all_of(SampledItems(problem, seed), [&](int64_t item) {
    const double value = reader.Read(info, item)(0).real();
    return value == 0 || (value == highest && RealDTypeOf(problem.dtype) == DType::kFloat32);
  });
}

}  // namespace linalg::bench
