#include "client/load/report/results.h"

#include <fmt/core.h>

#include <cmath>

namespace linalgd::load {

void Tally::AddError(const absl::Status& status) {
  ErrorCount& known = errors[status.code()];
  if (known.count++ == 0) known.example = std::string(status.message());
}

void Tally::Merge(const Tally& other) {
  calls += other.calls;
  missed += other.missed;
  for (const auto& [code, theirs] : other.errors) {
    errors.try_emplace(code, ErrorCount{.example = theirs.example}).first->second.count += theirs.count;
  }
  checked += other.checked;
  wrong += other.wrong;
  items += other.items;
  bytes += other.bytes;
  flops += other.flops;
  cpu_chunks += other.cpu_chunks;
  gpu_chunks += other.gpu_chunks;
  queue_seconds += other.queue_seconds;
  copy_seconds += other.copy_seconds;
  compute_seconds += other.compute_seconds;
  latency.Merge(other.latency);
  send_delay.Merge(other.send_delay);
}

Figures Figures::Of(const Tally& tally, double seconds) {
  const auto per_call = [&](double sum) { return tally.calls == 0 ? NAN : sum / tally.calls; };
  const auto per_second = [&](double sum) { return sum == 0 ? 0 : sum / seconds; };
  Figures figures{.calls = tally.calls,
                  .missed = tally.missed,
                  .checked = tally.checked,
                  .wrong = tally.wrong,
                  .calls_per_second = per_second(tally.calls),
                  .items_per_second = per_second(tally.items),
                  .gb_per_second = per_second(tally.bytes / 1e9),
                  .gflop_per_second = per_second(tally.flops / 1e9),
                  .mean_seconds = tally.latency.Mean(),
                  .p50_seconds = tally.latency.Quantile(0.5),
                  .p90_seconds = tally.latency.Quantile(0.9),
                  .p99_seconds = tally.latency.Quantile(0.99),
                  .p999_seconds = tally.latency.Quantile(0.999),
                  .max_seconds = tally.latency.Max(),
                  .send_delay_p99_seconds = tally.send_delay.Quantile(0.99),
                  .queue_seconds = per_call(tally.queue_seconds),
                  .copy_seconds = per_call(tally.copy_seconds),
                  .compute_seconds = per_call(tally.compute_seconds),
                  .cpu_chunks = tally.cpu_chunks,
                  .gpu_chunks = tally.gpu_chunks};
  for (const auto& [code, errors] : tally.errors) {
    figures.errors += errors.count;
    figures.errors_by_code[absl::StatusCodeToString(code)] = errors;
  }
  return figures;
}

std::vector<std::pair<std::string_view, Number>> NamedNumbers(const Figures& figures) {
  return {{"calls", figures.calls},
          {"errors", figures.errors},
          {"missed", figures.missed},
          {"checked", figures.checked},
          {"wrong", figures.wrong},
          {"calls_per_second", figures.calls_per_second},
          {"items_per_second", figures.items_per_second},
          {"gb_per_second", figures.gb_per_second},
          {"gflop_per_second", figures.gflop_per_second},
          {"mean_seconds", figures.mean_seconds},
          {"p50_seconds", figures.p50_seconds},
          {"p90_seconds", figures.p90_seconds},
          {"p99_seconds", figures.p99_seconds},
          {"p999_seconds", figures.p999_seconds},
          {"max_seconds", figures.max_seconds},
          {"send_delay_p99_seconds", figures.send_delay_p99_seconds},
          {"queue_seconds", figures.queue_seconds},
          {"copy_seconds", figures.copy_seconds},
          {"compute_seconds", figures.compute_seconds},
          {"cpu_chunks", figures.cpu_chunks},
          {"gpu_chunks", figures.gpu_chunks}};
}

std::string Load::Name() const {
  if (!rate) return fmt::format("{} caller{}", callers, callers == 1 ? "" : "s");
  return *rate < 100 ? fmt::format("{:.3g} calls/s", *rate) : fmt::format("{:.0f} calls/s", *rate);
}

std::string WorkloadInfo::Name() const {
  std::string name = fmt::format("{} {}", spec.operation, NameOf(spec.dtype));
  if (spec.to) name += fmt::format(" to={}", NameOf(*spec.to));
  for (const auto& [letter, size] : spec.axes) name += fmt::format(" {}={}", letter, size);
  if (spec.row_entries > 0) name += fmt::format(" row-entries={}", spec.row_entries);
  if (spec.iterates()) name += fmt::format(" {} {}", spec.method_name(), spec.preconditioner_name());
  name += fmt::format(" batch={} {}", spec.batch, kOperandsNames.at(static_cast<size_t>(spec.operands)));
  if (spec.device != Device::kAuto) name += fmt::format(" {}", kDeviceNames.at(static_cast<size_t>(spec.device)));
  return spec.beside ? name + " beside" : name;
}

}  // namespace linalgd::load
