// The client analyses a pattern too, so that it knows the cost of a step and finds mistakes before it sends anything.
#include "client/cpp/record/pattern_state.h"
#include "core/sparse/analysis.h"
#include "core/sparse/conversion.h"
#include "linalgd/sparse.h"

namespace linalgd {
namespace {

using internal::OwnedPattern;
using internal::PatternState;
using linalg::Error;
using linalg::IndexArray;
using linalg::PatternArrays;

// Of a checked pattern, where only an offset of 2^31 can be too large.
absl::StatusOr<std::vector<int32_t>> Narrowed(std::string_view name, const IndexArray& array) {
  if (name == "offsets" && array[array.size - 1] > linalg::kMaxSparseSize) {
    return Error(Reason::kTooLarge, "offsets must be less than 2^31, but end at {}", array[array.size - 1]);
  }
  std::vector<int32_t> elements(array.size);
  for (int64_t i = 0; i < array.size; ++i) elements[i] = static_cast<int32_t>(array[i]);
  return elements;
}

absl::Status Fill(PatternState& state, const PatternArrays& arrays) {
  LINALG_ASSIGN_OR_RETURN(const linalg::AnalyzedPattern analyzed, linalg::Analyze(arrays));
  LINALG_ASSIGN_OR_RETURN(state.described, arrays.Map<std::vector<int32_t>>(Narrowed));
  state.info = analyzed.info;
  return absl::OkStatus();
}

absl::Status Fill(PatternState& state, const linalg::DescribedPattern<Input>& inputs) {
  std::vector<linalg::Buffer> held;
  const auto read = [&](std::string_view name, const Input& input) -> absl::StatusOr<IndexArray> {
    const auto* array = std::get_if<internal::HostArray>(&input.source());
    if (array == nullptr) return Error(Reason::kInvalidTensor, "{} must be an array in memory, but is not", name);
    LINALG_RETURN_IF_ERROR(linalg::WithContext(array->status, name));
    LINALG_ASSIGN_OR_RETURN(held.emplace_back(),
                            Pack(*array, internal::Box::Whole(array->view.shape), Layout::kRowMajor));
    return IndexArray{array->view.dtype, array->view.count(), held.back().data()};
  };
  LINALG_ASSIGN_OR_RETURN(const PatternArrays arrays, inputs.Map<IndexArray>(read));
  return Fill(state, arrays);
}

PatternArrays ArraysOf(const OwnedPattern& pattern) {
  return *pattern.Map<IndexArray>([](std::string_view, const std::vector<int32_t>& array) {
    return IndexArray{DType::kInt32, std::ssize(array), const_cast<int32_t*>(array.data())};
  });
}

std::optional<Input> IfGiven(const Input& input) {
  return std::holds_alternative<std::monostate>(input.source()) ? std::nullopt : std::optional(input);
}

std::span<const int32_t> ElementsOf(const std::optional<std::vector<int32_t>>& array) {
  return array ? *array : std::span<const int32_t>();
}

}  // namespace

const std::shared_ptr<const PatternState>& internal::NoPattern() {
  static const std::shared_ptr<const PatternState> kNone = [] {
    const auto state = std::make_shared<PatternState>();
    state->status = Error(Reason::kInvalidParameter, "this SparsePattern holds nothing");
    return state;
  }();
  return kNone;
}

Input::Input(const SparsePattern& pattern) : source_(pattern.state_ ? pattern.state_ : internal::NoPattern()) {}

SparsePattern::SparsePattern(const SparseLayout& layout, int64_t rows, int64_t columns, const IndexArrays& arrays) {
  const auto state = std::make_shared<PatternState>();
  state->status = Fill(*state, linalg::DescribedPattern<Input>{layout, rows, columns, IfGiven(arrays.offsets),
                                                               IfGiven(arrays.indices), IfGiven(arrays.row_indices)});
  state_ = state;
}

const PatternState& SparsePattern::state() const { return state_ ? *state_ : *internal::NoPattern(); }

const absl::Status& SparsePattern::status() const { return state().status; }
const SparseLayout& SparsePattern::layout() const { return state().described.layout; }
int64_t SparsePattern::rows() const { return state().info.rows; }
int64_t SparsePattern::columns() const { return state().info.columns; }
int64_t SparsePattern::stored_values() const { return state().info.stored; }
std::span<const int32_t> SparsePattern::offsets() const { return ElementsOf(state().described.offsets); }
std::span<const int32_t> SparsePattern::indices() const { return ElementsOf(state().described.indices); }
std::span<const int32_t> SparsePattern::row_indices() const { return ElementsOf(state().described.row_indices); }

absl::StatusOr<SparsePattern> SparsePattern::Converted(const SparseLayout& layout) const {
  LINALG_RETURN_IF_ERROR(status());
  LINALG_ASSIGN_OR_RETURN(const linalg::AnalyzedPattern analyzed, linalg::Analyze(ArraysOf(state().described)));
  std::vector<linalg::Buffer> held;
  const auto allocate = [&](DType dtype, int64_t size) -> absl::StatusOr<void*> {
    LINALG_ASSIGN_OR_RETURN(held.emplace_back(), linalg::AllocateHost(size * SizeOf(dtype)));
    return held.back().data();
  };
  LINALG_ASSIGN_OR_RETURN(const PatternArrays arrays, Convert(analyzed.pattern(), {.layout = layout}, allocate));
  const auto state = std::make_shared<PatternState>();
  LINALG_RETURN_IF_ERROR(Fill(*state, arrays));
  SparsePattern converted;
  converted.state_ = state;
  return converted;
}

}  // namespace linalgd
