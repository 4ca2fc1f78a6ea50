#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "core/engine/plan/plan.h"
#include "core/engine/plan/tensor_source.h"
#include "core/ops/registry.h"

namespace linalg {
namespace {

constexpr size_t kMaxNameLength = 64;
constexpr size_t kUsualBuffers = 8;

// Whether two dense views hold matrices of one size in opposite orders.
bool LayoutsClash(const View& a, const View& b) {
  return a.rank() >= 2 && b.rank() >= 2 && std::equal(a.shape.end() - 2, a.shape.end(), b.shape.end() - 2) &&
         a.count() > 0 && a.IsDense(Layout::kRowMajor) != b.IsDense(Layout::kRowMajor);
}

class ProgramBinder {
 public:
  ProgramBinder(const Program& program, const ProgramLimits& limits, const std::string& owner, ResidentStore& store,
                const AnalyzeFunction& analyze)
      : program_(program), limits_(limits), owner_(owner), store_(store), analyze_(analyze) {}

  absl::StatusOr<Plan> Make() && {
    LINALG_RETURN_IF_ERROR(
        limits_.CheckCounts(program_.inputs.size(), program_.all_steps().size(), program_.outputs.size()));
    plan_.buffers.reserve(kUsualBuffers);
    plan_.outputs.reserve(program_.outputs.size() + program_.all_steps().size());
    for (const Output& output : program_.outputs) {
      if (output.layout == Layout::kColumnMajor) wanted_column_major_.insert(output.ref);
    }
    for (const Input& input : program_.inputs) {
      LINALG_RETURN_IF_ERROR(ClaimName("an input", input.name));
      LINALG_ASSIGN_OR_RETURN(values_[input.name], InContext(Resolve(input.tensor), "input {}", input.name));
    }
    for (const Step& step : program_.all_steps()) {
      LINALG_RETURN_IF_ERROR(ClaimName("a step", step.name));
      const std::string context = program_.all_steps().size() > 1 ? "step " + step.name : "";
      LINALG_RETURN_IF_ERROR(WithContext(AddStep(step, context), context));
    }
    for (const Output& output : program_.outputs) {
      if (absl::Status status = AddOutput(output); !status.ok()) {
        return WithContext(status, "output " + Quoted(output.ref));
      }
    }
    for (const Step& step : program_.all_steps()) {
      if (program_.omit_info || !FindParameter(step.operation->signature.results, "info")) continue;
      LINALG_RETURN_IF_ERROR(AddOutput({.ref = step.name + ".info"}));
    }
    for (const std::string& handle : program_.release) {
      LINALG_RETURN_IF_ERROR(WithContext(store_.Find(owner_, handle).status(), "release"));
    }
    LINALG_RETURN_IF_ERROR(CheckTotalSize());
    return std::move(plan_);
  }

 private:
  absl::Status ClaimName(std::string_view what, const std::string& name) {
    const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
    if (name.empty() || name.size() > kMaxNameLength || !std::all_of(name.begin(), name.end(), allowed)) {
      return Error(Reason::kInvalidProgram, "{} needs a name of 1 to {} letters, digits and underscores, but has {}",
                   what, kMaxNameLength, Quoted(name));
    }
    if (names_.insert(name).second) return absl::OkStatus();
    return Error(Reason::kInvalidProgram, "inputs and steps need different names, but two are called {}", name);
  }

  Value AddBuffer(PlannedBuffer planned, View view) {
    plan_.buffers.push_back(std::move(planned));
    return {plan_.buffers.size() - 1, std::move(view)};
  }

  absl::StatusOr<Value> Lookup(const std::string& ref) const {
    if (const auto found = values_.find(ref); found != values_.end()) return found->second;
    constexpr size_t kMostListed = 12;
    std::vector<std::string_view> known;
    for (auto at = values_.begin(); at != values_.end() && known.size() < kMostListed; ++at) known.push_back(at->first);
    return Error(Reason::kInvalidProgram, "a ref must name an input or an earlier result ({}{}), but is {}",
                 known.empty() ? "there are none" : fmt::format("{}", fmt::join(known, ", ")),
                 values_.size() > kMostListed ? ", ..." : "", Quoted(ref));
  }

  absl::StatusOr<Value> Resolve(const TensorSpec& spec) {
    LINALG_RETURN_IF_ERROR(limits_.CheckRank(spec.shape.size()));
    if (const auto* source = std::get_if<RefSource>(&spec.source)) return ResolveRef(spec, *source);
    LINALG_ASSIGN_OR_RETURN(StoredTensor stored, FindStored(spec, owner_, store_, program_.dry_run));
    return AddBuffer(std::move(stored.buffer), std::move(stored.view));
  }

  absl::StatusOr<Value> ResolveRef(const TensorSpec& spec, const RefSource& source) {
    LINALG_ASSIGN_OR_RETURN(Value value, Lookup(source.ref));
    LINALG_RETURN_IF_ERROR(CheckSameDType(spec, value.view));
    if (NamesWhole(spec, value.view)) return value;
    // The view indexes the logical row-major order, whatever the value's own strides.
    if (!value.view.IsDense(Layout::kRowMajor)) {
      if (!row_major_copies_.contains(source.ref)) {
        LINALG_ASSIGN_OR_RETURN(row_major_copies_[source.ref], AddCopy(value, Layout::kRowMajor));
        plan_.steps.back().copies_for_views = true;
      }
      value = row_major_copies_[source.ref];
    }
    LINALG_ASSIGN_OR_RETURN(value.view, ViewOfStored(spec, value.view));
    return value;
  }

  absl::StatusOr<std::optional<Value>> ResolveOperand(const Step& step, size_t i) {
    if (const auto described = step.patterns.find(i); described != step.patterns.end()) {
      LINALG_ASSIGN_OR_RETURN(const std::shared_ptr<ResidentTensor> analysis, analyze_(described->second));
      return AddBuffer({.bytes = analysis->view.bytes(), .resident = analysis}, analysis->view);
    }
    if (i >= step.operands.size() || !step.operands[i]) return std::nullopt;
    LINALG_ASSIGN_OR_RETURN(Value value, Resolve(*step.operands[i]));
    if (step.operation->signature.operand(i).type == Parameter::Type::kPattern) {
      LINALG_RETURN_IF_ERROR(CheckIsAnalysis(plan_.buffers[value.buffer_index].resident.get(), value.view));
    }
    return value;
  }

  // Appends a step whose results have no buffers yet.
  absl::StatusOr<PlannedStep*> AddBound(const Operation& operation, const Attributes& attributes,
                                        const std::vector<std::optional<Value>>& operands) {
    PlannedStep step{.operation = &operation};
    absl::InlinedVector<std::optional<View>, 4> views;
    std::vector<PatternInfo> patterns;
    const auto is_pattern = [&](size_t i) { return operation.signature.operand(i).type == Parameter::Type::kPattern; };
    for (const std::optional<Value>& operand : operands) {
      if (operand && is_pattern(views.size()))
        patterns.push_back(*plan_.buffers[operand->buffer_index].resident->pattern);
      views.push_back(operand ? std::optional(operand->view) : std::nullopt);
      step.operand_buffers.push_back(operand ? operand->buffer_index : 0);
    }
    LINALG_ASSIGN_OR_RETURN(step.binding, Bind(operation, views, attributes, patterns));
    return &plan_.steps.emplace_back(std::move(step));
  }

  Value AddResult(PlannedStep& step, Layout layout) {
    const BoundResult& result = step.binding.results[step.results.size()];
    const bool has_layout = result.core_rank == 2 && !step.operation->takes_arrays();
    View view = View::Dense(result.dtype, result.shape, has_layout ? layout : Layout::kRowMajor);
    const int64_t bytes = view.bytes();
    return step.results.emplace_back(AddBuffer({.bytes = bytes}, std::move(view)));
  }

  absl::StatusOr<Value> AddCopy(const Value& value, Layout layout) {
    static const Attributes kNone;
    LINALG_ASSIGN_OR_RETURN(PlannedStep* const step, AddBound(OperationNamed("copy"), kNone, {value}));
    return AddResult(*step, layout);
  }

  absl::Status AddStep(const Step& step, const std::string& context) {
    const Signature& signature = step.operation->signature;
    std::vector<std::optional<Value>> operands(std::max(signature.operands.size(), step.operands.size()));
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::string_view name = signature.operand(i).name;
      LINALG_ASSIGN_OR_RETURN(operands[i], InContext(ResolveOperand(step, i), "{}: {}", step.operation->name, name));
    }
    LINALG_ASSIGN_OR_RETURN(PlannedStep* const planned, AddBound(*step.operation, step.attributes, operands));
    planned->context = context;
    planned->results.reserve(signature.results.size());
    for (const Parameter& result : signature.results) {
      const std::string ref = fmt::format("{}.{}", step.name, result.name);
      const BoundResult& bound = planned->binding.results[planned->results.size()];
      LINALG_RETURN_IF_ERROR(WithContext(limits_.CheckRank(bound.shape.size()), ref));
      const size_t matrix_rank = step.operation->takes_arrays() ? bound.shape.size() : bound.core_rank;
      if (matrix_rank < 2) not_matrices_.insert(ref);
      values_[ref] = AddResult(*planned, wanted_column_major_.contains(ref) ? Layout::kColumnMajor : Layout::kRowMajor);
    }
    return absl::OkStatus();
  }

  absl::Status AddOutput(Output output) {
    if (output.layout_only_if_matrices && not_matrices_.contains(output.ref)) output.layout = Layout::kRowMajor;
    PlannedOutput planned{.request = output};
    Value& value = planned.value;
    LINALG_ASSIGN_OR_RETURN(value, Lookup(output.ref));
    const auto* keep = std::get_if<KeepOutput>(&output.destination);
    const PlannedBuffer& buffer = plan_.buffers[value.buffer_index];
    const bool can_keep_buffer = buffer.is_computed() && !buffer.kept && buffer.bytes == value.view.bytes();
    if (!value.view.IsDense(output.layout) || (keep != nullptr && !can_keep_buffer)) {
      LINALG_ASSIGN_OR_RETURN(value, AddCopy(value, output.layout));
    }
    value.view.strides = View::Dense(value.view.dtype, value.view.shape, output.layout).strides;

    if (keep != nullptr) {
      LINALG_RETURN_IF_ERROR(CheckIdleExpiry(keep->idle_expiry));
      plan_.buffers[value.buffer_index].kept = true;
    } else if (const auto* write = std::get_if<WriteOutput>(&output.destination)) {
      LINALG_ASSIGN_OR_RETURN(planned.target, FindTarget(*write, value.view));
    } else {
      LINALG_RETURN_IF_ERROR(CheckReturnable(std::get<ReturnOutput>(output.destination), value.view));
      const int64_t parts = IsComplex(value.view.dtype) ? 2 : 1;
      const int64_t as_doubles = value.view.count() * parts * SizeOf(DType::kFloat64);
      plan_.buffers[value.buffer_index].returned = true;
      plan_.reply_bytes += program_.reply_as_doubles ? as_doubles : value.view.bytes();
      if (plan_.reply_bytes > kMaxTotalBytes) return TooLarge();
      constexpr int64_t kCopies = 3;  // In the message, serialized, and spliced.
      if (program_.reply_as_doubles) planned.doubles_bytes = kCopies * as_doubles;
    }
    plan_.outputs.push_back(std::move(planned));
    return absl::OkStatus();
  }

  static absl::Status CheckReturnable(const ReturnOutput& output, const View& view) {
    if (output.shared && output.shared->size() != view.bytes()) {
      return Error(Reason::kInvalidParameter, "the result has {} bytes, but its shared memory has {}", view.bytes(),
                   output.shared->size());
    }
    if (!output.nonzeros || view.dtype == DType::kInt32) return absl::OkStatus();
    return Error(Reason::kUnsupportedDtype, "nonzeros is for an int32 result, but this is {}", NameOf(view.dtype));
  }

  absl::StatusOr<std::shared_ptr<ResidentTensor>> FindTarget(const WriteOutput& write, const View& view) {
    LINALG_ASSIGN_OR_RETURN(std::shared_ptr<ResidentTensor> target, store_.Find(owner_, write.handle));
    if (target->view.dtype != view.dtype) {
      return Error(Reason::kUnsupportedDtype, "the tensor to write into must be {}, but is {}", NameOf(view.dtype),
                   NameOf(target->view.dtype));
    }
    if (write.offset < 0 || write.offset > target->view.count() - view.count()) {
      return Error(Reason::kInvalidParameter, "{} elements at offset {} do not fit a tensor of {} elements",
                   view.count(), write.offset, target->view.count());
    }
    if (LayoutsClash(view, target->view)) {
      return Error(Reason::kInvalidParameter, "layout must be {}-major like the tensor to write into, but is not",
                   target->view.IsDense(Layout::kRowMajor) ? "row" : "column");
    }
    return target;
  }

  // With this bound, no later sum of the plan's sizes can overflow.
  absl::Status CheckTotalSize() const {
    double total = 0;
    for (const PlannedBuffer& planned : plan_.buffers) total += planned.bytes;
    return total > kMaxTotalBytes ? TooLarge() : absl::OkStatus();
  }

  static absl::Status TooLarge() {
    return Error(Reason::kTooLarge, "the program's tensors come to more than {}", FormatBytes(kMaxTotalBytes));
  }

  static constexpr int64_t kMaxTotalBytes = int64_t{1} << 56;

  const Program& program_;
  const ProgramLimits& limits_;
  const std::string& owner_;
  ResidentStore& store_;
  const AnalyzeFunction& analyze_;

  Plan plan_;
  std::set<std::string_view> names_;
  std::set<std::string_view> wanted_column_major_;  // Refs to compute in that layout, which saves a copy.
  std::set<std::string> not_matrices_;              // Refs of results whose items are vectors or scalars.
  std::map<std::string, Value> values_;             // By ref.
  std::map<std::string, Value> row_major_copies_;   // By ref; its views share one.
};

}  // namespace

absl::StatusOr<Plan> BindProgram(const Program& program, const ProgramLimits& limits, const std::string& owner,
                                 ResidentStore& store, const AnalyzeFunction& analyze) {
  return ProgramBinder(program, limits, owner, store, analyze).Make();
}

}  // namespace linalg
