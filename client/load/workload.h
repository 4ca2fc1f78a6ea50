// One kind of call, ready to be made: its operands, its callers, and the sample of its answers. What cannot
// be set up throws StatusError.
#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>
#include <vector>

#include "client/load/problem.h"
#include "linalgd/client.h"

namespace linalgd::load {

// The results of some items of one call, in `host` or else in `resident`.
struct Answer {
  size_t operand_set = 0;
  int64_t first_item = 0;
  int64_t items = 0;
  Buffers host;
  std::vector<Resident> resident;
};

// Answers are only put aside while a step runs, and checked after it, so that checking takes no time from calls.
class Workload {
 public:
  // Makes the operands, puts them on the daemon if they are to be resident, and tries and checks one call.
  Workload(const WorkloadSpec& spec, const Settings& settings, Client client, Random random,
           const std::stop_token& stop);

  const WorkloadInfo& info() const { return problem_; }
  const Client& client() const { return client_; }
  double first_call_seconds() const { return first_call_seconds_; }
  // Items found wrong since the start, whether or not their calls were measured.
  int64_t wrong() const { return wrong_; }

  // Checks and drops the answers put aside. No call may be running.
  void CheckSample(Tally& tally);

 private:
  friend class Caller;

  bool resident() const { return problem_.spec.operands == Operands::kResident; }
  void MakeOperands(const std::stop_token& stop);
  void TryOneCall(const std::stop_token& stop);
  void Check(const Answer& answer, int64_t most_items, Tally& tally);

  Problem problem_;
  Client client_;
  CallOptions options_;
  Random random_;
  // Callers take different sets, so that an answer that reaches the wrong one shows.
  std::vector<Buffers> operand_sets_;
  std::vector<Resident> resident_operands_;
  double first_call_seconds_ = 0;
  std::atomic<int64_t> wrong_ = 0;

  const int64_t items_to_check_;
  std::atomic<int64_t> calls_seen_ = 0;
  std::mutex mutex_;
  std::vector<Answer> reservoir_;     // A uniform sample of the calls. Empty if items are too large to copy unnoticed.
  std::vector<Answer> last_answers_;  // Of callers that have retired.
};

// One thread's means of making a workload's call, with its own memory for the results. Only Call need be timed.
class Caller {
 public:
  Caller(Workload& workload, size_t number, Random random);

  // Decides whether the next answer joins the sample.
  void Prepare();
  absl::StatusOr<Report> Call(const std::stop_token& stop);
  // Adds a call that succeeded to `tally`.
  void Count(const Report& report, double latency, Tally& tally) const;
  // Puts the answer aside if Prepare chose it, and releases resident results.
  void Finish();
  // Gives the last answer to the sample, where it lies.
  void Retire();

 private:
  Workload& workload_;
  Answer answer_;
  Random random_;
  Program program_;
  CallOptions options_;
  bool answered_ = false;
  std::optional<size_t> slot_;  // In the reservoir.
  int64_t sampled_item_ = 0;
};

}  // namespace linalgd::load
