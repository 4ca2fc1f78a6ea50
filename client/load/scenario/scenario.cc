#include "client/load/scenario/scenario.h"

#include "client/load/report/verdicts.h"
#include "client/load/scenario/busy_callers.h"
#include "client/load/scenario/greedy_caller.h"
#include "client/load/scenario/medium_size.h"
#include "client/load/scenario/token_file.h"

namespace linalgd::load {
namespace {

using std::chrono::seconds;

constexpr int kLoneCallers = 4;
constexpr int kFewCallers = 3;
constexpr int kManyCallers = 12;
constexpr int kFloodCallers = 32;

// One workload, in the form that a Step takes. Its wrong answers are noted however its part ends.
struct Subject {
  Subject(const WorkloadSpec& spec, const Settings& given, const std::stop_token& interrupt,
          std::vector<std::string>& wrong_answers)
      : settings(given), wrong(wrong_answers) {
    const Client client = Client::Connect(settings.server, settings.client).value();
    workloads.emplace_back(spec, settings, client, Random(settings.seed), interrupt);
  }
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  ~Subject() {
    if (workload().wrong() == 0) return;
    wrong.push_back(fmt::format("{}: wrong answers: {}", workload().info().Name(), workload().wrong()));
  }

  Workload& workload() { return workloads.front(); }

  const Settings settings;
  std::vector<std::string>& wrong;
  std::deque<Workload> workloads;
};

class Scenario {
 public:
  Scenario(const Settings& settings, const std::stop_token& interrupt, const Progress& progress)
      : settings_(settings), interrupt_(interrupt), progress_(progress) {}

  // Failures go from the mildest to the gravest, since the last sets the exit status.
  Results Run() && {
    std::string doing;
    try {
      Prepare();
      for (const Part part : settings_.parts) {
        doing = fmt::format("{}: ", PartName(part));
        RunPart(part);
        if (interrupt_.stop_requested()) Throw("interrupted");
      }
      if (results_.verdicts.empty()) results_.Fail(ExitStatus::kCouldNotRun, "every part of the scenario was left out");
    } catch (const StatusError& error) {
      const bool interrupted = interrupt_.stop_requested();
      results_.Fail(interrupted ? ExitStatus::kInterrupted : ExitStatus::kCouldNotRun,
                    interrupted ? "interrupted" : doing + linalg::MessageOf(error));
    }
    travelling_ = {};
    for (const std::string& text : wrong_) results_.Fail(ExitStatus::kWrongAnswer, text);
    return std::move(results_);
  }

 private:
  struct Medium {
    std::unique_ptr<Subject> subject;
    Tally alone;
  };

  void Prepare() {
    const std::array<std::string, 2> tokens = TwoTokens(settings_.token_file);
    modest_.client.token = tokens[0];
    greedy_.client.token = tokens[1];
    observer_ = Client::Connect(settings_.server, Bulk(settings_.greedy_only ? greedy_ : modest_).client).value();
    results_.servers = observer_->GetServerInfo({.stop = interrupt_}).value();
    if (results_.servers.size() != 1) Throw("a scenario is for one daemon, but {} answer", results_.servers.size());
    // Left to choose, the daemon could keep the callers apart on two devices.
    device_ = settings_.workloads[0].device;
    if (device_ == Device::kAuto) device_ = results_.servers[0].gpu ? Device::kGpu : Device::kCpu;
  }

  void RunPart(Part part) {
    if (part == Part::kLone) {
      MeasureLone("small", {.device = device_});
      MeasureLone("resident", BulkSpec(Operands::kResident));
      MeasureLone("travelling", BulkSpec(Operands::kAuto));
    } else if (!IsGreedy(part)) {
      MeasureShares(part, BulkSpec(part == Part::kSharesResident ? Operands::kResident : Operands::kAuto));
    } else if (settings_.greedy_only) {
      const std::optional<Greed> greed = BeGreedy(part, [&] { Pause(settings_.duration, interrupt_); });
      if (greed) Judge({.part = part, .text = "the greedy caller ran alone", .greed = greed, .judged = false});
    } else if (part == Part::kResident) {
      // Only a call that keeps its results needs room among the greedy caller's tensors.
      MeasureBeside(part, MeasureAlone("alone resident", Operands::kResident));
    } else {
      if (!travelling_.subject) travelling_ = MeasureAlone("alone", Operands::kAuto);
      MeasureBeside(part, travelling_);
    }
  }

  std::unique_ptr<Subject> Make(const WorkloadSpec& spec, const Settings& settings) {
    return std::make_unique<Subject>(spec, settings, interrupt_, wrong_);
  }

  // Those who send bulk work retry refusals, as the clients do by default.
  static Settings Bulk(Settings settings) {
    settings.client.retry_for = std::max(settings.client.retry_for, ClientOptions().retry_for);
    if (!settings.timeout) settings.timeout = seconds(20);
    return settings;
  }

  // It depends on the device alone, so that two daemons can be compared.
  WorkloadSpec BulkSpec(Operands operands) const {
    const bool gpu = device_ == Device::kGpu;
    WorkloadSpec spec{.operation = "gemm", .operands = operands, .device = device_};
    spec.size = operands == Operands::kResident ? (gpu ? 4096 : 640) : (gpu ? 512 : 1024);
    // On the CPU, smaller products take longer to copy than to compute, and a few callers leave no work waiting.
    spec.batch = operands == Operands::kResident ? 1 : (gpu ? 16 : 1);
    return spec;
  }

  void MeasureLone(const char* kind, const WorkloadSpec& spec) {
    const auto subject = Make(spec, Bulk(modest_));
    const Tally tally = Measure(fmt::format("lone {}", kind), *subject, kLoneCallers);
    Judge(LoneVerdict(kind, tally, settings_.thresholds));
  }

  void MeasureShares(Part part, const WorkloadSpec& spec) {
    const auto first = Make(spec, Bulk(modest_));
    const auto second = Make(spec, Bulk(greedy_));
    BusyCallers few(first->workload(), kFewCallers, interrupt_);
    BusyCallers many(second->workload(), kManyCallers, interrupt_);
    PauseUntil([&] { return few.warm() && many.warm(); });
    Pause(settings_.warmup, interrupt_);
    for (BusyCallers* callers : {&few, &many}) callers->Start();
    Pause(settings_.duration, interrupt_);
    for (BusyCallers* callers : {&few, &many}) callers->Stop();
    const Tally of_few = few.Finish();
    const Tally of_many = many.Finish();
    AddStep({.callers = kFewCallers, .label = fmt::format("{} few", PartName(part))}, first->workload(), of_few);
    AddStep({.callers = kManyCallers, .label = fmt::format("{} many", PartName(part))}, second->workload(), of_many);
    Judge(SharesVerdict(part, of_few, of_many, settings_.thresholds));
  }

  Medium MeasureAlone(const std::string& label, Operands operands) {
    WorkloadSpec spec = settings_.workloads[0];
    spec.operands = operands;
    spec.device = device_;
    Settings settings = modest_;
    // A call that starves must not hold up the scenario.
    if (!settings.timeout) settings.timeout = seconds(2);
    Medium medium;
    if (settings_.size_given) {
      medium.subject = Make(spec, settings);
    } else {
      MediumSize(LargestSize(spec), [&](int64_t size) {
        spec.size = size;
        medium.subject.reset();
        medium.subject = Make(spec, settings);
        return ShortestSeconds(medium.subject->workload());
      });
    }
    medium.alone = Measure(label, *medium.subject, 1);
    const double p50 = medium.alone.latency.Quantile(0.5);
    if (p50 < kShortestMediumSeconds || p50 > kLongestMediumSeconds) {
      results_.notes.push_back(fmt::format("The medium call takes {} {}, not 10 to 50 ms.", FormatSeconds(p50), label));
    }
    return medium;
  }

  // Of a call that fits in the room which a greedy caller must leave.
  int64_t LargestSize(WorkloadSpec spec) const {
    const int64_t most_bytes = std::min<int64_t>(results_.servers[0].max_working_bytes / 8, 512 << 20);
    spec.size = 16384;
    while (spec.size > 1 && Problem(spec).bytes_per_call > most_bytes) spec.size = spec.size * 7 / 8;
    return spec.size;
  }

  double ShortestSeconds(Workload& workload) const {
    Caller caller(workload, 0, Random(0));
    double shortest = INFINITY;
    for (int i = 0; i < 3; ++i) {
      const Stopwatch watch;
      linalg::ThrowIfError(caller.Call(interrupt_).status());
      shortest = std::min(shortest, watch.seconds());
      caller.Finish();
    }
    return shortest;
  }

  void MeasureBeside(Part way, const Medium& medium) {
    // Without its idle regions and streams, the caller must get them anew beside the greedy one.
    if (way != Part::kResident) medium.subject->workload().client().ReleaseAll();
    const int64_t used_before = UsedBytes();
    Tally beside;
    const std::optional<Greed> greed = BeGreedy(way, [&] { beside = Measure(PartName(way), *medium.subject, 1); });
    if (!greed) return;
    Verdict verdict = LatencyVerdict(way, medium.alone, beside, settings_.thresholds);
    verdict.greed = greed;
    Judge(std::move(verdict));

    // Cancelled work that still runs would spoil the next part.
    if (way != Part::kResident) medium.subject->workload().client().ReleaseAll();
    PauseUntil([&] { return UsedBytes() <= used_before + (64 << 10); });
  }

  // Gives up after a few seconds.
  void PauseUntil(const std::function<bool()>& condition) const {
    for (const Stopwatch watch; watch.seconds() < 3 && !condition();) {
      if (!Pause(0.02, interrupt_)) return;
    }
  }

  int64_t UsedBytes() const {
    const std::vector<ServerInfo> servers = observer_->GetServerInfo({.stop = interrupt_}).value();
    int64_t bytes = 0;
    for (const ServerInfo::MemoryShare& share : servers[0].memory) bytes += share.used_bytes;
    return bytes;
  }

  // Runs `meanwhile` beside the greedy caller, unless that way is not open to it.
  std::optional<Greed> BeGreedy(Part way, const std::function<void()>& meanwhile) {
    if (way == Part::kFlood) return Flood(meanwhile);
    // The medium call may overrun both its warm-up and its measurement, and then has its answers fetched.
    const double timeout = std::chrono::duration<double>(settings_.timeout.value_or(seconds(2))).count();
    const double longest = settings_.warmup + settings_.duration + (settings_.greedy_only ? 0 : 2 * timeout + 5);
    const auto greedy = GreedyCaller::Start(way, device_, greedy_, longest, interrupt_);
    if (!greedy) {
      results_.notes.push_back(
          fmt::format("{} was left out, since no memory is shared with the daemon.", PartName(way)));
      return std::nullopt;
    }
    meanwhile();
    return greedy->Finish();
  }

  Greed Flood(const std::function<void()>& meanwhile) {
    const auto subject = Make({.device = device_}, Bulk(greedy_));
    BusyCallers callers(subject->workload(), kFloodCallers, interrupt_);
    callers.Start();
    meanwhile();
    callers.Stop();
    const Tally tally = callers.Finish();
    AddStep({.callers = kFloodCallers, .label = "flood greedy"}, subject->workload(), tally);
    return {
        .what = fmt::format("{} small calls at once", kFloodCallers), .granted = tally.calls, .refused = tally.errors};
  }

  Tally Measure(const std::string& label, Subject& subject, int callers) {
    const Load load{.callers = callers, .label = label};
    const StepResult step = Step(load, subject.workloads, subject.settings, interrupt_).Run(progress_);
    AddStep(load, subject.workload(), step.total);
    return step.total;
  }

  void AddStep(const Load& load, const Workload& workload, const Tally& tally) {
    std::vector<WorkloadInfo>& known = results_.workloads;
    const size_t index = std::ranges::find(known, workload.info().Name(), &WorkloadInfo::Name) - known.begin();
    if (index == known.size()) known.push_back(workload.info());
    results_.steps.push_back({.load = load, .total = tally, .only_workload = index});
  }

  void Judge(Verdict verdict) {
    if (interrupt_.stop_requested()) return;
    for (const std::string& text : verdict.missed) {
      results_.Fail(ExitStatus::kThresholdMissed, fmt::format("{}: {}", PartName(verdict.part), text));
    }
    results_.verdicts.push_back(std::move(verdict));
  }

  const Settings& settings_;
  const std::stop_token& interrupt_;
  const Progress& progress_;
  // The settings with each name's token.
  Settings modest_ = settings_;
  Settings greedy_ = settings_;
  std::optional<Client> observer_;
  Device device_ = Device::kCpu;
  std::vector<std::string> wrong_;
  Medium travelling_;
  Results results_{.scenario = true, .thresholds = settings_.thresholds};
};

}  // namespace

Results RunScenario(const Settings& settings, const std::stop_token& interrupt, const Progress& progress) {
  return Scenario(settings, interrupt, progress).Run();
}

}  // namespace linalgd::load
