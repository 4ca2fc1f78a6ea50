#include "core/bench/measure.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/bench/accuracy/accuracy.h"
#include "core/bench/candidate.h"

namespace linalg::bench {
namespace {

// A routine is given up once it looks this many times slower than the vendor's best so far.
constexpr double kHopeless = 1.5;
// A vendor's error may pass our limit through rounding alone, but not by this factor.
constexpr double kFarFromRight = 100;
constexpr int64_t kLongLoopTrial = 64;

// A candidate and its times so far.
struct Entry : Candidate {
  double median_seconds() const { return (hot[(hot.size() - 1) / 2] + hot[hot.size() / 2]) / 2 * count / timed_items; }
  Score score() const { return {name, first_seconds, median_seconds(), error}; }

  double Time(int64_t items) const {
    restore(items);
    const auto start = std::chrono::steady_clock::now();
    run(items);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  // The whole batch's time, judged from its first items.
  double Estimate(int64_t items) const {
    Time(items);  // Cold.
    return Time(items) * count / items;
  }

  // From now on a run has only the first items, which take about `seconds`.
  void Shorten(double seconds) {
    timed_items = static_cast<int64_t>(std::clamp<double>(count * seconds / Estimate(1), 1, count));
    if (timed_items < count) name += fmt::format(" (first {})", timed_items);
  }

  // The same for a batched call, which must also have items enough to fill the device: they are multiplied until that
  // gains little, or a run takes very long.
  void Grow(double seconds) {
    constexpr double kLeastGrowth = 4;
    constexpr double kMostGrowth = 256;
    constexpr double kWorthwhileGain = 1.15;
    constexpr double kLongestRun = 0.25;
    timed_items = std::min<int64_t>(count, 2);
    if (timed_items < count) Time(timed_items);  // Cold.
    for (double earlier_item_seconds = INFINITY; timed_items < count;) {
      const double taken = Time(timed_items);
      const double gain = std::exchange(earlier_item_seconds, taken / timed_items) * timed_items / taken;
      // A slow run may only have loaded a kernel.
      if (taken >= seconds && (gain < kWorthwhileGain || taken > kLongestRun) && Time(timed_items) > taken / 2) break;
      const double growth = std::clamp(seconds / taken, kLeastGrowth, kMostGrowth);
      timed_items = static_cast<int64_t>(std::min<double>(timed_items * growth, count));
    }
    if (timed_items < count) name += fmt::format(" (first {})", timed_items);
  }

  // The cold runs, and one hot run.
  void Start(const Effort& effort) {
    first_seconds = Time(timed_items);
    hot = {first_seconds};
    for (int i = 0; i < effort.cold_runs; ++i) hot = {Time(timed_items)};
  }

  // One more hot run, if there is time for it.
  void Continue(const Effort& effort) {
    if (std::accumulate(hot.begin(), hot.end(), 0.0) >= effort.hot_seconds) return;
    const double seconds = Time(timed_items);
    hot.insert(std::upper_bound(hot.begin(), hot.end(), seconds), seconds);
  }

  // Sets `error`.
  void Check(Machine& machine, Problem problem, uint64_t seed) {
    problem.count = timed_items;
    for (const int64_t item : SampledItems(problem, seed)) finish(item);
    error = WorstError(machine, problem, results, seed);
  }

  int64_t count;
  int64_t timed_items = count;
  double first_seconds = 0;
  std::vector<double> hot;  // Sorted.
  double error = 0;
};

// The fewest items whose time is in proportion to the whole batch's. A batched call has to fill the device.
int64_t TrialItems(const Routine& routine, const Problem& problem) {
  const int64_t count = problem.count;
  if (routine.looped) return count >= 32 ? 8 : count;
  return count >= (1 << 20) && !problem.is_sparse() ? count / 8 : count;
}

// Whether `work` succeeds. If not, it says that `routine` is left out.
bool Attempt(std::string_view routine, const Problem& problem, const std::function<void()>& work) try {
  work();
  return true;
} catch (const StatusError& error) {
  fmt::print(stderr, "linalg-bench: {} is left out of {} of {} at n = {}: {}\n", routine, problem.operation->name,
             NameOf(problem.dtype), problem.n, MessageOf(error));
  return false;
}

// The routine that is fastest on the first items, or none if all fail.
std::vector<Routine> WinnerOfTrial(VendorCandidates& candidates, const std::vector<Routine>& routines) {
  std::vector<Routine> winner;
  double best_seconds = INFINITY;
  for (const Routine& routine : routines) {
    Attempt(routine.name, candidates.problem, [&] {
      const double seconds = Entry{candidates.For(routine), candidates.problem.count}.Estimate(kLongLoopTrial);
      if (seconds < best_seconds) winner = {routine};
      best_seconds = std::min(best_seconds, seconds);
    });
  }
  return winner;
}

// Nothing if the routine cannot beat `best_seconds`.
std::optional<Entry> StartRoutine(VendorCandidates& candidates, const Routine& routine, Effort effort,
                                  double best_seconds) {
  Entry entry{candidates.For(routine), candidates.problem.count};
  const bool decomposes = candidates.problem.is_decomposition();
  if (decomposes) effort.loop_seconds = effort.loop_seconds.value_or(effort.hot_seconds / 2);
  if (decomposes && !routine.looped && !routine.whole_batch) {
    entry.Grow(*effort.loop_seconds);
    if (entry.timed_items < entry.count) effort.cold_runs = 0;
  } else if (routine.looped && effort.loop_seconds && entry.count > 1) {
    entry.Shorten(*effort.loop_seconds);
    effort.cold_runs = 0;
  }
  const int64_t items = TrialItems(routine, candidates.problem);
  const bool has_trial = std::isfinite(best_seconds) && !decomposes && items < entry.timed_items;
  if (has_trial && entry.Estimate(items) > kHopeless * best_seconds) return std::nullopt;
  entry.Start(effort);
  if (entry.median_seconds() > kHopeless * best_seconds) return std::nullopt;
  return entry;
}

// Those of the vendor's routines that may yet win. Their results are checked as answers to `judged`.
std::vector<Entry> StartRoutines(VendorCandidates candidates, const Problem& judged, Effort effort, uint64_t seed) {
  const Problem& problem = candidates.problem;
  std::vector<Routine> routines = candidates.vendor.RoutinesFor(problem);
  // These loops take seconds, so a trial both chooses one and stands for its cold runs.
  if (problem.Is("ilu0", "ic0") && problem.count > kLongLoopTrial) {
    routines = WinnerOfTrial(candidates, routines);
    effort.cold_runs = 0;
  }
  std::vector<Entry> baselines;
  double best_seconds = INFINITY;
  for (const Routine& routine : routines) {
    if (routine.last_resort && !baselines.empty()) continue;
    Attempt(routine.name, problem, [&] {
      std::optional<Entry> entry = StartRoutine(candidates, routine, effort, best_seconds);
      if (!entry) return;
      entry->Check(candidates.machine, judged, seed);
      if (routine.approximate && !(entry->error < judged.check().limit)) return;
      // An iteration's tolerance means nothing to the dense LU that is its baseline.
      if (!judged.Is("iterative_solve") && !(entry->error < kFarFromRight * judged.check().limit)) {
        Throw("its result is wrong, with an error of {:.3g}", entry->error);
      }
      best_seconds = std::min(best_seconds, baselines.emplace_back(*std::move(entry)).median_seconds());
    });
  }
  std::erase_if(baselines, [&](const Entry& entry) { return entry.median_seconds() > kHopeless * best_seconds; });
  return baselines;
}

std::vector<Entry> StartBaselines(Machine& machine, Vendor& vendor, const Problem& posed, const Effort& effort,
                                  uint64_t seed) {
  if (!posed.for_vendor) {
    Entry plain{OwnCandidate(machine, posed), posed.count};
    plain.name = fmt::format("our {}", posed.operation->name);
    plain.Start(effort);
    plain.Check(machine, posed, seed);
    return {plain};
  }
  if (!posed.Is("iterative_solve")) return StartRoutines({machine, posed, vendor}, posed, effort, seed);
  // An iteration's baseline is the dense LU of the same systems.
  std::optional<Problem> dense;
  Attempt("dense LU", posed, [&] { dense = AsDenseSolve(machine, posed); });
  return dense ? StartRoutines({machine, *dense, vendor}, posed, effort, seed) : std::vector<Entry>();
}

}  // namespace

Measurement Measure(Machine& machine, Vendor* vendor, const Case& spec, const Effort& effort, uint64_t seed) {
  machine.Recycle();
  const Problem problem = MakeProblem(machine, spec, seed);
  Entry own{OwnCandidate(machine, problem), spec.count};
  own.Start(effort);
  std::vector<Entry> baselines;
  if (vendor != nullptr) baselines = StartBaselines(machine, *vendor, PosedToBaselines(problem), effort, seed);
  // They take turns, so that a drift in clock speed or load falls on all alike.
  for (int run = 1; run < effort.hot_runs; ++run) {
    own.Continue(effort);
    for (auto entry = baselines.begin(); entry != baselines.end();) {
      entry = Attempt(entry->name, problem, [&] { entry->Continue(effort); }) ? entry + 1 : baselines.erase(entry);
    }
  }

  own.Check(machine, problem, seed);
  Measurement measurement{.spec = spec,
                          .least_bytes = problem.least_bytes(),
                          .own = own.score(),
                          .info_is_right = InfoIsRight(machine, problem, own.results, seed),
                          .lapack_difference = DifferenceFromLapack(machine, problem, own.results)};
  if (const std::optional<size_t> iterations = FindParameter(spec.operation->signature.results, "iterations")) {
    std::vector<int32_t> counts(spec.count);
    machine.CopyBytes(counts.data(), own.results[*iterations].data, spec.count * sizeof(int32_t));
    measurement.iterations = std::ranges::max(counts);
  } else {
    measurement.flops = problem.binding.item_flops * spec.count;
  }
  if (!baselines.empty()) measurement.vendor = std::ranges::min(baselines, {}, &Entry::median_seconds).score();
  return measurement;
}

double MeasureCopyRate(Machine& machine, int64_t bytes) {
  constexpr Effort kEffort{.cold_runs = 3, .hot_runs = 9, .hot_seconds = INFINITY};
  const MatrixBatch source = machine.TakeMatrices(DType::kFloat64, bytes / sizeof(double), 1, 1);
  void* const destination = machine.TakeBytes(bytes);
  // Pages that were never written would all be read from one page of zeros.
  machine.Fill(verify::FillFor(source, bytes / sizeof(double), /*seed=*/0));
  Entry copy{{.run = [&](int64_t size) { machine.CopyBytes(destination, source.data, size); }}, bytes};
  copy.Start(kEffort);
  for (int run = 1; run < kEffort.hot_runs; ++run) copy.Continue(kEffort);
  return 2 * bytes / copy.median_seconds();
}

}  // namespace linalg::bench
