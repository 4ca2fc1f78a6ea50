// pinv, matrix_rank, cond, matrix_power and least_squares.
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "core/backend/composed/stages.h"
#include "core/ops/decompositions/decompositions.h"

namespace linalg {
namespace {

using algorithms::ElementOptions;
using algorithms::ElementStep;
using algorithms::Extreme;

// The default rtol of matrix_rank, as in NumPy.
double RankTolerance(const MatrixBatch& a) {
  const bool is_single = RealDTypeOf(a.dtype) == DType::kFloat32;
  return std::max(a.rows, a.cols) * (is_single ? algorithms::kEpsilon<float> : algorithms::kEpsilon<double>);
}

// That of pinv. In single precision, the above would drop sound values of a long matrix, whose rounding errors grow
// only as the root of its length.
double InverseTolerance(const MatrixBatch& a) {
  if (RealDTypeOf(a.dtype) != DType::kFloat32) return RankTolerance(a);
  const double rounding = std::min(a.rows, a.cols) + 8 * std::sqrt(std::max(a.rows, a.cols));
  return std::min(RankTolerance(a), rounding * algorithms::kEpsilon<float>);
}

ElementOptions CutoffFor(const KernelCall& call, double usual_rtol) {
  const std::optional<double> atol = call.attributes->Get<double>("atol");
  return {.rtol = call.attributes->Get<double>("rtol").value_or(atol ? 0 : usual_rtol), .atol = atol.value_or(0)};
}

MatrixBatch ValuesOf(int64_t count, const MatrixBatch& a, bool hermitian, const MatrixBatch& info, Stages& stages) {
  const MatrixBatch values = stages.Take(RealDTypeOf(a.dtype), count, std::min(a.rows, a.cols));
  stages.Add(hermitian ? "eigvalsh" : "svdvals", count,
             hermitian ? Stages::Batches{a, AbsentBatch()} : Stages::Batches{a}, {values, info});
  return values;
}

// a = u diag(values) vh. Those of a Hermitian matrix may be negative.
struct ThinSvd {
  ThinSvd(int64_t count, const MatrixBatch& a, bool hermitian, const MatrixBatch& info, Stages& stages)
      : values(stages.Take(RealDTypeOf(a.dtype), count, std::min(a.rows, a.cols))),
        u(stages.Take(a.dtype, count, a.rows, values.rows)),
        vh(hermitian ? Adjoint(u) : stages.Take(a.dtype, count, values.rows, a.cols)) {
    if (hermitian) {
      stages.Add("eigh", count, {a, AbsentBatch()}, {values, u, info});
    } else {
      stages.Add("svd", count, {a}, {u, values, vh, info}, Attributes().Set("full_matrices", false));
    }
  }

  MatrixBatch values, u, vh;
};

void Pinv(const KernelCall& call, Stages& stages) {
  const MatrixBatch& a = call.operands[0];
  const ThinSvd svd(call.count, a, call.attributes->At<bool>("hermitian"), call.results[1], stages);
  const MatrixBatch divided = stages.Take(a.dtype, call.count, a.rows, svd.values.rows).Transposed();
  stages.ByElement(ElementStep::kDivideRows, call.count, divided, {svd.values, Adjoint(svd.u)}, {divided},
                   CutoffFor(call, InverseTolerance(a)));
  stages.Multiply(call.count, Adjoint(svd.vh), divided, call.results[0]);
}

void MatrixRank(const KernelCall& call, Stages& stages) {
  const MatrixBatch& rank = call.results[0];
  const MatrixBatch values =
      ValuesOf(call.count, call.operands[0], call.attributes->At<bool>("hermitian"), call.results[1], stages);
  stages.ByElement(ElementStep::kCountValues, call.count, rank, {values}, {rank},
                   CutoffFor(call, RankTolerance(call.operands[0])));
}

void Cond(const KernelCall& call, Stages& stages) {
  using enum ConditionNorm;
  const MatrixBatch& a = call.operands[0];
  const MatrixBatch& cond = call.results[0];
  const auto norm = call.attributes->At<ConditionNorm>("norm");
  const bool is_minus = norm == kMinusTwo || norm == kMinusOne || norm == kMinusInfinity;
  const ElementOptions options{.extreme = norm == kFrobenius ? Extreme::kEuclidean
                                          : is_minus         ? Extreme::kLeast
                                                             : Extreme::kLargest};
  if (norm <= kMinusTwo) {
    const MatrixBatch values = ValuesOf(call.count, a, /*hermitian=*/false, call.results[1], stages);
    return stages.ByElement(ElementStep::kValueRatio, call.count, cond, {values}, {cond}, options);
  }
  const MatrixBatch inverse = stages.Take(a.dtype, call.count, a.rows, a.rows);
  const MatrixBatch inverse_info = stages.Take(DType::kInt32, call.count);
  stages.Add("inverse", call.count, {a}, {inverse, inverse_info});
  const auto norms_of = [&](const MatrixBatch& matrix) {
    const MatrixBatch norms = stages.Take(DType::kFloat64, call.count, a.rows);
    const bool of_rows = norm == kInfinity || norm == kMinusInfinity;
    stages.ByElement(ElementStep::kColumnNorms, call.count, norms.Transposed(),
                     {of_rows ? matrix.Transposed() : matrix}, {norms}, options);
    return norms;
  };
  stages.ByElement(ElementStep::kNormProduct, call.count, cond, {norms_of(a), norms_of(inverse), inverse_info},
                   {cond, call.results[1]}, options);
}

void MatrixPower(const KernelCall& call, Stages& stages) {
  MatrixBatch base = call.operands[0];
  const MatrixBatch& x = call.results[0];
  const auto power = call.attributes->At<int64_t>("power");
  const uint64_t magnitude = power < 0 ? -static_cast<uint64_t>(power) : power;
  if (power < 0) {
    base = power == -1 ? x : stages.Take(x.dtype, call.count, x.rows, x.cols);
    stages.Add("inverse", call.count, {call.operands[0]}, {base, call.results[1]});
  } else {
    stages.FirstFault(call.count, {}, call.results[1]);
  }
  if (power == 0) stages.ByElement(ElementStep::kIdentity, call.count, x, {}, {x});
  if (power == 1) stages.Add("copy", call.count, {base}, {x});
  if (magnitude < 2) return;

  // The products alternate between two places, so that the last lands in x.
  const int squarings = static_cast<int>(std::bit_width(magnitude)) - 1;
  int products_left = squarings + std::popcount(magnitude) - 1;
  const MatrixBatch other = stages.Take(x.dtype, call.count, products_left > 1 ? x.rows : 0, x.cols);
  MatrixBatch so_far = base;
  const auto multiply_by = [&](MatrixBatch factor) {
    const MatrixBatch& product = --products_left % 2 == 0 ? x : other;
    stages.Multiply(call.count, so_far, factor, product);
    so_far = product;
  };
  for (int bit = squarings - 1; bit >= 0; --bit) {
    multiply_by(so_far);
    if ((magnitude >> bit & 1) != 0) multiply_by(base);
  }
}

// What is computed from a alone is computed once if a is broadcast.
void LeastSquares(const KernelCall& call, Stages& stages) {
  const MatrixBatch& a = call.operands[0];
  const MatrixBatch& b = call.operands[1];
  const MatrixBatch& x = call.results[0];
  const std::optional<double> tolerance = call.attributes->Get<double>("tolerance");
  const bool min_norm = call.attributes->At<bool>("min_norm");
  if (!min_norm && a.rows >= a.cols) {
    return stages.Add("tall_least_squares", call.count, {a, b}, {x, call.results[1]},
                      Attributes().Set("tolerance", tolerance));
  }
  const int64_t distinct = DistinctItems(a, call.count);
  const MatrixBatch info = stages.Take(DType::kInt32, distinct);
  const MatrixBatch y = stages.Take(a.dtype, call.count, std::min(a.rows, a.cols), b.cols);
  if (min_norm) {
    const ThinSvd svd(distinct, a, /*hermitian=*/false, info, stages);
    stages.Multiply(call.count, Adjoint(svd.u), b, y);
    stages.ByElement(ElementStep::kDivideRows, call.count, y, {svd.values, y}, {y},
                     {.rtol = tolerance.value_or(InverseTolerance(a))});
    stages.Multiply(call.count, Adjoint(svd.vh), y, x);
  } else {
    // With a^H = Q R, x is Q inverse(R^H) b. A problem with no columns judges the rank.
    stages.Add("tall_least_squares", distinct, {a.Transposed(), NoColumns(a.dtype, a.cols)},
               {NoColumns(a.dtype, a.rows), info}, Attributes().Set("tolerance", tolerance));
    const MatrixBatch q = stages.Take(a.dtype, distinct, a.cols, a.rows);
    const MatrixBatch r = stages.Take(a.dtype, distinct, a.rows, a.rows);
    const MatrixBatch unread_info = stages.Take(DType::kInt32, call.count);
    stages.Add("qr", distinct, {Adjoint(a)}, {q, r, unread_info});
    stages.Add("triangular_solve", call.count, {Adjoint(r), b}, {y, unread_info});
    stages.Multiply(call.count, q, y, x);
    stages.ByElement(ElementStep::kSpoil, call.count, x, {info}, {x});
  }
  stages.FirstFault(call.count, {info}, call.results[1]);
}

}  // namespace

void ComposeMatrixFunctions(KernelTable& table) {
  Compose(table, "pinv", Pinv);
  Compose(table, "matrix_rank", MatrixRank);
  Compose(table, "cond", Cond);
  Compose(table, "matrix_power", MatrixPower);
  Compose(table, "least_squares", LeastSquares);
}

}  // namespace linalg
