#include "core/verify/inputs/operands.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::verify {
namespace {

Structure StructureOf(Inputs inputs, Purpose purpose) {
  const bool timing = purpose == Purpose::kTiming;
  if (inputs == Inputs::kPositiveDefinite) return timing ? Structure::kHermitian : Structure::kDominant;
  if (inputs == Inputs::kLuFactors) return Structure::kDominant;
  if (inputs == Inputs::kBand) return Structure::kBand;
  if (inputs == Inputs::kHermitian) return timing ? Structure::kIndefinite : Structure::kGeneral;
  if (inputs == Inputs::kUniform || inputs == Inputs::kModestNorm || timing) return Structure::kGeneral;
  return inputs == Inputs::kFullRank ? Structure::kShuffled : Structure::kUnitDeterminant;
}

Line SparseValues(const Csr& pattern, bool complex, bool hermitian, uint64_t seed, Purpose purpose) {
  const int64_t n = std::max(pattern.rows(), pattern.columns);
  Line values(pattern.entries());
  std::vector<double> sums(n);
  for (int64_t row = 0; row < pattern.rows(); ++row) {
    for (int64_t entry = pattern.offsets[row]; entry < pattern.offsets[row + 1]; ++entry) {
      const int64_t column = pattern.indices[entry];
      if (hermitian && purpose == Purpose::kTesting && !pattern.Find(column, row)) continue;
      const bool mirrored = hermitian && column > row;
      const int64_t position = 2 * (mirrored ? column * n + row : row * n + column);
      const Scalar value(RandomReal(seed, position), complex ? RandomReal(seed, position + 1) : 0);
      values[entry] = mirrored ? std::conj(value) : value;
      // IC(0) takes the lower triangle for the upper one too, whatever the pattern has there.
      if (mirrored || column == row) continue;
      sums[row] += Abs1(value);
      if (hermitian) sums[column] += Abs1(value);
    }
  }
  for (int64_t row = 0; row < pattern.rows(); ++row) {
    const std::optional<int64_t> diagonal = pattern.Find(row, row);
    if (!diagonal) continue;
    const double safe = values[*diagonal].real() + 1.5 * (pattern.offsets[row + 1] - pattern.offsets[row]);
    values[*diagonal] = purpose == Purpose::kTiming ? 1.1 * sums[row] + 0.1 : safe;
  }
  return values;
}

}  // namespace

Axes AxesFor(const Check& check, const Signature& signature, int64_t size, const Axes& given, const Options& options) {
  Axes axes;
  for (const Parameter& operand : signature.operands) {
    if (operand.optional || (signature.is_sparse() && operand.axes == std::vector{kValuesAxis})) continue;
    // An axis that a later operand may lack counts right-hand sides.
    if (operand.last_axis_optional && !axes.empty()) axes.emplace(operand.axes.back(), 1);
    for (const char letter : operand.axes) axes.emplace(letter, size);
  }
  if (check.inputs == Inputs::kBand) axes[kDiagonalsAxis] = options.lower + options.upper + 1;
  for (auto& [letter, length] : axes) length = given.contains(letter) ? given.at(letter) : length;
  const std::string_view tied = check.tied_axes;
  if (!tied.empty() && !given.contains(tied[0]))
    axes[tied[0]] = check.tied_ratio * std::min(axes[tied[1]], kMaxElements);
  return axes;
}

absl::StatusOr<Views> OperandViews(const Signature& signature, DType dtype, int64_t count, const Axes& axes,
                                   int64_t entries, bool adds) {
  using enum Parameter::Type;
  Views views;
  for (const Parameter& operand : signature.operands) {
    std::optional<View>& view = views.emplace_back();
    if (operand.type == kPattern) view = View::Dense(DType::kInt32, {1});
    if (view || (operand.optional && !(adds && operand.type == kResult))) continue;
    Dims shape = {count};
    for (const char letter : operand.axes) shape.push_back(axes.contains(letter) ? axes.at(letter) : entries);
    LINALG_RETURN_IF_ERROR(CheckShape(shape));
    view = View::Dense(operand.type == kInt32 ? DType::kInt32 : dtype, shape);
  }
  return views;
}

MatrixBatch DenseItems(void* data, DType dtype, Dims shape) {
  shape.resize(2, 1);
  return {data, dtype, shape[0], shape[1], shape[0] * shape[1], shape[1], 1};
}

Attributes AttributesFor(const Check& check, DType dtype, const Options& options) {
  Attributes attributes;
  const auto set = [&](std::string_view name, auto value, bool needed = true) {
    if (needed && check.Takes(name)) attributes.Set(name, value);
  };
  for (const std::string_view name : {"trans", "trans_a"}) set(name, options.trans, options.trans != Transpose::kNone);
  set("trans_b", options.trans_b, options.trans_b != Transpose::kNone);
  set("side", options.side, options.side != Side::kRight);
  set("alpha", options.alpha, options.alpha != 1.0);
  set("beta", options.beta, options.beta != 0.0);
  set("triangle", options.triangle);
  set("unit_diagonal", options.unit_diagonal, options.unit_diagonal);
  set("method", options.method);
  set("preconditioner", options.preconditioner);
  set("rtol", check.Takes("method") ? options.RtolFor(dtype) : options.rtol);
  set("tolerance", options.rtol);
  set("atol", options.atol);
  set("full_matrices", options.full_matrices, !options.full_matrices);
  set("mode", options.mode, options.mode != QrMode::kReduced);
  set("hermitian", options.hermitian, options.hermitian);
  set("min_norm", options.min_norm, options.min_norm);
  set("norm", options.norm, options.norm != ConditionNorm::kTwo);
  set("power", options.power);
  set("lower", options.lower);
  set("upper", options.upper);
  set("dtype", options.ConvertedFrom(dtype));
  // An operation that has no use for a precision should refuse it.
  if (options.precision != Precision::kFull) attributes.Set("precision", options.precision);
  return attributes;
}

RandomFill FillFor(const MatrixBatch& batch, int64_t count, uint64_t seed, Structure structure) {
  return {.data = batch.data,
          .dtype = batch.dtype,
          .numbers = count * batch.item_stride * (IsComplex(batch.dtype) ? 2 : 1),
          .lines = batch.rows,
          .seed = seed,
          .structure = structure,
          .scale = structure == Structure::kGeneral ? 1 : 1 / std::sqrt(std::max(batch.rows, batch.cols)),
          .leading_dimension = batch.item_stride / std::max<int64_t>(batch.rows, 1)};
}

RandomFill FillFor(const MatrixBatch& batch, int64_t count, uint64_t seed, const Check& check, size_t position,
                   Purpose purpose, const Options& options) {
  const Inputs inputs = position == 0 ? check.inputs : Inputs::kUniform;
  RandomFill fill = FillFor(batch, count, RandomBits(seed, position), StructureOf(inputs, purpose));
  fill.graded = check.checks_reports && purpose == Purpose::kTesting;
  if (inputs == Inputs::kUnitDeterminant && purpose == Purpose::kTiming) {
    // |det| is near (n variance / e)^(n / 2), which at any other scale soon overflows or underflows.
    fill.scale = std::sqrt(std::numbers::e / ((IsComplex(batch.dtype) ? 2.0 / 3 : 1.0 / 3) * batch.rows));
  }
  if (inputs == Inputs::kModestNorm) fill.scale = 1 / std::sqrt(batch.rows);
  if (inputs == Inputs::kBand) {
    fill.scale = 1.0 / batch.rows;
    fill.band = {batch.cols, options.lower, options.upper, batch.col_stride > 1};
    if (fill.band.by_columns) {
      fill.lines = batch.cols;
      fill.leading_dimension = batch.col_stride;
    }
  }
  return fill;
}

void FillOnHost(RandomFill fill) {
  for (int64_t i = 0; i < fill.numbers; ++i) fill.Write(i);
}

void FillOperand(const MatrixBatch& batch, int64_t count, uint64_t seed, const Check& check, size_t position,
                 Purpose purpose, const Options& options, const Csr& pattern) {
  if (position > 0 || !OperationNamed(check.operation).signature.is_sparse()) {
    return FillOnHost(FillFor(batch, count, seed, check, position, purpose, options));
  }
  const bool hermitian = check.Takes("method")
                             ? options.method == IterativeMethod::kCg || options.preconditioner == Preconditioner::kIc0
                             : check.inputs == Inputs::kPositiveDefinite;
  for (int64_t item = 0; item < count; ++item) {
    Narrow(SparseValues(pattern, IsComplex(batch.dtype), hermitian, RandomBits(seed, item), purpose), batch.dtype,
           ItemsFrom(batch, item).data);
  }
}

}  // namespace linalg::verify
