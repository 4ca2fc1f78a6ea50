#include <algorithm>

#include "core/bench/problems/problem.h"

namespace linalg::bench {
namespace {

// A prime, so that a kernel that mixes up the items of a group meets different values.
constexpr int64_t kRandomItems = 13;
constexpr int64_t kLargestDenseOrder = 2048;
constexpr double kMostDenseBytes = int64_t{4} << 30;

// Fills the dense `batch` with the items of `given`, or else with random sparse values, over and over.
void Repeat(Machine& machine, const Case& spec, const MatrixBatch& batch, const verify::Line& given, uint64_t seed) {
  const int64_t items = std::min(spec.count, given.empty() ? kRandomItems : spec.source->given_items());
  const Buffer host = AllocateHost(items * ItemBytes(batch)).value();
  if (given.empty()) {
    FillOperand(verify::DenseItems(host.data(), spec.dtype, {batch.rows}), items, seed, spec.check(), kSparseValues,
                verify::Purpose::kTiming, spec.options, spec.source->pattern);
  } else {
    verify::Narrow(std::span(given).first(items * batch.rows), spec.dtype, host.data());
  }
  machine.CopyBytes(batch.data, host.data(), host.size());
  for (int64_t filled = items; filled < spec.count; filled *= 2) {
    machine.CopyBytes(ItemData(batch, filled), batch.data, std::min(filled, spec.count - filled) * ItemBytes(batch));
  }
}

bool HasImaginaryParts(const verify::Line& line) {
  return std::ranges::any_of(line, [](verify::Scalar value) { return value.imag() != 0; });
}

}  // namespace

void CheckSparseCase(const Case& spec) {
  const verify::Options& options = spec.options;
  const SparseSource& source = *spec.source;
  const auto refuse = [&](std::string_view why) { Throw("{} on {}: {}", spec.operation->name, source.name, why); };
  if (options.trans != Transpose::kNone || options.trans_b != Transpose::kNone || options.beta != 0.0 ||
      spec.leading_dimension != 0) {
    refuse("--trans, --trans-b, --beta and --ld are only for dense operations");
  }
  const bool divides = spec.Is("iterative_solve") ? options.preconditioner != Preconditioner::kNone
                                                  : !spec.Is("sparse_gemm", "sparse_gemv");
  if (const int32_t row = source.analyzed.info.missing_diagonal; divides && row != kNoIndex) {
    refuse(fmt::format("row {}, counted from 0, has no diagonal entry", row));
  }
  if (!IsComplex(spec.dtype) && (HasImaginaryParts(source.values) || HasImaginaryParts(source.right_hand_sides))) {
    refuse(fmt::format("its values are complex, but --dtype has {}", NameOf(spec.dtype)));
  }
}

void AddSparseOperands(Machine& machine, Problem& problem, uint64_t seed) {
  const SparseSource& source = *problem.source;
  const std::vector<int32_t>& tables = source.analyzed.tables;
  Batches& stored = problem.stored;
  stored[kSparseValues] = machine.TakeMatrices(problem.dtype, problem.count, source.entries(), 1, Layout::kRowMajor);
  Repeat(machine, problem, stored[kSparseValues], source.values, seed);
  stored[kSparseTables] = {machine.Upload(tables), DType::kInt32, std::ssize(tables), 1, /*item_stride=*/0, 1, 1};
  if (stored.size() > kSparseB && !source.right_hand_sides.empty() && problem.right_hand_sides == 1) {
    Repeat(machine, problem, stored[kSparseB], source.right_hand_sides, seed);
  }
}

std::optional<Problem> AsDenseSolve(Machine& machine, const Problem& problem) {
  const int64_t n = problem.n;
  if (n > kLargestDenseOrder || static_cast<double>(problem.count) * n * n * SizeOf(problem.dtype) > kMostDenseBytes) {
    return std::nullopt;
  }
  const MatrixBatch a = machine.TakeMatrices(problem.dtype, problem.count, n, n);
  const Batches sparse = {problem.stored[kSparseValues], problem.stored[kSparseTables]};
  machine.PrepareKernel("sparse_to_dense", problem.count, sparse, {a}, {}, problem.binding.patterns)(problem.count);
  Problem dense{{&OperationNamed("solve"), problem.dtype, n, problem.right_hand_sides, problem.count}};
  dense.operands = dense.stored = {a, problem.stored[kSparseB]};
  return dense;
}

}  // namespace linalg::bench
