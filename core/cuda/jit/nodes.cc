#include "core/cuda/jit/nodes.h"

#include <algorithm>

#include "core/cuda/jit/tuning.h"
#include "core/ops/array/functions.h"
#include "core/tensor/rounding.h"

namespace linalg::cuda::jit {
namespace {

using fusion::Access;
using fusion::Node;
using fusion::NodeKind;

bool IsHeavy(const Node& node) {
  return node.kind == NodeKind::kFunction &&
         std::ranges::find(kFunctions, node.operation, &FunctionRow::name)->work == Work::kHeavy;
}

bool IsSupportedSolver(const Node& node) {
  constexpr std::array kSolvers = {"solve", "inverse", "det", "slogdet", "cholesky", "positive_solve"};
  const View& matrix = node.operands[0].core;
  const int64_t widening = IsDeterminant(node) && SizeOf(RealDTypeOf(matrix.dtype)) == 4 ? 2 : 1;
  return std::ranges::count(kSolvers, node.operation) > 0 && matrix.shape[0] <= tuning::kLargestSolverOrder &&
         widening * matrix.bytes() <= tuning::kLargestSolverBytes && node.shape[1] <= tuning::kMostSides;
}

}  // namespace

ContractionSizes::ContractionSizes(const Node& node) {
  for (size_t loop = 0; loop < node.shape.size(); ++loop) (node.IsReduced(loop) ? k : batch) *= node.shape[loop];
  if (node.kind != NodeKind::kProduct) return;
  m = node.shape[node.shape.size() - 3];
  n = node.shape[node.shape.size() - 2];
  batch /= m * n;
}

bool IsSupported(const Node& node) {
  const auto is_half = [](const Access& operand) { return IsHalf(operand.core.dtype); };
  if (IsHalf(node.dtype) || std::ranges::any_of(node.operands, is_half)) return false;
  const bool is_complex = IsComplex(node.operands.back().core.dtype);
  switch (node.kind) {
    case NodeKind::kFunction:
      return !is_complex || (!IsHeavy(node) && node.operation != "abs");
    case NodeKind::kReduction:
      return !node.is_total || !node.operation.starts_with("arg");
    case NodeKind::kProduct:
      return (is_complex ? 4 : 1) * ElementCount(node.shape) <= tuning::kMostProductTerms &&
             (!node.is_total || (node.operands.size() == 2 && node.attributes.At<double>("alpha") == 1));
    case NodeKind::kSolver:
      return IsSupportedSolver(node);
    default:
      return true;
  }
}

bool IsDeterminant(const Node& node) { return node.operation.ends_with("det"); }

int64_t StateBytes(const Node& node) {
  if (node.kind == NodeKind::kProduct) return SizeOf(node.dtype);
  if (node.operation == "var" || node.operation == "std" || node.operation == "norm") return 32;
  return IsComplex(node.dtype) || node.operation.starts_with("arg") ? 16 : 8;
}

double ArithmeticCost(const Node& node) {
  const double parts = IsComplex(node.operands.back().core.dtype) ? 4 : 1;
  if (IsHeavy(node)) return tuning::kHeavyFunctionCost;
  if (node.operation == "divide" || node.operation == "reciprocal") return parts * tuning::kDivisionCost;
  if (node.kind == NodeKind::kReduction) return parts * static_cast<double>(StateBytes(node)) / 4;
  return node.kind == NodeKind::kTake ? 6 : node.kind == NodeKind::kCast || node.kind == NodeKind::kConcat ? 0 : parts;
}

double PaddedFlops(const Node& node) {
  if (node.kind != NodeKind::kProduct) return 0;
  const ContractionSizes sizes(node);
  const bool is_padded = sizes.m > 1 && sizes.n > 1 && sizes.k > tuning::kLargestSmallProduct;
  const auto padded = [&](int64_t size) { return is_padded ? RoundUp(size, tuning::kBlasTile) : size; };
  return (IsComplex(node.dtype) ? 8.0 : 2.0) * sizes.batch * padded(sizes.m) * padded(sizes.n) * sizes.k;
}

double ExtraLaunches(const Node& node) {
  if (node.kind != NodeKind::kProduct && node.kind != NodeKind::kSolver) return 0;
  double most = 1;
  for (const Access& operand : node.operands) {
    double items = 1;
    double longest = 1;
    for (const fusion::ItemAxis& axis : operand.items) {
      items *= axis.size;
      longest = std::max<double>(longest, axis.size);
    }
    most = std::max(most, items / longest);
  }
  return most - 1;
}

}  // namespace linalg::cuda::jit
