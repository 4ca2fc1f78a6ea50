#pragma once

#include <sys/prctl.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <memory>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "client/load/phase.h"
#include "client/load/workload.h"

namespace linalgd::load {

// Is given what a step has measured so far, a few times a second.
using Progress = std::function<void(const StepResult&)>;

// What one thread works with. Its vectors have an entry for each workload.
struct Worker {
  Random random{0};
  std::optional<size_t> beside;                  // Its one workload, unless it calls the mix.
  std::vector<std::unique_ptr<Caller>> callers;  // Null for the workloads of other threads.
  std::mutex mutex;                              // Guards `tallies`, which the live line reads.
  std::vector<Tally> tallies;
};

// Warms up, measures one load for the settings' duration or count, and checks a sample of the answers. An interrupt
// ends it early, with what was measured.
class Step {
 public:
  Step(const Load& load, std::deque<Workload>& workloads, const Settings& settings, const std::stop_token& interrupt)
      : load_(load),
        workloads_(workloads),
        interrupt_(interrupt),
        random_(settings.seed),
        warmup_(load, settings.warmup, std::nullopt, settings.spacing, Random(random_.Bits())),
        // However low the rate, there is a call to measure.
        measured_(load, std::max(settings.duration, load.rate ? 1 / *load.rate : 0), settings.count, settings.spacing,
                  Random(random_.Bits())),
        after_(workloads.size()) {
    double sum = 0;
    for (const Workload& workload : workloads) {
      if (!workload.info().spec.beside) sum += workload.info().spec.weight;
      summed_weights_.push_back(sum);
    }
  }

  StepResult Run(const Progress& progress) {
    for (int i = 0; i < load_.callers; ++i) AddWorker(std::nullopt);
    for (size_t i = 0; i < workloads_.size(); ++i) {
      if (workloads_[i].info().spec.beside) AddWorker(i);
    }
    const double seconds = RunThreads(progress);
    for (Worker& worker : workers_) {
      for (const auto& caller : worker.callers) {
        if (caller) caller->Retire();
      }
    }
    for (size_t i = 0; i < workloads_.size(); ++i) workloads_[i].CheckSample(after_[i]);
    return Collect(seconds);
  }

 private:
  void AddWorker(std::optional<size_t> beside) {
    Worker& worker = workers_.emplace_back();
    worker.random = Random(random_.Bits());
    worker.beside = beside;
    worker.tallies.resize(workloads_.size());
    worker.callers.resize(workloads_.size());
    for (size_t i = 0; i < workloads_.size(); ++i) {
      if (beside ? i != *beside : workloads_[i].info().spec.beside) continue;
      worker.callers[i] = std::make_unique<Caller>(workloads_[i], workers_.size() - 1, Random(random_.Bits()));
    }
  }

  // Returns for how long it measured.
  double RunThreads(const Progress& progress) {
    std::vector<std::jthread> threads;
    threads.reserve(workers_.size());
    // Also lets the threads go if one of them cannot be started.
    const absl::Cleanup release = [&] {
      for (Phase* phase : {&warmup_, &measured_}) {
        phase->Cancel();
        phase->Start();
      }
    };
    const std::stop_callback on_interrupt(interrupt_, [&] {
      warmup_.Cancel();
      measured_.Cancel();
    });
    for (Worker& worker : workers_) threads.emplace_back([&] { worker.beside ? WorkBeside(worker) : Work(worker); });
    for (int seen = 0; (seen = connected_) < load_.callers;) connected_.wait(seen);

    Lead(warmup_, [] {});
    Lead(measured_, [&] { progress(Collect(measured_.Now())); });
    if (measured_.open_loop()) measured_.SleepUntil(measured_.seconds(), interrupt_);
    const double seconds = measured_.Now();
    CountUnsent(seconds);
    return seconds;
  }

  // Starts a phase, and sees it to its end.
  void Lead(Phase& phase, const std::function<void()>& tick) {
    constexpr double kTickSeconds = 0.25;
    // An open loop ends on time whatever its backlog, but gives the last calls a fair chance.
    double slowest = 0;
    for (const Workload& workload : workloads_) {
      if (!workload.info().spec.beside) slowest = std::max(slowest, workload.first_call_seconds());
    }
    double cutoff = phase.open_loop() ? phase.seconds() + 0.5 + 2 * slowest : INFINITY;
    phase.Start();
    while (!phase.AwaitCallers(std::min(kTickSeconds, cutoff - phase.Now()))) {
      if (phase.Now() < cutoff) {
        tick();
      } else {
        phase.Cancel();
        cutoff = INFINITY;
      }
    }
  }

  size_t PickWorkload(Random& random) const {
    const double point = random.Fraction() * summed_weights_.back();
    return std::upper_bound(summed_weights_.begin(), summed_weights_.end(), point) - summed_weights_.begin();
  }

  void Work(Worker& worker) {
    // By default a sleep ends up to 50 us late, which an open loop would count as latency.
    prctl(PR_SET_TIMERSLACK, 1);
    // The client gives each thread a connection, which a slow open loop might otherwise first use while it measures.
    workloads_[0].client().GetServerInfo({.stop = interrupt_}).IgnoreError();
    ++connected_;
    connected_.notify_one();
    for (Phase* phase : {&warmup_, &measured_}) {
      phase->AwaitStart();
      // Each call registers with its token, so threads that shared one would contend for it.
      std::stop_source stop;
      const std::stop_callback pass_on(phase->cancelled(), [&] { stop.request_stop(); });
      const std::stop_token token = stop.get_token();
      while (const std::optional<double> due = phase->NextCall()) CallOnce(worker, *phase, *due, token);
      phase->Leave();
    }
  }

  void CallOnce(Worker& worker, const Phase& phase, double due, const std::stop_token& stop) {
    const size_t workload = PickWorkload(worker.random);
    Caller& caller = *worker.callers[workload];
    caller.Prepare();
    if (!phase.SleepUntil(due, stop)) return;
    const double sent = phase.Now();
    const absl::StatusOr<Report> report = caller.Call(stop);
    const double latency = phase.Now() - (phase.open_loop() ? due : sent);
    caller.Finish();
    if (&phase != &measured_) return;

    const std::lock_guard lock(worker.mutex);
    Tally& tally = worker.tallies[workload];
    if (phase.open_loop()) tally.send_delay.Record(sent - due);
    if (report.ok()) {
      caller.Count(*report, latency, tally);
    } else if (!stop.stop_requested()) {
      tally.AddError(report.status());
    } else if (!interrupt_.stop_requested()) {
      ++tally.missed;
      tally.latency.Record(latency);
    }
  }

  // Calls without a pause through both phases. Those that end in the measured one count.
  void WorkBeside(Worker& worker) {
    Caller& caller = *worker.callers[*worker.beside];
    while (!measured_.cancelled().stop_requested()) {
      caller.Prepare();
      const auto sent = std::chrono::steady_clock::now();
      const absl::StatusOr<Report> report = caller.Call(interrupt_);
      const std::chrono::duration<double> latency = std::chrono::steady_clock::now() - sent;
      caller.Finish();
      if (!measured_.started() || measured_.cancelled().stop_requested()) continue;

      const std::lock_guard lock(worker.mutex);
      Tally& tally = worker.tallies[*worker.beside];
      if (report.ok()) {
        caller.Count(*report, latency.count(), tally);
      } else {
        tally.AddError(report.status());
      }
    }
  }

  // Leaving them out of the latencies would flatter a daemon that cannot keep up.
  void CountUnsent(double now) {
    constexpr int64_t kMostGroups = 10'000;
    const Arrivals::Backlog backlog = measured_.Unsent();
    const int64_t groups = std::min(backlog.count, kMostGroups);
    for (int64_t group = 0; group < groups; ++group) {
      const int64_t calls = backlog.count / groups + (group < backlog.count % groups ? 1 : 0);
      const double due = backlog.first + (backlog.last - backlog.first) * (group + 0.5) / groups;
      Tally& tally = after_[PickWorkload(random_)];
      tally.missed += calls;
      tally.latency.Record(now - due, calls);
    }
  }

  StepResult Collect(double seconds) {
    StepResult result{.load = load_, .total = {.seconds = seconds}, .workloads = after_};
    for (size_t i = 0; i < workloads_.size(); ++i) {
      result.workloads[i].seconds = seconds;
      for (Worker& worker : workers_) {
        const std::lock_guard lock(worker.mutex);
        result.workloads[i].Merge(worker.tallies[i]);
      }
      if (!workloads_[i].info().spec.beside) result.total.Merge(result.workloads[i]);
    }
    return result;
  }

  const Load load_;
  std::deque<Workload>& workloads_;
  const std::stop_token interrupt_;
  Random random_;
  Phase warmup_;
  Phase measured_;
  std::vector<double> summed_weights_;
  std::deque<Worker> workers_;
  std::atomic<int> connected_ = 0;
  std::vector<Tally> after_;  // What is counted once the calls have ended.
};

}  // namespace linalgd::load
