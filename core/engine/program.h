// What the engine is asked to run, and what it answers. program.proto documents the same things for callers.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/ops/operation.h"
#include "core/sparse/format.h"
#include "core/tensor/buffer.h"
#include "core/tensor/error.h"
#include "core/tensor/view.h"

namespace linalg {

enum class Device { kCpu, kGpu };

// As WithContext(). The context is formatted only for an error.
template <class T, class... Args>
absl::StatusOr<T> InContext(absl::StatusOr<T> result, fmt::format_string<Args...> format, Args&&... args) {
  if (result.ok()) return result;
  return WithContext(result.status(), fmt::format(format, std::forward<Args>(args)...));
}

// Bytes that came with the call and still lie in the transport's buffers. They are gathered once, after the call has
// been admitted and placed.
struct InlineData {
  int64_t bytes = 0;
  std::function<void(std::byte* destination)> gather;  // Unset in a dry run that sent no data.
  std::function<size_t()> hash;  // Tells a repeated request from another of the same shape. May be unset.
  // Set if they lie in shared memory. The caller can change them at any time, so they may be copied but never examined.
  const std::byte* shared = nullptr;
};

struct HandleSource {
  std::string handle;
};

// "input" or "step.result".
struct RefSource {
  std::string ref;
};

// A tensor as a caller describes it; nothing is checked yet. A handle or ref with no shape, strides or offset is the
// whole of what it names. Otherwise no strides mean row-major.
struct TensorSpec {
  std::optional<DType> dtype;
  Dims shape;
  Dims strides;
  std::optional<int64_t> offset;
  std::variant<InlineData, HandleSource, RefSource> source;
};

using PatternSpec = DescribedPattern<TensorSpec>;

// Described in full, or the handle of an analysis.
using PatternSource = std::variant<PatternSpec, TensorSpec>;

struct Input {
  std::string name;
  TensorSpec tensor;
};

struct Step {
  std::string name;
  const Operation* operation = nullptr;
  std::vector<std::optional<TensorSpec>> operands;  // As many as the signature has, in its order, and any repeats.
  Attributes attributes;
  std::map<size_t, PatternSpec> patterns;  // By operand, in place of those that are not analysed yet.
};

// `name` is one of the operation's. Any operand may be given as a tensor.
inline void SetOperand(Step& step, std::string_view name, PatternSource source) {
  const size_t operand = FindParameter(step.operation->signature.operands, name).value();
  if (auto* described = std::get_if<PatternSpec>(&source)) {
    step.patterns.emplace(operand, std::move(*described));
  } else {
    step.operands[operand] = std::get<TensorSpec>(std::move(source));
  }
}

struct ReturnOutput {
  std::optional<Buffer> shared;  // Where the caller wants it. A result on the GPU is copied straight there.
  bool nonzeros = false;         // Only the elements that are not 0 matter, so with none it may have no data.
};

struct KeepOutput {
  std::optional<std::chrono::seconds> idle_expiry;
  bool temporary = false;
};

struct WriteOutput {
  std::string handle;
  int64_t offset = 0;  // In elements.
};

struct Output {
  std::string ref;
  Layout layout = Layout::kRowMajor;
  std::variant<ReturnOutput, KeepOutput, WriteOutput> destination;
  bool layout_only_if_matrices = false;  // A result that is a batch of vectors then stays row-major.
};

// Steps whose operands are all refs, which any number of programs may share.
struct PackedSteps {
  std::vector<Step> steps;
  size_t hash = 0;   // Of the bytes that they were read from.
  size_t bytes = 0;  // About what they, or a plan of them, take in memory.
};

struct Program {
  const std::vector<Step>& all_steps() const { return packed ? packed->steps : steps; }

  std::vector<Input> inputs;
  std::vector<Step> steps;
  std::vector<Output> outputs;
  std::vector<std::string> release;

  std::optional<Device> device;  // Unset lets the engine choose.
  bool omit_info = false;
  bool dry_run = false;
  std::string request_id;
  // Set if the reply will carry each real number as a double, so that its size is judged as it will be sent.
  bool reply_as_doubles = false;
  std::shared_ptr<const PackedSteps> packed;  // In place of `steps`.
};

// A returned tensor has `data` in host memory; a kept or written one has `handle`; in a dry run it has neither.
struct OutputTensor {
  std::string ref;
  View view;
  Buffer data;
  std::string handle;
};

struct Cost {
  double flops = 0;
  int64_t working_bytes = 0;   // Held while the program runs, on the host and the device together.
  int64_t resident_bytes = 0;  // Held afterwards by kept outputs.
  int64_t reply_bytes = 0;
};

struct GroupSummary {
  std::vector<std::string_view> operations;
  int64_t items = 0;
  double flops = 0;
  double bytes = 0;
  double unfused_bytes = 0;
};

struct Timing {
  std::chrono::nanoseconds queue{};
  std::chrono::nanoseconds copy{};
  std::chrono::nanoseconds compute{};
};

struct Outcome {
  std::vector<OutputTensor> outputs;  // One for each of the program's.
  std::vector<OutputTensor> infos;    // One for each step that has an `info`, unless omitted.
  Device device = Device::kCpu;       // The GPU if any step ran there.
  Cost cost;
  Timing timing;
  std::vector<GroupSummary> groups;    // Of a dry run.
  std::optional<PatternInfo> pattern;  // Of a call on a sparse pattern.
  bool is_small = false;               // It had the memory and streams of small calls.
  bool replayed = false;               // It is the answer to an earlier call with this request id, and nothing ran.
};

}  // namespace linalg
