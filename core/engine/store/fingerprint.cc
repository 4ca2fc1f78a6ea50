#include "core/engine/store/fingerprint.h"

#include <fmt/format.h>

#include <iterator>

namespace linalg {
namespace {

size_t HashOf(const std::string& text) { return std::hash<std::string>()(text); }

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

void Describe(const Output& output, std::string& text) {
  text += fmt::format(" {}", static_cast<int>(output.layout));
  if (const auto* write = std::get_if<WriteOutput>(&output.destination)) {
    text += fmt::format(" {} {}", write->handle, write->offset);
  } else if (const auto* keep = std::get_if<KeepOutput>(&output.destination)) {
    text += fmt::format(" {}", Code(keep->idle_expiry));
  } else if (std::get<ReturnOutput>(output.destination).nonzeros) {
    text += " nonzeros";
  }
}

}  // namespace

Fingerprint Fingerprint::Of(const Program& program) {
  std::string outline = program.omit_info ? "run" : "run with info";
  std::string text =
      fmt::format("{} {} {}", Code(program.device), program.reply_as_doubles, fmt::join(program.release, " "));
  const auto out = std::back_inserter(text);
  for (const Input& input : program.inputs) Describe(input.tensor, text += " " + input.name);
  if (program.packed) outline += fmt::format(" packed {}", program.packed->hash);
  for (const Step& step : program.steps) {
    outline += fmt::format(" {}:{}={}", step.name.size(), step.name, step.operation->name);
    for (const std::optional<TensorSpec>& operand : step.operands) {
      text += ',';
      if (operand) Describe(*operand, text);
    }
    for (const auto& [operand, pattern] : step.patterns) Describe(pattern, text += std::to_string(operand));
    for (const auto& [name, value] : step.attributes.entries()) {
      fmt::format_to(out, ",{}={}:{}", name, value.index(), FormatValue(value));
    }
  }
  for (const Output& output : program.outputs) {
    outline += fmt::format(" {}:{}>{}", output.ref.size(), output.ref, output.destination.index());
    Describe(output, text);
  }
  return {std::move(outline), HashOf(text)};
}

Fingerprint Fingerprint::Of(const AllocateSpec& spec) {
  return {"allocate", HashOf(fmt::format("{} {} {} {} {}", NameOf(spec.dtype), FormatDims(spec.shape),
                                         static_cast<int>(spec.layout), Code(spec.device), Code(spec.idle_expiry)))};
}

Fingerprint Fingerprint::Of(const AnalyzeSpec& spec) {
  std::string text = fmt::format("{} {}", Code(spec.device), Code(spec.idle_expiry));
  Describe(spec.pattern, text);
  return {"analyze", HashOf(text)};
}

Fingerprint Fingerprint::Of(const ConvertSpec& spec) {
  const ConversionTarget& target = spec.target;
  std::string text =
      fmt::format("{} {} {}", Of(spec.settings).hash, NameOf(target.index_dtype), NameOf(target.offset_dtype));
  Describe(PatternSpec{target.layout}, text);
  Describe(spec.output, text);
  std::visit([&](const auto& source) { Describe(source, text); }, spec.pattern);
  if (spec.values) Describe(*spec.values, text);
  return {"convert", HashOf(text)};
}

}  // namespace linalg
