#include <fmt/format.h>

#include <algorithm>

#include "client/load/report/reports.h"
#include "client/load/report/units.h"
#include "core/tensor/buffer.h"

namespace linalgd::load {
namespace {

// A daemon's text must not reach a terminal as commands, or start a line of its own.
std::string Line(std::string text) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  std::replace_if(text.begin(), text.end(), is_control, '?');
  return text + '\n';
}

std::vector<std::string> Row(std::string load, std::string workload, const Tally& tally) {
  std::vector<std::string> row = {std::move(load), std::move(workload)};
  for (const double sum : {1.0 * tally.calls, 1.0 * tally.items, tally.bytes / 1e9, tally.flops / 1e9}) {
    row.push_back(FormatNumber(tally.PerSecond(sum)));
  }
  for (const double fraction : {0.5, 0.9, 0.99, 0.999}) row.push_back(FormatSeconds(tally.latency.Quantile(fraction)));
  for (const double sum : {tally.queue_seconds, tally.copy_seconds, tally.compute_seconds}) {
    row.push_back(FormatSeconds(tally.PerCall(sum)));
  }
  row.push_back(std::to_string(tally.errors));
  return row;
}

std::string Aligned(const std::vector<std::vector<std::string>>& table) {
  std::vector<size_t> widths(table[0].size());
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : table) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string VerdictLine(const Verdict& verdict) {
  const char* outcome = !verdict.judged ? "Ran" : verdict.missed.empty() ? "Passed" : "MISSED";
  std::string line = fmt::format("{} {}: {}.", outcome, PartName(verdict.part), verdict.text);
  if (const std::optional<Greed>& greed = verdict.greed) {
    const std::string bytes = greed->held_bytes > 0 ? fmt::format(" ({})", linalg::FormatBytes(greed->held_bytes)) : "";
    line +=
        fmt::format(" Greedy for {}: {} granted{}, {} refused.", greed->what, greed->granted, bytes, greed->refused);
  }
  return line;
}

}  // namespace

std::string LiveLine(const StepResult& step) {
  const Tally& total = step.total;
  return fmt::format("{}, {:.1f} s: {} calls/s, p50 {}, p99 {}, {} errors", step.load.Name(), total.seconds,
                     FormatNumber(total.rate()), FormatSeconds(total.latency.Quantile(0.5)),
                     FormatSeconds(total.latency.Quantile(0.99)), total.errors);
}

std::vector<std::string> Preamble(const Results& results) {
  std::vector<std::string> lines;
  lines.reserve(results.servers.size() + results.workloads.size());
  for (const ServerInfo& server : results.servers) {
    lines.push_back(fmt::format("linalgd {} at {}: {}; {}", server.version, server.address, server.cpu,
                                server.gpu.value_or("no GPU")));
  }
  for (size_t i = 0; i < results.workloads.size(); ++i) {
    const WorkloadInfo& workload = results.workloads[i];
    const bool several = results.workloads.size() > 1;
    lines.push_back(fmt::format("{}{}: {} and {} flops a call", several ? fmt::format("#{} ", i + 1) : "",
                                workload.Name(), linalg::FormatBytes(workload.bytes_per_call),
                                FormatNumber(workload.flops_per_call)));
    if (workload.spec.iterates()) lines.back() += ", besides those of its iterations";
    if (several && !workload.spec.beside && !results.scenario)
      lines.back() += fmt::format(", weight {}", workload.spec.weight);
  }
  return lines;
}

std::vector<std::vector<std::string>> TableOf(const Results& results) {
  std::vector<std::vector<std::string>> table = {{"load", "workload", "calls/s", "items/s", "GB/s", "GFLOP/s", "p50",
                                                  "p90", "p99", "p99.9", "queue", "copy", "compute", "errors"}};
  const bool several = results.workloads.size() > 1;
  for (const StepResult& step : results.steps) {
    table.push_back(
        Row(step.load.Name(), step.only_workload ? fmt::format("#{}", *step.only_workload + 1) : "mix", step.total));
    for (size_t i = 0; several && i < step.workloads.size(); ++i) {
      table.push_back(Row("", fmt::format("#{}", i + 1), step.workloads[i]));
    }
  }
  for (auto& row : table) {
    if (!several) row.erase(row.begin() + 1);
  }
  return table;
}

std::vector<std::string> Findings(const Results& results) {
  std::vector<std::string> lines;
  Tally all;
  for (const StepResult& step : results.steps) {
    const double delay = step.total.send_delay.Quantile(0.99);
    if (step.total.missed > 0) {
      lines.push_back(fmt::format("Overloaded at {}: {} calls had no answer by the end, so latencies are lower bounds.",
                                  step.load.Name(), step.total.missed));
    } else if (!results.searched && delay > step.total.latency.Quantile(0.99) / 2) {
      lines.push_back(fmt::format("At {}, calls left up to {} late (p99), for want of a free caller or core.",
                                  step.load.Name(), FormatSeconds(delay)));
    }
    for (const Tally& tally : step.workloads) all.Merge(tally);
    if (step.only_workload) all.Merge(step.total);
  }
  for (const auto& [code, those] : all.errors_by_code) {
    lines.push_back(fmt::format("{} x {}, such as: {}", those.count, code, those.example));
  }
  lines.push_back(fmt::format("Items checked: {}. Wrong: {}.", all.checked, all.wrong));
  for (const Verdict& verdict : results.verdicts) lines.push_back(VerdictLine(verdict));
  lines.insert(lines.end(), results.notes.begin(), results.notes.end());
  if (results.searched && results.best_step) {
    std::vector<std::string> limits;
    for (const Percentile& percentile : kPercentiles) {
      const std::optional<double> limit = results.thresholds.*percentile.limit;
      if (limit) limits.push_back(fmt::format("{} within {}", percentile.name, FormatSeconds(*limit)));
    }
    lines.push_back(fmt::format("Highest rate with {}: {}.", fmt::join(limits, " and "),
                                results.steps[*results.best_step].load.Name()));
  }
  return lines;
}

std::string TextReport(const Results& results) {
  if (results.steps.empty() && results.verdicts.empty() && results.notes.empty()) return "";
  std::string text;
  for (const std::string& line : Preamble(results)) text += Line(line);
  if (!results.steps.empty()) text += '\n' + Aligned(TableOf(results)) + '\n';
  for (const std::string& line : Findings(results)) text += Line(line);
  return text;
}

std::string FailureLines(const Results& results) {
  std::string text;
  for (const std::string& failure : results.failures) text += Line("linalg-load: " + failure);
  return text;
}

}  // namespace linalgd::load
