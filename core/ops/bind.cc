#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "core/ops/operation.h"
#include "core/ops/precision.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

// Matches one call's arguments against a signature.
class Binder {
 public:
  Binder(const Operation& operation, std::span<const std::optional<View>> arguments, const Attributes& attributes,
         std::span<const PatternInfo> patterns)
      : operation_(operation),
        parameters_(operation.signature.operands),
        arguments_(arguments),
        attributes_(attributes),
        patterns_(patterns) {}

  absl::StatusOr<Binding> Bind() && {
    LINALG_RETURN_IF_ERROR(BindDTypes());
    LINALG_RETURN_IF_ERROR(CheckPrecision(PrecisionOf(attributes_), operation_.name, binding_.dtype));
    binding_.operands.resize(parameters_.size());
    for (size_t i = 0; i < parameters_.size(); ++i) {
      if (arguments_[i]) LINALG_RETURN_IF_ERROR(IsPattern(i) ? BindPattern(i) : BindOperand(i));
    }
    LINALG_RETURN_IF_ERROR(CheckShape(binding_.batch));
    if (operation_.elementwise) {
      SplitOffMatrixAxes();
    } else {
      BroadcastBatches();
    }
    if (operation_.complete != nullptr) LINALG_RETURN_IF_ERROR(operation_.complete(attributes_, binding_));
    if (operation_.signature.is_sparse()) CountPassOverPattern();
    for (const Parameter& result : operation_.signature.results) LINALG_RETURN_IF_ERROR(BindResult(result));
    return std::move(binding_);
  }

 private:
  DType ExpectedDType(const Parameter& parameter) const {
    if (parameter.type == Parameter::Type::kInt32 || parameter.type == Parameter::Type::kPattern) return DType::kInt32;
    if (parameter.type == Parameter::Type::kFloat64) return DType::kFloat64;
    if (parameter.type == Parameter::Type::kReal) return RealDTypeOf(binding_.dtype);
    return parameter.type == Parameter::Type::kResult ? binding_.result_dtype : binding_.dtype;
  }

  absl::Status BindDTypes() {
    for (size_t i = 0; i < parameters_.size(); ++i) {
      if (!arguments_[i] && !parameters_[i].optional) {
        return Error(Reason::kInvalidParameter, "{} is required, but is missing", parameters_[i].name);
      }
    }
    const DType dtype = binding_.dtype = arguments_[0]->dtype;
    if (std::find(operation_.dtypes.begin(), operation_.dtypes.end(), dtype) == operation_.dtypes.end()) {
      std::vector<std::string_view> names;
      for (const DType allowed : operation_.dtypes) names.push_back(NameOf(allowed));
      return Error(Reason::kUnsupportedDtype, "{} must be one of {}, but is {}", parameters_[0].name,
                   fmt::join(names, ", "), NameOf(dtype));
    }
    const DType result = binding_.result_dtype = attributes_.Get<DType>("result_dtype").value_or(dtype);
    if (result != dtype && !(IsHalf(dtype) && result == DType::kFloat32)) {
      return Error(Reason::kUnsupportedDtype, "result_dtype must be {}{} for these operands, but is {}", NameOf(dtype),
                   IsHalf(dtype) ? " or float32" : "", NameOf(result));
    }
    for (size_t i = 1; i < parameters_.size(); ++i) {
      const DType expected = ExpectedDType(parameters_[i]);
      if (arguments_[i] && arguments_[i]->dtype != expected) {
        return Error(Reason::kUnsupportedDtype, "{} must be {}, but is {}; nothing is converted unasked",
                     parameters_[i].name, NameOf(expected), NameOf(arguments_[i]->dtype));
      }
    }
    return absl::OkStatus();
  }

  Transpose TransposeOf(size_t i) const {
    return attributes_.Get<Transpose>(parameters_[i].transposed_by).value_or(Transpose::kNone);
  }

  bool IsPattern(size_t i) const { return parameters_[i].type == Parameter::Type::kPattern; }

  // Patterns follow the first operand.
  Dims ShapeOf(size_t i) const {
    return IsPattern(i) ? Dims{patterns_[i - 1].rows, patterns_[i - 1].columns} : arguments_[i]->shape;
  }

  std::string Describe(size_t i) const {
    return fmt::format("{} of shape {}{}", parameters_[i].name, FormatDims(ShapeOf(i)),
                       TransposeOf(i) == Transpose::kNone ? "" : ", transposed,");
  }

  absl::Status BindPattern(size_t i) {
    if (i > patterns_.size()) {
      return Error(Reason::kInvalidParameter, "{} must be an analysed pattern, but is a tensor", parameters_[i].name);
    }
    const PatternInfo& pattern = binding_.patterns.emplace_back(patterns_[i - 1]);
    binding_.operands[i] = {.view = *arguments_[i], .core_rank = 1};
    if (i == 1 && arguments_[0]->shape.back() != pattern.stored) {
      return Error(Reason::kShapeMismatch, "{} needs {} values in its last axis to match {}, but has {}", Describe(0),
                   pattern.stored, parameters_[i].name, arguments_[0]->shape.back());
    }
    BoundOperand matrix{.view = View::Dense(binding_.dtype, ShapeOf(i))};
    return BindCoreAxes(i, matrix);
  }

  absl::Status BindOperand(size_t i) {
    BoundOperand& operand = binding_.operands[i].emplace(BoundOperand{.view = *arguments_[i]});
    if (!operation_.elementwise) LINALG_RETURN_IF_ERROR(BindCoreAxes(i, operand));
    const auto batch = std::span(operand.view.shape).first(operand.view.rank() - operand.core_rank);
    std::optional<Dims> joint = BroadcastShapes(binding_.batch, batch);
    if (!joint) {
      return Error(Reason::kShapeMismatch, "{} has {} {}, which do not broadcast with {} from the operands before it",
                   Describe(i), operation_.elementwise ? "axes" : "batch axes", FormatDims(batch),
                   FormatDims(binding_.batch));
    }
    binding_.batch = *std::move(joint);
    return absl::OkStatus();
  }

  absl::Status BindCoreAxes(size_t i, BoundOperand& operand) {
    const Parameter& parameter = parameters_[i];
    View& view = operand.view;
    operand.core_rank = parameter.axes.size();
    const bool is_vector = parameter.last_axis_optional && view.rank() + 1 == operand.core_rank;
    if (parameter.last_axis_optional) LINALG_RETURN_IF_ERROR(CheckVectorsAgree(i, is_vector));
    if (is_vector) {
      --operand.core_rank;
      missing_axis_ = parameter.axes.back();
      binding_.size(missing_axis_) = 1;
    }
    if (view.rank() < operand.core_rank) {
      const size_t least = operand.core_rank - (parameter.last_axis_optional ? 1 : 0);
      return Error(Reason::kShapeMismatch, "{} needs at least {} {}, but has shape {}", parameter.name, least,
                   least == 1 ? "axis" : "axes", FormatDims(view.shape));
    }
    if (TransposeOf(i) != Transpose::kNone) view = view.Transposed();
    operand.conjugate = TransposeOf(i) == Transpose::kConjugateTranspose && IsComplex(view.dtype);

    for (size_t axis = 0; axis < operand.core_rank; ++axis) {
      const char letter = parameter.axes[axis];
      const int64_t size = view.shape[view.rank() - operand.core_rank + axis];
      std::optional<size_t>& source = size_sources_.at(letter - 'a');
      if (!source) {
        source = i;
        binding_.size(letter) = size;
      } else if (size != binding_.size(letter)) {
        if (*source == i) {
          return Error(Reason::kShapeMismatch, "{} must be square, but has shape {}", parameter.name,
                       FormatDims(ShapeOf(i)));
        }
        const char* unit = operand.core_rank == 1 ? "entries" : axis == 0 ? "rows" : "columns";
        return Error(Reason::kShapeMismatch, "{} needs {} {} to match {} but has {}", Describe(i),
                     binding_.size(letter), unit, Describe(*source), size);
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckVectorsAgree(size_t i, bool is_vector) {
    if (!first_with_optional_axis_) first_with_optional_axis_ = i;
    if (*first_with_optional_axis_ == i || is_vector == (missing_axis_ != 0)) return absl::OkStatus();
    return Error(Reason::kShapeMismatch, "{} must have one axis if and only if {} does", Describe(i),
                 Describe(*first_with_optional_axis_));
  }

  // Every item sums its duplicates and visits its rows and entries, however little else it does. Limits and tiles
  // must know of that work even when the values are broadcast, and so count as few bytes.
  void CountPassOverPattern() {
    const PatternInfo& pattern = binding_.patterns[0];
    const double duplicates = RealFlops(binding_.dtype, 0, pattern.sources - pattern.entries);
    binding_.item_flops = std::max(binding_.item_flops, 1.0 * pattern.entries + pattern.rows) + duplicates;
  }

  void BroadcastBatches() {
    for (std::optional<BoundOperand>& operand : binding_.operands) {
      if (!operand) continue;
      const View matrices = AsMatrices(std::move(operand->view), operand->core_rank);
      Dims shape = binding_.batch;
      shape.insert(shape.end(), matrices.shape.end() - 2, matrices.shape.end());
      operand->view = matrices.BroadcastTo(shape);
    }
  }

  // So far `batch` is the joint shape of all axes. Its last two become the rows and columns.
  void SplitOffMatrixAxes() {
    const Dims joint = binding_.batch;
    elementwise_rank_ = std::min<size_t>(joint.size(), 2);
    binding_.batch.resize(joint.size() - elementwise_rank_);
    for (std::optional<BoundOperand>& operand : binding_.operands) {
      if (!operand) continue;
      operand->core_rank = std::min(operand->view.rank(), elementwise_rank_);
      operand->view = AsMatrices(operand->view.BroadcastTo(joint), elementwise_rank_);
    }
    const Dims& shape = binding_.operands[0]->view.shape;
    binding_.size(parameters_[0].axes[0]) = shape[shape.size() - 2];
    binding_.size(parameters_[0].axes[1]) = shape.back();
  }

  absl::Status BindResult(const Parameter& parameter) {
    BoundResult result{.dtype = ExpectedDType(parameter), .shape = binding_.batch};
    for (const char letter : parameter.axes) {
      if (letter == missing_axis_ || result.core_rank == elementwise_rank_) break;
      result.shape.push_back(binding_.size(letter));
      ++result.core_rank;
    }
    LINALG_RETURN_IF_ERROR(WithContext(CheckShape(result.shape), parameter.name));
    binding_.results.push_back(std::move(result));
    return absl::OkStatus();
  }

  const Operation& operation_;
  const std::vector<Parameter>& parameters_;
  std::span<const std::optional<View>> arguments_;
  const Attributes& attributes_;
  std::span<const PatternInfo> patterns_;

  Binding binding_;
  std::array<std::optional<size_t>, 26> size_sources_;  // The operand that first gave each letter its size.
  std::optional<size_t> first_with_optional_axis_;
  char missing_axis_ = 0;
  size_t elementwise_rank_ = 2;
};

}  // namespace

absl::StatusOr<Binding> Bind(const Operation& operation, std::span<const std::optional<View>> arguments,
                             const Attributes& attributes, std::span<const PatternInfo> patterns) {
  absl::StatusOr<Binding> binding = Binder(operation, arguments, attributes, patterns).Bind();
  if (!binding.ok()) return WithContext(binding.status(), operation.name);
  return binding;
}

absl::Status CheckThreshold(const Attributes& attributes, std::string_view name) {
  const double value = attributes.Get<double>(name).value_or(0);
  if (std::isfinite(value) && value >= 0) return absl::OkStatus();
  return Error(Reason::kInvalidParameter, "{} must be finite and not negative, but is {}", name, value);
}

View AsMatrices(View view, size_t core_rank) {
  for (; core_rank < 2; ++core_rank) {
    view.shape.push_back(1);
    view.strides.push_back(1);
  }
  return view;
}

}  // namespace linalg
