#include "client/load/runner.h"

#include <unistd.h>

#include <algorithm>

#include "client/load/rate_search.h"
#include "client/load/report/thresholds.h"

namespace linalgd::load {
namespace {

// Of a search, only the first step.
std::vector<Load> LoadsOf(const Settings& settings) {
  if (settings.search) return {{.callers = settings.max_in_flight}};
  std::vector<Load> loads;
  loads.reserve(std::max(settings.rates.size(), settings.concurrency.size()));
  for (const double rate : settings.rates) loads.push_back({.callers = settings.max_in_flight, .rate = rate});
  if (!loads.empty()) return loads;
  for (const int callers : settings.concurrency) loads.push_back({.callers = callers});
  return loads;
}

// Otherwise the kernel would find out, and kill this process or the daemon.
absl::Status CheckMemory(const Settings& settings) {
  int callers = 1;
  for (const Load& load : LoadsOf(settings)) callers = std::max(callers, load.callers);
  double bytes = 0;
  for (const WorkloadSpec& spec : settings.workloads) {
    LINALG_ASSIGN_OR_RETURN(const Problem problem, Problem::From(spec));
    const double copies = spec.operands == Operands::kResident ? 0 : spec.beside ? 1 : callers;
    bytes += problem.pattern_bytes + problem.operand_bytes() + copies * problem.result_bytes();
  }
  const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (bytes <= installed) return absl::OkStatus();
  return linalg::Error(Reason::kOutOfMemory,
                       "the operands, and results for {}, need {:.4g} GiB, but this machine has {}; lower the batch, "
                       "--concurrency or --max-in-flight",
                       Load{.callers = callers}.Name(), bytes / (1 << 30), linalg::FormatBytes(installed));
}

class LoadTest {
 public:
  LoadTest(const Settings& settings, const std::stop_token& interrupt, const Progress& progress)
      : settings_(settings),
        interrupt_(interrupt),
        progress_(progress),
        results_{.searched = settings.search, .thresholds = settings.thresholds} {}

  Results Run() && {
    absl::Status status = Prepare();
    if (status.ok()) status = settings_.search ? Search() : Sweep();

    // From the mildest to the gravest, since the last sets the exit status.
    if (interrupt_.stop_requested()) {
      Fail(ExitStatus::kInterrupted, "interrupted");
    } else if (!status.ok()) {
      Fail(ExitStatus::kCouldNotRun, std::string(status.message()));
    } else {
      ApplyThresholds();
    }
    for (const auto& workload : workloads_) {
      if (workload->wrong() == 0) continue;
      Fail(ExitStatus::kWrongAnswer, fmt::format("{}: wrong answers: {}", workload->info().Name(), workload->wrong()));
    }
    return std::move(results_);
  }

 private:
  absl::Status Prepare() {
    LINALG_RETURN_IF_ERROR(CheckMemory(settings_));
    LINALG_ASSIGN_OR_RETURN(const Client client, Client::Connect(settings_.server, settings_.client));
    LINALG_ASSIGN_OR_RETURN(results_.servers, client.GetServerInfo({.stop = interrupt_}));
    const auto named = std::count(settings_.server.begin(), settings_.server.end(), ',') + 1;
    if (std::ssize(results_.servers) < named) {
      return absl::UnavailableError(fmt::format("--server has {} addresses, but only {} distinct daemons answer", named,
                                                results_.servers.size()));
    }
    for (const WorkloadSpec& spec : settings_.workloads) {
      const Random random(settings_.seed, workloads_.size() + 1);
      LINALG_ASSIGN_OR_RETURN(auto workload, Workload::Create(spec, settings_, client, random, interrupt_));
      results_.workloads.push_back(workload->info());
      workloads_.push_back(std::move(workload));
    }
    return absl::OkStatus();
  }

  absl::Status AddStep(const Load& load) {
    LINALG_ASSIGN_OR_RETURN(StepResult step, RunStep(load, workloads_, settings_, interrupt_, progress_));
    const bool interrupted = interrupt_.stop_requested();
    if (!interrupted || step.total.calls + step.total.errors > 0) results_.steps.push_back(std::move(step));
    return interrupted ? absl::CancelledError() : absl::OkStatus();
  }

  absl::Status Sweep() {
    absl::Status status;
    for (const Load& load : LoadsOf(settings_)) {
      if (status.ok()) status = AddStep(load);
    }
    const std::vector<StepResult>& steps = results_.steps;
    const auto best = std::max_element(steps.begin(), steps.end(), [](const StepResult& a, const StepResult& b) {
      return a.total.calls_per_second < b.total.calls_per_second;
    });
    if (best != steps.end()) results_.best_step = best - steps.begin();
    return status;
  }

  absl::Status Search() {
    absl::Status status = AddStep(LoadsOf(settings_)[0]);
    if (!status.ok() || results_.steps[0].total.calls == 0) return status;
    const double ceiling = results_.steps[0].total.calls_per_second;
    const auto attempt = [&](double rate) {
      status = AddStep({.callers = settings_.max_in_flight, .rate = rate});
      if (!status.ok()) return Trial::kAbandoned;
      const StepResult& step = results_.steps.back();
      if (step.total.calls == 0 && step.total.errors_by_code.contains("UNAVAILABLE")) {
        status = absl::UnavailableError("the search was given up, since the daemon no longer takes calls");
        return Trial::kAbandoned;
      }
      // A backlog that grows might not break a loose limit within one step.
      const bool fell_behind = rate > ceiling && step.total.calls_per_second < 0.98 * rate;
      if (fell_behind || !MissedLimits(step).empty()) return Trial::kFailed;
      results_.best_step = results_.steps.size() - 1;
      return Trial::kPassed;
    };
    // The closed loop may have run at a bad moment, so its rate is no firm ceiling.
    if (HighestPassingRate(ceiling / 128, ceiling, attempt) == ceiling)
      HighestPassingRate(ceiling, 2 * ceiling, attempt);
    return status;
  }

  std::vector<std::string> MissedLimits(const StepResult& step) const {
    std::vector<std::string> missed = MissedCeilings(settings_.thresholds, step.total);
    // Latency beside calls that fail is not the latency that was asked for.
    const Thresholds only_errors{.max_error_fraction = settings_.thresholds.max_error_fraction};
    for (size_t i = 0; i < workloads_.size(); ++i) {
      const WorkloadInfo& workload = workloads_[i]->info();
      if (!workload.spec.beside) continue;
      for (const std::string& text : MissedCeilings(only_errors, step.workloads[i])) {
        missed.push_back(workload.Name() + ": " + text);
      }
    }
    return missed;
  }

  void ApplyThresholds() {
    const auto fail = [&](const StepResult& step, const std::vector<std::string>& missed) {
      for (const std::string& text : missed) Fail(ExitStatus::kThresholdMissed, step.load.Name() + ": " + text);
    };
    for (const StepResult& step : results_.steps) {
      if (!settings_.search) fail(step, MissedLimits(step));
    }
    if (results_.best_step) {
      const StepResult& best = results_.steps[*results_.best_step];
      fail(best, MissedFloors(settings_.thresholds, best.total));
    } else {
      Fail(ExitStatus::kThresholdMissed, "no rate met the limits");
      fail(results_.steps.back(), MissedLimits(results_.steps.back()));
    }
  }

  void Fail(ExitStatus status, std::string text) {
    results_.exit_status = status;
    results_.failures.push_back(std::move(text));
  }

  const Settings& settings_;
  const std::stop_token& interrupt_;
  const Progress& progress_;
  std::vector<std::unique_ptr<Workload>> workloads_;
  Results results_;
};

}  // namespace

Results RunLoadTest(const Settings& settings, const std::stop_token& interrupt, const Progress& progress) {
  return LoadTest(settings, interrupt, progress).Run();
}

}  // namespace linalgd::load
