// A program after checking: every name resolved, every shape known, and nothing yet allocated or placed. The passes
// declared here come before any choice of device.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/program.h"
#include "core/engine/program_limits.h"
#include "core/engine/store/resident_store.h"
#include "core/graph/dataflow.h"

namespace linalg {

// One block of memory that the program reads or fills.
struct PlannedBuffer {
  bool is_computed() const { return inline_data == nullptr && !resident; }
  Buffer ResidentBytes() const { return resident->buffer.Slice(resident_begin, bytes); }

  int64_t bytes = 0;
  const InlineData* inline_data = nullptr;
  std::shared_ptr<ResidentTensor> resident;  // The buffer is its bytes from `resident_begin` on.
  int64_t resident_begin = 0;
  bool kept = false;      // It becomes a resident tensor.
  bool returned = false;  // The reply holds some of it.
  bool is_zero = false;   // It is the `info` of a fused step, which succeeds only if all its items do.
};

struct Value {
  size_t buffer_index = 0;
  View view;
};

struct FusedStep;  // In core/engine/fusion/grouping.h.

struct PlannedStep {
  std::string context;  // Which step an error is about; empty in a program of one.
  const Operation* operation = nullptr;
  Binding binding;
  absl::InlinedVector<size_t, 6> operand_buffers;  // Meaningless for an absent operand.
  std::vector<Value> results;
  bool copies_for_views = false;  // It puts a value into the row-major order that views of the value index.
  // Set if it stands for a group of steps. It then has no binding, and its results have only their buffers.
  std::shared_ptr<const FusedStep> fused;
};

struct PlannedOutput {
  Output request;
  Value value;                             // Dense, in the layout asked for.
  std::shared_ptr<ResidentTensor> target;  // Of a WriteOutput.
  int64_t doubles_bytes = 0;               // Of the copies that a reply of doubles makes beside the result.
};

// Points into the Program it was made from.
struct Plan {
  std::vector<PlannedBuffer> buffers;
  std::vector<PlannedStep> steps;
  std::vector<PlannedOutput> outputs;  // The program's, then one for each `info` that comes back.
  int64_t reply_bytes = 0;             // Of the returned tensors, as they will be sent.
};

using AnalyzeFunction = std::function<absl::StatusOr<std::shared_ptr<ResidentTensor>>(const PatternSpec&)>;

// The first pass: resolves names, checks each step against its operation, and gives each result a buffer. `analyze` is
// called for each pattern that the program describes in full.
absl::StatusOr<Plan> BindProgram(const Program& program, const ProgramLimits& limits, const std::string& owner,
                                 ResidentStore& store, const AnalyzeFunction& analyze);

// Points operands past the row-major copies that binding made for views, wherever strides into the copy's source select
// the same elements. DropDeadSteps() then removes the copies that have no reader left.
void FoldViews(Plan& plan);

// Removes the steps that the caller cannot observe. An `info` that is returned counts as an output, and a step that
// checks its indices or its triangle stays, since it may fail the call.
void DropDeadSteps(Plan& plan);

// Lets a step that updates an array do so in that array's buffer, if nothing else will read it. All the steps must then
// go to one device. Returns false if no step updates an array.
bool UpdateInPlace(Plan& plan);

Dataflow DataflowOf(const Plan& plan);

// What some steps take on any device.
struct Effort {
  double flops = 0;
  double spare_flops = 0;    // See Binding::spare_item_flops.
  double touched_bytes = 0;  // Read or written, counting an element as often as strides repeat it.
};

Effort EffortOf(std::span<const PlannedStep> steps);

}  // namespace linalg
