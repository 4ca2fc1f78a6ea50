#include <fmt/core.h>

#include <cmath>

#include "client/load/report/reports.h"

namespace linalgd::load {
namespace {

// No cell can hold a comma or a quote.
std::string Row(const StepResult& step, std::string_view workload, const Figures& figures) {
  std::string row = fmt::format("{},{},{},{}", step.load.callers,
                                step.load.rate ? fmt::format("{}", *step.load.rate) : "", step.seconds, workload);
  for (const auto& [name, number] : NamedNumbers(figures)) {
    row += std::visit([](auto value) { return std::isnan(value) ? "," : fmt::format(",{}", value); }, number);
  }
  return row + '\n';
}

}  // namespace

std::string CsvReport(const Results& results) {
  std::string text = "callers,offered_rate,seconds,workload";
  for (const auto& [name, number] : NamedNumbers({})) text += fmt::format(",{}", name);
  text += '\n';
  const bool several = results.workloads.size() > 1;
  for (const StepResult& step : results.steps) {
    if (several) text += Row(step, "mix", step.total);
    for (size_t i = 0; i < step.workloads.size(); ++i) {
      text += Row(step, results.workloads[i].Name(), step.workloads[i]);
    }
  }
  return text;
}

}  // namespace linalgd::load
