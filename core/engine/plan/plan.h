// A program after checking: every name resolved, every shape known, and nothing yet allocated or placed.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/program.h"
#include "core/engine/store/resident_store.h"

namespace linalg {

// One block of memory that the program reads or fills.
struct PlannedBuffer {
  bool is_computed() const { return inline_data == nullptr && !resident; }

  int64_t bytes = 0;
  const InlineData* inline_data = nullptr;
  std::shared_ptr<ResidentTensor> resident;  // The buffer is its bytes from `resident_begin` on.
  int64_t resident_begin = 0;
  bool kept = false;      // It becomes a resident tensor.
  bool returned = false;  // The reply holds some of it.
};

struct Value {
  size_t buffer_index = 0;
  View view;
};

struct PlannedStep {
  std::string context;  // Which step an error is about; empty in a program of one.
  const Operation* operation = nullptr;
  Binding binding;
  std::vector<size_t> operand_buffers;  // Meaningless for an absent operand.
  std::vector<Value> results;
  bool copies_for_views = false;  // It puts a value into the row-major order that views of the value index.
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

}  // namespace linalg
