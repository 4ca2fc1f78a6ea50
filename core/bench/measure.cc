#include "core/bench/measure.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <numeric>
#include <utility>

#include "core/bench/accuracy/accuracy.h"
#include "core/bench/accuracy/reference.h"
#include "core/bench/candidate.h"
#include "core/bench/problems/sparse_problem.h"
#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

// A routine is given up once it looks this many times slower than the vendor's best so far.
constexpr double kHopeless = 1.5;
// A vendor's error may pass our limit through rounding alone, but not by this factor.
constexpr double kFarFromRight = 100;
constexpr int64_t kLongLoopTrial = 64;

// A candidate and its times so far.
class Entry {
 public:
  Entry(Candidate candidate, int64_t count) : candidate_(std::move(candidate)), count_(count), timed_items_(count) {}

  const Candidate& candidate() const { return candidate_; }
  int64_t timed_items() const { return timed_items_; }
  double first_seconds() const { return first_seconds_; }
  double median_seconds() const {
    return (hot_[(hot_.size() - 1) / 2] + hot_[hot_.size() / 2]) / 2 * count_ / timed_items_;
  }

  // From now on a run has only the first items, which take about `seconds`.
  absl::Status Shorten(double seconds) {
    LINALG_ASSIGN_OR_RETURN(const double estimate, Estimate(1));
    timed_items_ = static_cast<int64_t>(std::clamp<double>(count_ * seconds / estimate, 1, count_));
    if (timed_items_ < count_) candidate_.name += fmt::format(" (first {})", timed_items_);
    return absl::OkStatus();
  }

  // The cold runs, and one hot run.
  absl::Status Start(const Effort& effort) {
    for (int run = 0; run <= effort.cold_runs; ++run) {
      LINALG_ASSIGN_OR_RETURN(const double seconds, Time(timed_items_));
      if (run == 0) first_seconds_ = seconds;
      hot_ = {seconds};
    }
    return absl::OkStatus();
  }

  // One more hot run, if there is time for it.
  absl::Status Continue(const Effort& effort) {
    if (std::accumulate(hot_.begin(), hot_.end(), 0.0) >= effort.hot_seconds) return absl::OkStatus();
    LINALG_ASSIGN_OR_RETURN(const double seconds, Time(timed_items_));
    hot_.insert(std::upper_bound(hot_.begin(), hot_.end(), seconds), seconds);
    return absl::OkStatus();
  }

  // The whole batch's time, judged from its first items.
  absl::StatusOr<double> Estimate(int64_t items) const {
    LINALG_RETURN_IF_ERROR(Time(items).status());  // Cold.
    LINALG_ASSIGN_OR_RETURN(const double seconds, Time(items));
    return seconds * count_ / items;
  }

 private:
  absl::StatusOr<double> Time(int64_t items) const {
    LINALG_RETURN_IF_ERROR(candidate_.restore(items));
    const auto start = std::chrono::steady_clock::now();
    LINALG_RETURN_IF_ERROR(candidate_.run(items));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  Candidate candidate_;
  int64_t count_;
  int64_t timed_items_;
  double first_seconds_ = 0;
  std::vector<double> hot_;  // Sorted.
};

struct Baseline {
  Entry entry;
  double error = 0;
};

// Checks what baselines have computed.
struct Judge {
  absl::StatusOr<Baseline> Admit(Entry entry) const {
    Problem timed = problem;
    timed.count = entry.timed_items();
    LINALG_ASSIGN_OR_RETURN(const double error, WorstError(machine, timed, entry.candidate().results, seed));
    // An iteration's tolerance means nothing to the dense LU that is its baseline.
    if (!problem.Is(OperationNamed("iterative_solve")) && !(error < kFarFromRight * problem.check().limit)) {
      return Error(Reason::kInternal, "its result is wrong, with an error of {:.3g}", error);
    }
    return Baseline{std::move(entry), error};
  }

  Machine& machine;
  const Problem& problem;
  uint64_t seed;
};

// The fewest items whose time is in proportion to the whole batch's. A batched call has to fill the device.
int64_t TrialItems(const Routine& routine, const Problem& problem) {
  const int64_t count = problem.count;
  if (routine.looped) return count >= 32 ? 8 : count;
  return count >= (1 << 20) && !problem.is_sparse() ? count / 8 : count;
}

// Nothing if the routine cannot beat `best_seconds`.
absl::StatusOr<std::optional<Baseline>> StartRoutine(VendorCandidates& candidates, const Routine& routine,
                                                     const Problem& problem, const Judge& judge, Effort effort,
                                                     std::optional<double> best_seconds) {
  LINALG_ASSIGN_OR_RETURN(Candidate candidate, candidates.For(routine));
  Entry entry(std::move(candidate), problem.count);
  if (routine.looped && effort.loop_seconds && problem.count > 1) {
    LINALG_RETURN_IF_ERROR(entry.Shorten(*effort.loop_seconds));
    effort.cold_runs = 0;
  }
  if (const int64_t items = TrialItems(routine, problem); best_seconds && items < entry.timed_items()) {
    LINALG_ASSIGN_OR_RETURN(const double estimate, entry.Estimate(items));
    if (estimate > kHopeless * *best_seconds) return std::nullopt;
  }
  LINALG_RETURN_IF_ERROR(entry.Start(effort));
  if (best_seconds && entry.median_seconds() > kHopeless * *best_seconds) return std::nullopt;
  return judge.Admit(std::move(entry));
}

void SayLeftOut(std::string_view routine, const Problem& problem, const absl::Status& why) {
  fmt::print(stderr, "linalg-bench: {} is left out of {} of {} at n = {}: {}\n", routine, problem.operation->name,
             NameOf(problem.dtype), problem.n, std::string(why.message()));
}

// The routine that is fastest on the first items, or none if all fail.
std::vector<Routine> WinnerOfTrial(VendorCandidates& candidates, const std::vector<Routine>& routines,
                                   const Problem& problem) {
  std::vector<Routine> winner;
  double best_seconds = std::numeric_limits<double>::infinity();
  for (const Routine& routine : routines) {
    const absl::StatusOr<Candidate> candidate = candidates.For(routine);
    const absl::StatusOr<double> seconds =
        candidate.ok() ? Entry(*candidate, problem.count).Estimate(kLongLoopTrial) : candidate.status();
    if (!seconds.ok()) {
      SayLeftOut(routine.name, problem, seconds.status());
    } else if (*seconds < best_seconds) {
      best_seconds = *seconds;
      winner = {routine};
    }
  }
  return winner;
}

// Those of the vendor's routines that may yet win.
std::vector<Baseline> StartRoutines(Vendor& vendor, const Problem& problem, const Judge& judge, Effort effort) {
  VendorCandidates candidates(judge.machine, problem, vendor);
  std::vector<Routine> routines = vendor.RoutinesFor(problem);
  // These loops take seconds, so a trial both chooses one and stands for its cold runs.
  if (IsIncompleteFactorization(problem) && problem.count > kLongLoopTrial) {
    routines = WinnerOfTrial(candidates, routines, problem);
    effort.cold_runs = 0;
  }
  std::vector<Baseline> baselines;
  std::optional<double> best_seconds;
  for (const Routine& routine : routines) {
    if (routine.last_resort && best_seconds) continue;
    const auto started = StartRoutine(candidates, routine, problem, judge, effort, best_seconds);
    if (!started.ok()) {
      SayLeftOut(routine.name, problem, started.status());
    } else if (*started) {
      const double seconds = baselines.emplace_back(**started).entry.median_seconds();
      best_seconds = std::min(best_seconds.value_or(seconds), seconds);
    }
  }
  std::erase_if(baselines,
                [&](const Baseline& baseline) { return baseline.entry.median_seconds() > kHopeless * *best_seconds; });
  return baselines;
}

// An iteration's baseline is the dense LU of the same systems.
std::vector<Baseline> StartDenseRoutines(Vendor& vendor, const Judge& judge, const Effort& effort) {
  const absl::StatusOr<std::optional<Problem>> dense = AsDenseSolve(judge.machine, judge.problem);
  if (!dense.ok()) SayLeftOut("dense LU", judge.problem, dense.status());
  return dense.ok() && *dense ? StartRoutines(vendor, **dense, judge, effort) : std::vector<Baseline>();
}

absl::StatusOr<std::vector<Baseline>> StartBaselines(Machine& machine, Vendor& vendor, const Problem& problem,
                                                     const Effort& effort, uint64_t seed) {
  LINALG_ASSIGN_OR_RETURN(const Problem posed, PosedToBaselines(problem));
  const Judge judge{machine, posed, seed};
  if (posed.Is(OperationNamed("iterative_solve"))) return StartDenseRoutines(vendor, judge, effort);
  if (posed.for_vendor) return StartRoutines(vendor, posed, judge, effort);
  LINALG_ASSIGN_OR_RETURN(Candidate plain, OwnCandidate(machine, posed));
  plain.name = fmt::format("our {}", posed.operation->name);
  Entry entry(std::move(plain), posed.count);
  LINALG_RETURN_IF_ERROR(entry.Start(effort));
  LINALG_ASSIGN_OR_RETURN(const double error, WorstError(machine, posed, entry.candidate().results, seed));
  return std::vector<Baseline>{{std::move(entry), error}};
}

Score ScoreOf(const Entry& entry, double error) {
  return {entry.candidate().name, entry.first_seconds(), entry.median_seconds(), error};
}

}  // namespace

absl::StatusOr<Measurement> Measure(Machine& machine, Vendor* vendor, const Case& spec, const Effort& effort,
                                    uint64_t seed) {
  LINALG_RETURN_IF_ERROR(machine.Recycle());
  LINALG_ASSIGN_OR_RETURN(const Problem problem, MakeProblem(machine, spec, seed));
  LINALG_ASSIGN_OR_RETURN(Candidate candidate, OwnCandidate(machine, problem));
  Entry own(std::move(candidate), spec.count);
  LINALG_RETURN_IF_ERROR(own.Start(effort));
  std::vector<Baseline> baselines;
  if (vendor != nullptr) {
    LINALG_ASSIGN_OR_RETURN(baselines, StartBaselines(machine, *vendor, problem, effort, seed));
  }
  // They take turns, so that a drift in clock speed or load falls on all alike.
  for (int run = 1; run < effort.hot_runs; ++run) {
    LINALG_RETURN_IF_ERROR(own.Continue(effort));
    for (auto baseline = baselines.begin(); baseline != baselines.end();) {
      const absl::Status status = baseline->entry.Continue(effort);
      if (!status.ok()) SayLeftOut(baseline->entry.candidate().name, problem, status);
      baseline = status.ok() ? baseline + 1 : baselines.erase(baseline);
    }
  }

  Measurement measurement{
      .spec = spec, .flops = problem.flops(), .least_bytes = problem.least_bytes(), .error_limit = spec.check().limit};
  LINALG_ASSIGN_OR_RETURN(const double error, WorstError(machine, problem, own.candidate().results, seed));
  measurement.own = ScoreOf(own, error);
  LINALG_ASSIGN_OR_RETURN(measurement.info_is_right, InfoIsRight(machine, problem, own.candidate().results, seed));
  if (spec.Is(OperationNamed("iterative_solve"))) {
    LINALG_ASSIGN_OR_RETURN(measurement.iterations, MostIterations(machine, problem, own.candidate().results));
  } else if (!spec.is_sparse()) {
    LINALG_ASSIGN_OR_RETURN(measurement.lapack_difference,
                            DifferenceFromLapack(machine, problem, own.candidate().results));
  }
  if (!baselines.empty()) {
    const Baseline& best = *std::min_element(
        baselines.begin(), baselines.end(),
        [](const Baseline& a, const Baseline& b) { return a.entry.median_seconds() < b.entry.median_seconds(); });
    measurement.vendor = ScoreOf(best.entry, best.error);
  }
  return measurement;
}

absl::StatusOr<double> MeasureCopyRate(Machine& machine, int64_t bytes) {
  constexpr Effort kEffort{.cold_runs = 3, .hot_runs = 9, .hot_seconds = std::numeric_limits<double>::infinity()};
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch source,
                          machine.TakeMatrices(DType::kFloat64, bytes / sizeof(double), 1, 1, Layout::kRowMajor));
  LINALG_ASSIGN_OR_RETURN(std::byte* const destination, machine.Take(bytes));
  // Pages that were never written would all be read from one page of zeros.
  LINALG_RETURN_IF_ERROR(machine.Fill(verify::FillFor(source, bytes / sizeof(double), /*seed=*/0)));
  Entry copy({.run = [&](int64_t size) { return machine.CopyBytes(destination, ItemData(source, 0), size); }}, bytes);
  LINALG_RETURN_IF_ERROR(copy.Start(kEffort));
  for (int run = 1; run < kEffort.hot_runs; ++run) LINALG_RETURN_IF_ERROR(copy.Continue(kEffort));
  return 2 * bytes / copy.median_seconds();
}

}  // namespace linalg::bench
