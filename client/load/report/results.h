// What a load test measured.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "client/load/report/histogram.h"
#include "client/load/settings.h"

namespace linalgd::load {

struct ErrorCount {
  int64_t count = 0;
  std::string example;
};

// Running sums over calls. A figure that has no calls to go by is NaN.
struct Tally {
  void AddError(const absl::Status& status);
  void Merge(const Tally& other);

  double PerSecond(double sum) const { return sum == 0 ? 0 : sum / seconds; }
  double PerCall(double sum) const { return calls == 0 ? NAN : sum / calls; }
  double rate() const { return PerSecond(calls); }
  // By their names in JSON and CSV.
  std::vector<std::pair<const char*, std::variant<int64_t, double>>> Figures() const;

  double seconds = 0;  // Over which the calls were made.
  int64_t calls = 0;   // That succeeded.
  int64_t missed = 0;  // That were due in an open loop, and had no answer when it ended.
  int64_t errors = 0;
  std::map<std::string, ErrorCount> errors_by_code;
  int64_t checked = 0;
  int64_t wrong = 0;
  int64_t items = 0;
  double bytes = 0;
  double flops = 0;
  int64_t cpu_chunks = 0;
  int64_t gpu_chunks = 0;
  double queue_seconds = 0;
  double copy_seconds = 0;
  double compute_seconds = 0;
  Histogram latency;     // Of `calls`, and of `missed` as long as they had waited.
  Histogram send_delay;  // From when a call was due until it was sent.
};

// How hard one step pushes.
struct Load {
  // As "16 callers" or "5000 calls/s".
  std::string Name() const;

  int callers = 1;
  std::optional<double> rate;  // Of an open loop.
  std::string label;           // In a scenario, where it is the name.
};

struct StepResult {
  Load load;
  Tally total;
  std::vector<Tally> workloads;
  std::optional<size_t> only_workload;  // In a scenario, which leaves `workloads` empty.
};

struct WorkloadInfo {
  // As "solve float64 k=1 n=8 batch=1 unary".
  std::string Name() const;

  WorkloadSpec spec;  // With every axis, `row_entries` (0 if dense), the batch and the kind of operands worked out.
  int64_t bytes_per_call = 0;
  double flops_per_call = 0;  // Without any iterations.
};

// What a greedy caller asked for, and what it got.
struct Greed {
  std::string what;
  int64_t granted = 0;  // Calls answered, or things held.
  int64_t refused = 0;
  int64_t held_bytes = 0;
};

// On one part of a scenario.
struct Verdict {
  Part part = Part::kLone;
  std::string text;
  std::vector<std::pair<const char*, double>> figures;  // By their names in JSON.
  std::vector<std::string> missed;                      // Empty if it passed.
  std::optional<Greed> greed;
  bool judged = true;  // Otherwise it neither passed nor missed.
};

enum class ExitStatus {
  kPassed = 0,
  kCouldNotRun = 1,
  kBadFlags = 2,
  kThresholdMissed = 3,
  kWrongAnswer = 4,
  kInterrupted = 130
};

struct Results {
  // The last failure sets the exit status.
  void Fail(ExitStatus status, std::string text) {
    exit_status = status;
    failures.push_back(std::move(text));
  }

  std::vector<ServerInfo> servers;
  std::vector<WorkloadInfo> workloads;
  std::vector<StepResult> steps;
  bool searched = false;
  bool scenario = false;
  std::vector<Verdict> verdicts;
  std::vector<std::string> notes;  // Where a scenario could not do as it should.
  Thresholds thresholds;
  // The step with the most calls a second; of a search, the one at the highest rate that passed.
  std::optional<size_t> best_step;
  std::vector<std::string> failures;
  ExitStatus exit_status = ExitStatus::kPassed;
};

}  // namespace linalgd::load
