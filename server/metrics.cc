#include "server/metrics.h"

#include <algorithm>
#include <span>

#include "core/ops/failed_items.h"
#include "server/log_writer.h"
#include "server/methods/replies.h"

namespace linalg {
namespace {

using prometheus::MetricFamily;

// Those of which the reply tells.
int64_t FailedItems(const Program& program, const Outcome& outcome) {
  const std::vector<OutputTensor>& outputs = outcome.infos.empty() ? outcome.outputs : outcome.infos;
  int64_t failed = 0;
  for (const Step& step : program.all_steps()) {
    const auto info = std::ranges::find(outputs, step.name + ".info", &OutputTensor::ref);
    if (info == outputs.end()) continue;
    const std::span codes(reinterpret_cast<const int32_t*>(info->data.data()), info->data.size() / sizeof(int32_t));
    failed += std::ranges::count_if(codes, [&](int32_t code) { return IsFailure(*step.operation, code); });
  }
  return failed;
}

class Gauges final : public prometheus::Collectable {
 public:
  explicit Gauges(Metrics::Sources sources) : sources_(std::move(sources)) {}

  std::vector<MetricFamily> Collect() const override {
    MetricFamily build = Family("build_info", "Always 1");
    MetricFamily open = Family("open_calls", "Calls and streams that are open");
    MetricFamily used = Family("memory_used_bytes", "Reserved, of a share of memory");
    MetricFamily capacity = Family("memory_capacity_bytes", "The size of a share of memory");
    MetricFamily queued = Family("queued_calls", "Calls that wait for a share of memory");
    MetricFamily resident = Family("resident_bytes", "Held by a caller's resident tensors");
    MetricFamily shared = Family("shared_memory_bytes", "Charged for regions that callers on this host have mapped");
    Add(shared, {}, sources_.regions.usage().used_bytes);
    Add(build, {{"version", LINALGD_VERSION}}, 1);
    Add(open, {}, sources_.open_calls.size());
    for (const BudgetUsage& share : sources_.memory_usage()) {
      Add(used, {{"share", share.name}}, share.used_bytes);
      Add(capacity, {{"share", share.name}}, share.capacity_bytes);
      Add(queued, {{"share", share.name}}, share.waiting);
    }
    for (const auto& [caller, bytes] : sources_.engine.resources().quotas.UsedBytes())
      Add(resident, {{"caller", caller}}, bytes);
    return {build, open, used, capacity, queued, resident, shared, DroppedLines()};
  }

 private:
  static MetricFamily DroppedLines() {
    MetricFamily family = Family("log_dropped_lines_total", "Log lines that standard error did not take in time");
    family.type = prometheus::MetricType::Counter;
    family.metric.emplace_back().counter.value = static_cast<double>(DroppedLogLines());
    return family;
  }

  static MetricFamily Family(const std::string& name, std::string help) {
    return {"linalgd_" + name, std::move(help), prometheus::MetricType::Gauge, {}};
  }

  static void Add(MetricFamily& family, std::vector<prometheus::ClientMetric::Label> labels, int64_t value) {
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = std::move(labels);
    metric.gauge.value = static_cast<double>(value);
  }

  const Metrics::Sources sources_;
};

}  // namespace

Metrics::Metrics(ListenAddress address, const Sources& sources)
    : address_(std::move(address)), gauges_(std::make_shared<Gauges>(sources)) {
  exposer_.RegisterCollectable(registry_);
  exposer_.RegisterCollectable(gauges_);
}

void Metrics::CountCall(const CallLabels& labels, absl::StatusCode code) {
  calls_
      .Add({{"method", std::string(labels.method)},
            {"operation", std::string(labels.operation)},
            {"device", std::string(labels.device)},
            {"transport", labels.shared_memory ? "shared_memory" : "socket"},
            {"code", absl::StatusCodeToString(code)}})
      .Increment();
}

void Metrics::CountProgram(const Program& program, const absl::StatusOr<Outcome>& outcome, CallLabels& labels) {
  static const prometheus::Histogram::BucketBoundaries kBuckets = {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01,
                                                                   0.03, 0.1,  0.3,  1,    3,    10,   30};
  const std::vector<Step>& steps = program.all_steps();
  labels.operation = steps.size() == 1 ? steps[0].operation->name : steps.empty() ? "copy" : "program";
  if (steps.empty() && program.outputs.empty()) labels.operation = "release";
  if (!outcome.ok() || program.dry_run || outcome->replayed) return;
  labels.device = outcome->device == Device::kGpu ? "gpu" : "cpu";
  const std::string device(labels.device);
  const Timing& timing = outcome->timing;
  for (const auto& [stage, time] :
       {std::pair("queue", timing.queue), {"copy", timing.copy}, {"compute", timing.compute}}) {
    stages_.Add({{"stage", stage}, {"device", device}}, kBuckets).Observe(Seconds(time));
  }
  flops_.Add({{"device", device}}).Increment(outcome->cost.flops);
  failed_items_.Increment(static_cast<double>(FailedItems(program, *outcome)));
}

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Start(const ListenAddress& address, const Sources& sources) {
  LINALG_RETURN_IF_ERROR(address.Listen().status());  // The library would not say why it cannot.
  try {
    return std::make_unique<Metrics>(address, sources);
  } catch (const std::exception& error) {
    return absl::UnavailableError(fmt::format("cannot serve metrics on {}: {}", address.text(), error.what()));
  }
}

}  // namespace linalg
