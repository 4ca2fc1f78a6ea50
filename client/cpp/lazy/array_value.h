// The nodes of the lazy graph: the elements that a Resident is a view of, and the steps that will compute them.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/ops/operation.h"
#include "linalgd/arguments.h"
#include "linalgd/options.h"

namespace linalgd::internal {

class LazyGraph;
struct LazyStep;

// An array of no more lives in the client, and travels with each program that uses it.
inline constexpr int64_t kLargestLocalBytes = 1 << 10;
// One of no more goes to or from the daemon with a program, rather than by a call of its own.
inline constexpr int64_t kLargestInlineBytes = 64 << 10;

// Which values of a step's `info` spoil its results.
enum class Spoiled {
  kNever,
  kIfSingular,  // NaN or Inf in an operand only gives NaN, as in NumPy.
  kIfFailed,
};

// What an error says of a step.
struct StepOrigin {
  std::string_view label;  // The function that the caller knows it as.
  Spoiled spoiled = Spoiled::kNever;
  std::string place;  // In the caller's source, if that is known.
};

// Why an array must not be read. All that depends on it shares this.
struct ArrayFailure {
  absl::Status status;
  // The rest is set if the step ran, and items of it failed. Otherwise the array has no elements.
  std::vector<FailedItem> items;
  const linalg::Operation* operation = nullptr;
  StepOrigin origin;
  Dims matrix;  // The shape of the first operand.
  Dims batch;
  bool is_nan = false;  // The results of those items are NaN, rather than numbers that may be wrong.
};

// A host array that is too large for the daemon. It is not copied, so it is checked for changes.
struct StreamedArray {
  HostArray array;
  size_t checksum = 0;
};

// The mutex of its graph guards what changes.
struct ArrayValue {
  int64_t bytes() const { return linalg::ElementCount(shape) * SizeOf(dtype); }
  std::unique_lock<std::mutex> Lock() const;
  bool IsReleased() const;
  // Whether letting go of it waits for its daemon.
  bool BlocksWhenDropped() const;

  std::shared_ptr<LazyGraph> graph;  // Null for a call's own temporaries.
  DType dtype = DType::kFloat64;
  Dims shape;

  // Where the elements are. Those that a step gives, and those in the client, are dense and row-major.
  std::shared_ptr<LazyStep> step;  // Until it has run.
  std::shared_ptr<Lease> lease;
  std::optional<std::string> local;
  std::unique_ptr<StreamedArray> host;

  std::shared_ptr<const ArrayFailure> failure;
  bool is_streamed = false;  // It is `host`, or a large result of that, which is computed again for each use.
  bool is_operand = false;   // A step has used it.
  bool is_released = false;
};

// Only its results hold it, so a step that nothing needs goes with them.
struct LazyStep {
  LazyStep() = default;
  LazyStep(const LazyStep&) = delete;
  LazyStep& operator=(const LazyStep&) = delete;
  ~LazyStep();

  const linalg::Operation* operation = nullptr;
  linalg::Attributes attributes;
  absl::InlinedVector<Resident, 2> operands;  // In the signature's order, without a pattern.
  std::unique_ptr<const Input> pattern;       // The second operand, of a sparse matrix.
  absl::InlinedVector<std::weak_ptr<ArrayValue>, 1> results;
  StepOrigin origin;
  int64_t number = 0;  // Steps are recorded in this order.
  int64_t info_bytes = 0;
  bool reads_streamed = false;

  // Guarded by the graph's mutex.
  bool is_running = false;
  bool has_run = false;  // It runs again only for a result that was not kept.
  int64_t visited_by = 0;
};

using LazySteps = std::vector<std::shared_ptr<LazyStep>>;
using ArrayValues = std::vector<std::shared_ptr<ArrayValue>>;

absl::Status CheckNotReleased(const Resident& tensor);

// Checks a step's operands against its operation.
absl::StatusOr<linalg::Binding> BindStep(const LazyStep& step);

// The elements of one whose value has them in the client.
HostArray LocalArrayOf(const Resident& array);

}  // namespace linalgd::internal
