#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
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
  Binder(const Operation& operation, std::span<const std::optional<View>> arguments,
         std::span<const PatternInfo> patterns)
      : operation_(operation), signature_(operation.signature), arguments_(arguments), patterns_(patterns) {}

  absl::StatusOr<Binding> Bind(const Attributes& attributes) && {
    LINALG_ASSIGN_OR_RETURN(binding_.attributes, attributes.Bound(operation_.attributes));
    LINALG_RETURN_IF_ERROR(CheckPresence());
    LINALG_RETURN_IF_ERROR(BindDTypes());
    LINALG_RETURN_IF_ERROR(CheckPrecision(PrecisionOf(binding_.attributes), operation_.name, binding_.dtype));
    binding_.operands.resize(arguments_.size());
    binding_.results.resize(signature_.results.size());
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i]) binding_.operands[i] = {.view = *arguments_[i]};
    }
    LINALG_RETURN_IF_ERROR(BindShapes());
    for (size_t i = 0; i < binding_.results.size(); ++i) {
      BoundResult& result = binding_.results[i];
      result.dtype = ExpectedDType(signature_.results[i]);
      LINALG_RETURN_IF_ERROR(WithContext(CheckShape(result.shape), signature_.results[i].name));
    }
    return std::move(binding_);
  }

 private:
  absl::Status CheckPresence() const {
    const size_t declared = signature_.operands.size();
    if (const size_t most = signature_.operands.back().repeats ? kMaxOperands : declared; arguments_.size() > most) {
      return Error(Reason::kInvalidParameter, "there are {} operands, but it takes {}", arguments_.size(), most);
    }
    for (size_t i = 0; i < std::max(arguments_.size(), declared); ++i) {
      if (i >= arguments_.size() || (!arguments_[i] && !signature_.operand(i).optional)) {
        return Error(Reason::kInvalidParameter, "{} is required, but is missing", signature_.operand(i).name);
      }
    }
    return absl::OkStatus();
  }

  DType ExpectedDType(const Parameter& parameter) const {
    switch (parameter.type) {
      case Parameter::Type::kCommon:
        return binding_.dtype;
      case Parameter::Type::kResult:
        return binding_.result_dtype;
      case Parameter::Type::kReal:
        return RealDTypeOf(binding_.dtype);
      case Parameter::Type::kComplex:
        return RealDTypeOf(binding_.dtype) == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128;
      case Parameter::Type::kBool:
        return DType::kBool;
      case Parameter::Type::kInt32:
      case Parameter::Type::kPattern:
        return DType::kInt32;
      case Parameter::Type::kInt64:
        return DType::kInt64;
      case Parameter::Type::kFloat64:
        return DType::kFloat64;
    }
    std::abort();
  }

  absl::Status BindDTypes() {
    size_t first = 0;
    while (signature_.operands.at(first).type != Parameter::Type::kCommon) ++first;
    const DType dtype = binding_.dtype = binding_.result_dtype = arguments_[first]->dtype;
    if (std::find(operation_.dtypes.begin(), operation_.dtypes.end(), dtype) == operation_.dtypes.end()) {
      std::vector<std::string_view> names;
      for (const DType allowed : operation_.dtypes) names.push_back(NameOf(allowed));
      return Error(Reason::kUnsupportedDtype, "{} must be one of {}, but is {}", signature_.operand(first).name,
                   fmt::join(names, ", "), NameOf(dtype));
    }
    if (binding_.attributes.IsDeclared("result_dtype")) {
      const DType result = binding_.result_dtype = binding_.attributes.Get<DType>("result_dtype").value_or(dtype);
      if (result != dtype && !(IsHalf(dtype) && result == DType::kFloat32)) {
        return Error(Reason::kUnsupportedDtype, "result_dtype must be {}{} for these operands, but is {}",
                     NameOf(dtype), IsHalf(dtype) ? " or float32" : "", NameOf(result));
      }
    }
    for (size_t i = 0; i < arguments_.size(); ++i) {
      const DType expected = ExpectedDType(signature_.operand(i));
      if (arguments_[i] && arguments_[i]->dtype != expected) {
        return Error(Reason::kUnsupportedDtype, "{} must be {}, but is {}; nothing is converted unasked",
                     signature_.operand(i).name, NameOf(expected), NameOf(arguments_[i]->dtype));
      }
    }
    return absl::OkStatus();
  }

  absl::Status BindShapes() {
    if (operation_.kind == Kind::kBatched) return BindBatched();
    if (!operation_.takes_arrays()) return BindElementwiseMatrices();
    if (operation_.kind == Kind::kIndexing) return Infer();
    LINALG_RETURN_IF_ERROR(BindOperands());
    for (std::optional<BoundOperand>& operand : binding_.operands) {
      if (operand->view.shape != binding_.batch) operand->view = operand->view.BroadcastTo(binding_.batch);
    }
    binding_.results[0].shape = binding_.batch;
    if (operation_.kind == Kind::kReduction) LINALG_RETURN_IF_ERROR(BindReduction());
    return Infer();
  }

  absl::Status Infer() {
    return operation_.infer != nullptr ? operation_.infer(binding_.attributes, binding_) : absl::OkStatus();
  }

  absl::Status BindBatched() {
    LINALG_RETURN_IF_ERROR(BindOperands());
    BroadcastBatches();
    LINALG_RETURN_IF_ERROR(Infer());
    if (signature_.is_sparse()) CountPassOverPattern();
    CountPassOverOperands();
    for (size_t i = 0; i < binding_.results.size(); ++i) {
      BoundResult& result = binding_.results[i];
      result.shape = binding_.batch;
      for (const char letter : signature_.results[i].axes) {
        if (letter == missing_axis_) break;
        result.shape.push_back(binding_.size(letter));
        ++result.core_rank;
      }
    }
    return absl::OkStatus();
  }

  // The last two axes become the rows and columns, whose sizes are m and n.
  absl::Status BindElementwiseMatrices() {
    LINALG_RETURN_IF_ERROR(BindOperands());
    const Dims joint = binding_.batch;
    const size_t core_rank = std::min<size_t>(joint.size(), 2);
    binding_.batch.resize(joint.size() - core_rank);
    for (std::optional<BoundOperand>& operand : binding_.operands) {
      if (!operand) continue;
      operand->core_rank = std::min(operand->view.rank(), core_rank);
      operand->view = AsMatrices(operand->view.BroadcastTo(joint), core_rank);
    }
    const Dims& shape = binding_.operands[0]->view.shape;
    binding_.size('m') = shape[shape.size() - 2];
    binding_.size('n') = shape.back();
    for (BoundResult& result : binding_.results) result = {.shape = joint, .core_rank = core_rank};
    LINALG_RETURN_IF_ERROR(Infer());
    CountPassOverOperands();
    return absl::OkStatus();
  }

  // The batch is the other axes, and n is how many elements an item reduces.
  absl::Status BindReduction() {
    const Dims whole = binding_.batch;
    binding_.batch.clear();
    const int rank = static_cast<int>(whole.size());
    LINALG_RETURN_IF_ERROR(CheckAxes(rank));
    const uint32_t reduced = ReducedAxes(binding_.attributes, rank);
    const bool keeps_axes = binding_.attributes.At<bool>("keepdims");
    BoundResult& result = binding_.results[0];
    result.shape.clear();
    binding_.size('n') = 1;
    for (int axis = 0; axis < rank; ++axis) {
      if ((reduced >> axis & 1) == 0) {
        binding_.batch.push_back(whole[axis]);
        result.shape.push_back(whole[axis]);
      } else {
        binding_.size('n') *= whole[axis];
        if (keeps_axes) result.shape.push_back(1);
      }
    }
    const size_t leading = std::min(std::countr_zero(reduced), rank);
    result.core_rank = result.shape.size() - leading;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      binding_.operands[i]->core_rank = std::min(arguments_[i]->rank(), rank - leading);
    }
    return absl::OkStatus();
  }

  absl::Status CheckAxes(int rank) const {
    uint32_t seen = 0;
    for (const int64_t axis : binding_.attributes.Get<std::vector<int64_t>>("axes").value_or(std::vector<int64_t>())) {
      if (axis < -rank || axis >= rank) return Error(Reason::kInvalidParameter, "{} has no axis {}", Describe(0), axis);
      const int64_t from_start = (axis + rank) % rank;
      if ((seen >> from_start & 1) != 0) return Error(Reason::kInvalidParameter, "axes has axis {} twice", from_start);
      seen |= uint32_t{1} << from_start;
    }
    return absl::OkStatus();
  }

  // Leaves in `batch` the joint shape of the axes that broadcast.
  absl::Status BindOperands() {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i]) LINALG_RETURN_IF_ERROR(IsPattern(i) ? BindPattern(i) : BindOperand(i));
    }
    return CheckShape(binding_.batch);
  }

  Transpose TransposeOf(size_t i) const {
    const std::string_view name = signature_.operand(i).transposed_by;
    return name.empty() ? Transpose::kNone : binding_.attributes.At<Transpose>(name);
  }

  bool IsPattern(size_t i) const { return signature_.operand(i).type == Parameter::Type::kPattern; }

  // Patterns follow the first operand.
  Dims ShapeOf(size_t i) const {
    return IsPattern(i) ? Dims{patterns_[i - 1].rows, patterns_[i - 1].columns} : arguments_[i]->shape;
  }

  std::string Describe(size_t i) const {
    return fmt::format("{} of shape {}{}", signature_.operand(i).name, FormatDims(ShapeOf(i)),
                       TransposeOf(i) == Transpose::kNone ? "" : ", transposed,");
  }

  absl::Status BindPattern(size_t i) {
    if (i > patterns_.size()) {
      return Error(Reason::kInvalidParameter, "{} must be an analysed pattern, but is a tensor",
                   signature_.operand(i).name);
    }
    const PatternInfo& pattern = binding_.patterns.emplace_back(patterns_[i - 1]);
    binding_.operands[i]->core_rank = 1;
    if (i == 1 && arguments_[0]->shape.back() != pattern.stored) {
      return Error(Reason::kShapeMismatch, "{} needs {} values in its last axis to match {}, but has {}", Describe(0),
                   pattern.stored, signature_.operand(i).name, arguments_[0]->shape.back());
    }
    BoundOperand matrix{.view = View::Dense(binding_.dtype, ShapeOf(i))};
    return BindCoreAxes(i, matrix);
  }

  absl::Status BindOperand(size_t i) {
    BoundOperand& operand = *binding_.operands[i];
    const bool batched = operation_.kind == Kind::kBatched;
    if (batched) LINALG_RETURN_IF_ERROR(BindCoreAxes(i, operand));
    const auto batch = std::span(operand.view.shape).first(operand.view.rank() - operand.core_rank);
    std::optional<Dims> joint = BroadcastShapes(binding_.batch, batch);
    if (!joint) {
      return Error(Reason::kShapeMismatch, "{} has {} {}, which do not broadcast with {} from the operands before it",
                   Describe(i), batched ? "batch axes" : "axes", FormatDims(batch), FormatDims(binding_.batch));
    }
    binding_.batch = *std::move(joint);
    return absl::OkStatus();
  }

  absl::Status BindCoreAxes(size_t i, BoundOperand& operand) {
    const Parameter& parameter = signature_.operand(i);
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

  // An item with no arithmetic, such as a solve for no columns, may still scan or copy an operand of any size.
  void CountPassOverOperands() {
    for (size_t i = 0; i < binding_.operands.size(); ++i) {
      if (!binding_.operands[i] || IsPattern(i)) continue;
      const auto core = std::span(binding_.operands[i]->view.shape).last(2);
      binding_.spare_item_flops = std::max(binding_.spare_item_flops, 1.0 * core[0] * core[1] - binding_.item_flops);
    }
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

  const Operation& operation_;
  const Signature& signature_;
  std::span<const std::optional<View>> arguments_;
  std::span<const PatternInfo> patterns_;

  Binding binding_;
  std::array<std::optional<size_t>, 26> size_sources_;  // The operand that first gave each letter its size.
  std::optional<size_t> first_with_optional_axis_;
  char missing_axis_ = 0;
};

}  // namespace

absl::StatusOr<Binding> Bind(const Operation& operation, std::span<const std::optional<View>> arguments,
                             const Attributes& attributes, std::span<const PatternInfo> patterns) {
  absl::StatusOr<Binding> binding = Binder(operation, arguments, patterns).Bind(attributes);
  if (!binding.ok()) return WithContext(binding.status(), operation.name);
  return binding;
}

uint32_t ReducedAxes(const Attributes& attributes, int rank) {
  const auto axes = attributes.Get<std::vector<int64_t>>("axes");
  if (!axes) return static_cast<uint32_t>((uint64_t{1} << rank) - 1);
  uint32_t reduced = 0;
  for (const int64_t axis : *axes) reduced |= uint32_t{1} << (axis < 0 ? axis + rank : axis);
  return reduced;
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
