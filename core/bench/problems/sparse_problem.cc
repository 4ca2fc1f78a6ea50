#include "core/bench/problems/sparse_problem.h"

#include <algorithm>

#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

// A prime, so that a kernel that mixes up the items of a group meets different values.
constexpr int64_t kRandomItems = 13;
constexpr int64_t kLargestDenseOrder = 2048;
constexpr double kMostDenseBytes = int64_t{4} << 30;

int64_t DistinctItems(const Case& spec) {
  return std::min(spec.count, spec.source->values.empty() ? kRandomItems : spec.source->given_items());
}

absl::StatusOr<Buffer> GivenOnHost(DType dtype, const verify::Line& given, int64_t size) {
  LINALG_ASSIGN_OR_RETURN(Buffer host, AllocateHost(size * SizeOf(dtype)));
  verify::Narrow(std::span(given).first(size), dtype, host.data());
  return host;
}

absl::StatusOr<Buffer> ValuesOnHost(const Case& spec, uint64_t seed) {
  const SparseSource& source = *spec.source;
  const int64_t items = DistinctItems(spec);
  if (!source.values.empty()) return GivenOnHost(spec.dtype, source.values, items * source.entries());
  LINALG_ASSIGN_OR_RETURN(Buffer host, AllocateHost(items * source.entries() * SizeOf(spec.dtype)));
  FillSparse({host.data(), spec.dtype, source.entries(), 1, source.entries(), 1, 1}, items, seed, spec.check(),
             spec.options(), source.pattern, verify::Purpose::kTiming);
  return host;
}

// Fills `count` dense items with those in `host`, over and over.
absl::Status Repeat(Machine& machine, const Buffer& host, const MatrixBatch& batch, int64_t count) {
  std::byte* const data = ItemData(batch, 0);
  const int64_t bytes = count * ItemBytes(batch);
  LINALG_RETURN_IF_ERROR(machine.CopyBytes(data, host.data(), host.size()));
  for (int64_t filled = host.size(); filled < bytes; filled *= 2) {
    LINALG_RETURN_IF_ERROR(machine.CopyBytes(data + filled, data, std::min(filled, bytes - filled)));
  }
  return absl::OkStatus();
}

absl::StatusOr<MatrixBatch> MakeB(Machine& machine, const Case& spec, uint64_t seed) {
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch b, machine.TakeMatrices(spec.dtype, spec.count, spec.n,
                                                                    spec.right_hand_sides, spec.variant.layout));
  const verify::Line& given = spec.source->right_hand_sides;
  if (given.empty() || spec.right_hand_sides != 1) {
    LINALG_RETURN_IF_ERROR(machine.Fill(verify::FillFor(b, spec.count, seed)));
    return b;
  }
  LINALG_ASSIGN_OR_RETURN(const Buffer host, GivenOnHost(spec.dtype, given, DistinctItems(spec) * spec.n));
  LINALG_RETURN_IF_ERROR(Repeat(machine, host, b, spec.count));
  return b;
}

bool HasImaginaryParts(const verify::Line& line) {
  return std::any_of(line.begin(), line.end(), [](std::complex<double> value) { return value.imag() != 0; });
}

}  // namespace

bool IsSparseProduct(const Case& spec) {
  return spec.Is(OperationNamed("sparse_gemm")) || spec.Is(OperationNamed("sparse_gemv"));
}

bool IsIncompleteFactorization(const Case& spec) {
  return spec.Is(OperationNamed("ilu0")) || spec.Is(OperationNamed("ic0"));
}

absl::Status CheckSparseCase(const Case& spec) {
  const Variant& variant = spec.variant;
  const SparseSource& source = *spec.source;
  const auto refuse = [&](std::string_view why) {
    return Error(Reason::kInvalidParameter, "{} on {}: {}", spec.operation->name, source.name, why);
  };
  if (variant.trans != Transpose::kNone || variant.trans_b != Transpose::kNone || variant.beta != 0 ||
      variant.leading_dimension != 0) {
    return refuse("--trans, --trans-b, --beta and --ld are only for dense operations");
  }
  const bool divides = spec.Is(OperationNamed("iterative_solve")) ? variant.preconditioner != Preconditioner::kNone
                                                                  : !IsSparseProduct(spec);
  if (const int32_t row = source.analyzed.info.missing_diagonal; divides && row != kNoIndex) {
    return refuse(fmt::format("row {}, counted from 0, has no diagonal entry", row));
  }
  if (!IsComplex(spec.dtype) && (HasImaginaryParts(source.values) || HasImaginaryParts(source.right_hand_sides))) {
    return refuse(fmt::format("its values are complex, but --dtype has {}", NameOf(spec.dtype)));
  }
  return CheckShape(Dims{spec.count, std::max(source.entries(), spec.n * spec.right_hand_sides)});
}

std::vector<std::optional<View>> SparseOperandViews(const Case& spec, int64_t count) {
  std::vector<std::optional<View>> views(spec.operation->signature.operands.size());
  views[kSparseValues] = View::Dense(spec.dtype, {count, spec.source->entries()});
  views[kSparseTables] = View::Dense(DType::kInt32, {std::ssize(spec.source->analyzed.tables)});
  if (IsIncompleteFactorization(spec)) return views;
  Dims shape = {count, spec.n};
  if (HasRightHandSides(*spec.operation)) shape.push_back(spec.right_hand_sides);
  views[kSparseB] = View::Dense(spec.dtype, shape);
  return views;
}

int64_t SparseOperandBytes(const Problem& problem) {
  const PatternInfo& pattern = problem.source->analyzed.info;
  const bool one_triangle = problem.Is(OperationNamed("sparse_triangular_solve")) || problem.Is(OperationNamed("ic0"));
  const int64_t entries = one_triangle ? int64_t{pattern.lower_entries} + pattern.rows : pattern.entries;
  const int64_t b = IsIncompleteFactorization(problem) ? 0 : problem.n * problem.right_hand_sides;
  return problem.count * (entries + b) * SizeOf(problem.dtype) + (problem.n + 1 + entries) * SizeOf(DType::kInt32);
}

absl::Status MakeSparseOperands(Machine& machine, Problem& problem, uint64_t seed) {
  const SparseSource& source = *problem.source;
  Batches& stored = problem.stored;
  LINALG_ASSIGN_OR_RETURN(stored[kSparseValues],
                          machine.TakeMatrices(problem.dtype, problem.count, source.entries(), 1, Layout::kRowMajor));
  LINALG_ASSIGN_OR_RETURN(const Buffer values, ValuesOnHost(problem, verify::RandomBits(seed, kSparseValues)));
  LINALG_RETURN_IF_ERROR(Repeat(machine, values, stored[kSparseValues], problem.count));
  LINALG_ASSIGN_OR_RETURN(int32_t* const tables, machine.Upload(source.analyzed.tables));
  stored[kSparseTables] = {tables, DType::kInt32, std::ssize(source.analyzed.tables), 1, /*item_stride=*/0, 1, 1};
  if (!IsIncompleteFactorization(problem)) {
    LINALG_ASSIGN_OR_RETURN(stored[kSparseB], MakeB(machine, problem, verify::RandomBits(seed, kSparseB)));
  }
  problem.operands = stored;
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Problem>> AsDenseSolve(Machine& machine, const Problem& problem) {
  const verify::Csr& pattern = problem.source->pattern;
  const int64_t n = problem.n;
  if (n > kLargestDenseOrder || static_cast<double>(problem.count) * n * n * SizeOf(problem.dtype) > kMostDenseBytes) {
    return std::nullopt;
  }
  const int64_t items = DistinctItems(problem);
  const MatrixBatch& sparse = problem.stored[kSparseValues];
  LINALG_ASSIGN_OR_RETURN(const Buffer values, AllocateHost(items * ItemBytes(sparse)));
  LINALG_RETURN_IF_ERROR(machine.CopyBytes(values.data(), ItemData(sparse, 0), values.size()));
  const int64_t width = SizeOf(problem.dtype);
  LINALG_ASSIGN_OR_RETURN(const Buffer matrices, AllocateHost(items * n * n * width));
  std::fill_n(matrices.data(), matrices.size(), std::byte{0});
  const std::byte* value = values.data();
  for (int64_t item = 0; item < items; ++item) {
    for (int64_t row = 0; row < n; ++row) {
      for (int32_t entry = pattern.offsets[row]; entry < pattern.offsets[row + 1]; ++entry, value += width) {
        std::copy_n(value, width, matrices.data() + ((item * n + pattern.indices[entry]) * n + row) * width);
      }
    }
  }
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch a,
                          machine.TakeMatrices(problem.dtype, problem.count, n, n, Layout::kColumnMajor));
  LINALG_RETURN_IF_ERROR(Repeat(machine, matrices, a, problem.count));

  Problem dense{{&OperationNamed("solve"), problem.dtype, n, problem.right_hand_sides, problem.count}};
  LINALG_ASSIGN_OR_RETURN(dense.binding, BindCase(dense));
  dense.operands = dense.stored = {a, problem.stored[kSparseB]};
  return dense;
}

}  // namespace linalg::bench
