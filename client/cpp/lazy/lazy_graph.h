#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

#include "absl/functional/function_ref.h"
#include "client/cpp/lazy/lazy_program.h"

namespace linalgd::internal {

// What the binding of another language supplies.
struct Embedding {
  using Work = absl::FunctionRef<absl::Status(const CallOptions&)>;

  std::function<absl::Status(Work)> block;  // Runs work that may wait for a daemon.
  std::function<std::string()> place;       // Of the caller, in its source.
  void* client = nullptr;
};

// The steps that a client's arrays have recorded and not yet run. It runs those that a caller needs, and all of them in
// the background once they are many, or hold much memory. Thread-safe.
class LazyGraph : public std::enable_shared_from_this<LazyGraph> {
 public:
  using Results = absl::InlinedVector<Resident, 1>;

  // `client` has no graph itself.
  LazyGraph(const Client& client, std::shared_ptr<Cluster> cluster);

  // Cancels what runs in the background. Arrays that the daemon does not hold then count as released.
  void Close();
  bool is_closed() const { return is_closed_; }
  std::unique_lock<std::mutex> Lock() const { return std::unique_lock(mutex_); }

  void set_options(const CallOptions& call);
  // Before there are any arrays.
  Embedding& embedding() { return embedding_; }
  absl::Status Block(Embedding::Work work) const;

  // Makes a tensor that the client has just kept one of its arrays.
  void Adopt(const Resident& tensor) { tensor.value()->graph = shared_from_this(); }
  // An array whose elements are these bytes.
  Resident Local(DType dtype, const Dims& shape, std::string bytes);
  // A copy of the array, unless the daemon has no room for it. Then it is read by each call that needs it.
  Resident FromHost(const HostArray& array);

  // The step has its operation, operands and attributes. If they are refused, so is each result.
  Results Record(const std::shared_ptr<LazyStep>& step);

  // Computes and keeps them; or with `explanation`, only fills that in.
  absl::Status Evaluate(ArrayValues values, const CallOptions& call, Explanation* explanation = nullptr);
  // As Client::Get.
  absl::Status Read(const Resident& array, Output destination, const CallOptions& call);
  // Runs every step. Returns whether there was one, and all ran.
  bool Drain(const CallOptions& call);
  // Computes what still depends on the value, and marks it released.
  void Forget(ArrayValue& value);
  // Whether its daemon says that it no longer has the tensor. Asking does not count as a use.
  bool HasExpired(const Resident& array) const;

 private:
  using WeakSteps = std::vector<std::weak_ptr<LazyStep>>;

  struct Queued {
    WeakSteps steps;
    // The results that had other holders when the steps were queued. Holding them makes what a program keeps, and so
    // its fused kernels, independent of when it is sent.
    ArrayValues held;
  };

  struct Link {
    Client client;
    std::shared_ptr<Cluster> cluster;
  };

  absl::Status Join(const std::shared_ptr<LazyStep>& step, const linalg::Binding& binding, Results& results);
  absl::Status QueuePending();
  void RunQueued(const std::stop_token& stop);
  absl::Status Compute(LazySteps roots, const Wanted& wanted, CallOptions call);
  absl::Status ComputeWhatFits(const WeakSteps& steps, const CallOptions& call, ArrayValues held = {});
  absl::Status ComputeInStages(const Wanted& wanted, const CallOptions& call);
  absl::Status ComputeAtOnce(LazySteps roots, const Wanted& wanted, const CallOptions& call);
  absl::Status WaitForQueued(const ArrayValues& values, const CallOptions& call);
  // Sends an array that the daemon cannot keep straight to the caller.
  absl::Status Stream(const Resident& array, const Output& destination, const CallOptions& call);
  // These need the mutex.
  LazySteps WithAncestors(const LazySteps& roots, const ArrayValues& values);
  ArrayValues StreamedResultsOf(const ArrayValue& operand);
  absl::Status Wait(std::unique_lock<std::mutex>& lock, const CallOptions& call, absl::FunctionRef<bool()> is_ready);

  Embedding embedding_;
  GraphCache graphs_{16 << 20};
  std::atomic<bool> is_closed_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<const Link> link_;  // Null once it is closed.
  CallOptions options_;
  int64_t large_bytes_;  // About a tenth of the daemon's memory.
  int64_t last_number_ = 0;
  int64_t last_visit_ = 0;
  WeakSteps pending_;  // Recorded since the last were queued. Some have since run or gone.
  size_t first_kind_ = 0;
  int64_t pending_bytes_ = 0;      // Of the stored values that they were the first to use.
  std::deque<Queued> queued_;      // The front is running.
  int64_t programs_run_ = 0;       // Of those that were queued.
  WeakSteps streaming_;            // Those that read what streams, which never run in the background.
  absl::Status background_error_;  // Not yet reported.
  std::jthread worker_;
};

// A Resident as a program can take it: computed, and then either a tensor that a daemon holds or a host array.
absl::StatusOr<Input> AsStored(const Resident& array);

// The failure that reading a computed array must report now; or null.
std::shared_ptr<const ArrayFailure> FailureOf(const Resident& array);

}  // namespace linalgd::internal
