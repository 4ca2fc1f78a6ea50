// Kernels add in an order that depends on shapes and strides alone. They sum floating-point numbers in double
// precision, and in a tree except for short runs; integers wrap round.
#include "core/ops/array/reductions.h"

#include <cmath>
#include <map>

#include "core/ops/array/indexing.h"
#include "core/ops/families.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

absl::Status InferAny(const Attributes& /*attributes*/, Binding& binding) {
  binding.item_flops = RealFlops(binding.dtype, 0, binding.size('n'));
  return absl::OkStatus();
}

absl::Status InferTotal(const Attributes& attributes, Binding& binding) {
  binding.result_dtype = SumDTypeOf(binding.dtype);
  return InferAny(attributes, binding);
}

absl::Status InferExtreme(const Attributes& attributes, Binding& binding) {
  if (binding.size('n') == 0) return Error(Reason::kShapeMismatch, "an axis that it reduces is empty");
  return InferAny(attributes, binding);
}

absl::Status InferScan(const Attributes& attributes, Binding& binding) {
  LINALG_RETURN_IF_ERROR(InferAlongAxis(attributes, binding));
  binding.result_dtype = SumDTypeOf(binding.dtype);
  return absl::OkStatus();
}

struct Description {
  std::string_view doc;
  std::string_view signature = "x -> y";
  absl::Status (*infer)(const Attributes&, Binding&) = InferAny;
};

bool HasCorrection(std::string_view name) { return name == "var" || name == "std"; }
bool IsScan(std::string_view name) { return name.starts_with("cumulative"); }

Operation RowFor(std::string_view name, std::span<const DType> dtypes) {
  static const std::map<std::string_view, Description> kDescriptions = {
      {"all", {"Whether all are true."}},
      {"any", {"Whether any is true."}},
      {"argmax", {"The row-major position of the first NaN, or else the first largest.", "x -> y:i64", InferExtreme}},
      {"argmin", {"The row-major position of the first NaN, or else the first least.", "x -> y:i64", InferExtreme}},
      {"count_nonzero", {"How many are not 0.", "x -> y:i64"}},
      {"max", {"The largest, or NaN if there is one.", "x -> y", InferExtreme}},
      {"mean", {"The mean."}},
      {"min", {"The least, or NaN if there is one.", "x -> y", InferExtreme}},
      {"norm", {"The 2-norm, which overflows or underflows only if its value does.", "x -> y:real"}},
      {"norm1", {"The sum of the absolute values.", "x -> y:real"}},
      {"prod", {"The product. That of integers has 64 bits.", "x -> y", InferTotal}},
      {"std", {"The standard deviation."}},
      {"sum", {"The sum. That of integers has 64 bits.", "x -> y", InferTotal}},
      {"var", {"The variance."}},
      {"vecdot", {"The sum of conj(x1) x2.", "x1 x2 -> y"}},
      {"cumulative_prod", {"The product of each prefix. Those of integers have 64 bits.", "x -> y", InferScan}},
      {"cumulative_sum", {"The sum of each prefix. Those of integers have 64 bits.", "x -> y", InferScan}}};
  const Description& description = kDescriptions.at(name);
  Operation row{.name = name,
                .doc = description.doc,
                .kind = IsScan(name) ? Kind::kIndexing : Kind::kReduction,
                .signature = Signature(description.signature),
                .dtypes = dtypes,
                .attributes = {attribute::Axes(), attribute::Keepdims()},
                .infer = description.infer};
  if (IsScan(name)) row.attributes = {attribute::Axis()};
  if (HasCorrection(name)) {
    row.attributes.push_back(attribute::Number("correction", "What the divisor is less than the count by.", 0.0));
  }
  return row;
}

}  // namespace

Reduction::Reduction(std::string_view operation, std::span<const StridedArray> arrays, const Attributes& attributes) {
  const int rank = arrays[0].rank();
  const bool is_scan = IsScan(operation);
  const uint32_t axes = is_scan ? uint32_t{1} << AxisOf(attributes, rank) : ReducedAxes(attributes, rank);
  const auto looped = is_scan ? arrays : arrays.first(arrays.size() - 1);
  kept = LoopNest(looped, ~axes);
  reduced = LoopNest(looped, axes);
  if (reduced.rank > 1 && !operation.starts_with("arg")) reduced = reduced.SortedBy(0);
  finishing = FinishingOf(operation, reduced.count, attributes);
}

Finishing FinishingOf(std::string_view operation, int64_t count, const Attributes& attributes) {
  if (operation == "mean") return {static_cast<double>(count)};
  if (!HasCorrection(operation)) return {};
  const double divisor = static_cast<double>(count) - attributes.At<double>("correction");
  return {divisor > 0 && count > 0 ? divisor : NAN, operation == "std"};
}

std::span<const Operation> ReductionOperations() {
#define LINALG_ROW(name, Reducer, dtypes) RowFor(name, dtypes),
  static const std::vector<Operation> kRows = {LINALG_REDUCTIONS(LINALG_ROW) LINALG_SCANS(LINALG_ROW)};
#undef LINALG_ROW
  return kRows;
}

}  // namespace linalg
