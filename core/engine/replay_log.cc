#include "core/engine/replay_log.h"

#include <fmt/format.h>

#include <iterator>

#include "absl/cleanup/cleanup.h"

namespace linalg {
namespace {

constexpr size_t kMaxRequestIdLength = 128;

int Code(std::optional<Device> device) { return device ? static_cast<int>(*device) : -1; }
int64_t Code(std::optional<std::chrono::seconds> idle_expiry) { return idle_expiry ? idle_expiry->count() : -1; }

void Describe(const TensorSpec& spec, std::string& text) {
  text += FormatDims(spec.shape) + FormatDims(spec.strides) + (spec.offset ? std::to_string(*spec.offset) : "");
  if (spec.dtype) text += NameOf(*spec.dtype);
  if (const auto* data = std::get_if<InlineData>(&spec.source); data != nullptr && data->hash) {
    text += std::to_string(data->hash());
  }
  if (const auto* source = std::get_if<HandleSource>(&spec.source)) text += source->handle;
  if (const auto* source = std::get_if<RefSource>(&spec.source)) text += source->ref;
}

void Describe(const PatternSpec& spec, std::string& text) {
  const SparseLayout& layout = spec.layout;
  text += FormatDims(Dims{static_cast<int>(layout.format), layout.index_base, layout.block_rows, layout.block_columns,
                          static_cast<int>(layout.block_layout), spec.rows, spec.columns});
  for (const std::optional<TensorSpec>* array : {&spec.offsets, &spec.indices, &spec.row_indices}) {
    text += ',';
    if (*array) Describe(**array, text);
  }
}

}  // namespace

ReplayLog::Record::~Record() {
  const std::lock_guard lock(log->mutex_);
  // A new record may already have taken this one's place.
  if (const auto at = log->records_.find(key); at != log->records_.end() && at->second.expired()) {
    log->records_.erase(at);
  }
}

absl::StatusOr<Outcome> ReplayLog::Once(const Caller& caller, const std::string& request_id, size_t fingerprint,
                                        const Call& call) {
  if (request_id.empty()) return call(nullptr);
  if (request_id.size() > kMaxRequestIdLength) {
    return Error(Reason::kInvalidParameter, "request_id may have {} bytes, but has {}", kMaxRequestIdLength,
                 request_id.size());
  }
  std::shared_ptr<Record> record;  // Before the lock, which its destructor takes.
  std::unique_lock lock(mutex_);
  const Key key{caller.name, request_id};
  record = records_[key].lock();
  if (!record) {
    records_[key] = record = std::make_shared<Record>();
    record->log = this;
    record->key = key;
  }
  LINALG_RETURN_IF_ERROR(record->repeats.WaitForTurn(caller, lock, [&] { return !record->running; }));
  if (record->outcome) {
    if (record->fingerprint == fingerprint) return *record->outcome;
    return Error(Reason::kRequestIdReused, "request_id {} was already used for a different call", Quoted(request_id));
  }
  record->running = true;
  lock.unlock();
  const absl::Cleanup finish = [&] {  // Even if the call throws, or its repeats would wait for ever.
    if (!lock.owns_lock()) lock.lock();
    record->running = false;
    record->repeats.WakeNext();
  };
  absl::StatusOr<Outcome> outcome = call(record);
  lock.lock();
  record->fingerprint = fingerprint;
  if (outcome.ok()) record->outcome.emplace(*outcome).replayed = true;
  return outcome;
}

size_t Fingerprint(const Program& program) {
  std::string text = fmt::format("{} {} {} {}", Code(program.device), program.omit_info, program.reply_as_doubles,
                                 fmt::join(program.release, " "));
  const auto out = std::back_inserter(text);
  for (const Input& input : program.inputs) Describe(input.tensor, text += " " + input.name);
  for (const Step& step : program.steps) {
    fmt::format_to(out, " {}={}", step.name, step.operation->name);
    for (const std::optional<TensorSpec>& operand : step.operands) {
      text += ',';
      if (operand) Describe(*operand, text);
    }
    for (const auto& [operand, pattern] : step.patterns) Describe(pattern, text += std::to_string(operand));
    for (const auto& [name, value] : step.attributes.entries()) {
      const auto* integer = std::get_if<int64_t>(&value);
      const std::complex<double> number = integer != nullptr ? *integer : std::get<std::complex<double>>(value);
      fmt::format_to(out, ",{}={} {}", name, number.real(), number.imag());
    }
  }
  for (const Output& output : program.outputs) {
    fmt::format_to(out, " {} {} {}", output.ref, static_cast<int>(output.layout), output.destination.index());
    if (const auto* write = std::get_if<WriteOutput>(&output.destination)) {
      fmt::format_to(out, " {} {}", write->handle, write->offset);
    } else if (const auto* keep = std::get_if<KeepOutput>(&output.destination)) {
      fmt::format_to(out, " {}", Code(keep->idle_expiry));
    }
  }
  return std::hash<std::string>()(text);
}

size_t Fingerprint(const PatternSpec& pattern, std::optional<Device> device,
                   std::optional<std::chrono::seconds> idle_expiry) {
  std::string text = fmt::format("{} {}", Code(device), Code(idle_expiry));
  Describe(pattern, text);
  return std::hash<std::string>()(text);
}

size_t Fingerprint(const View& view, std::optional<Device> device, std::optional<std::chrono::seconds> idle_expiry) {
  return std::hash<std::string>()(fmt::format("{} {} {} {} {}", NameOf(view.dtype), FormatDims(view.shape),
                                              FormatDims(view.strides), Code(device), Code(idle_expiry)));
}

}  // namespace linalg
