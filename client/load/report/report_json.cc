#include <nlohmann/json.hpp>

#include "client/load/report/reports.h"

namespace linalgd::load {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json ToJson(const ServerInfo& server) {
  return {{"address", server.address}, {"version", server.version}, {"cpu", server.cpu}, {"gpu", OrNull(server.gpu)}};
}

Json ToJson(const WorkloadInfo& workload) {
  const WorkloadSpec& spec = workload.spec;
  Json axes;
  for (const auto& [letter, size] : spec.axes) axes[std::string(1, letter)] = size;
  return {{"name", workload.Name()},
          {"op", spec.operation},
          {"dtype", NameOf(spec.dtype)},
          {"to", spec.options.dtype ? Json(NameOf(*spec.options.dtype)) : Json()},
          {"axes", axes},
          {"row_entries", spec.row_entries > 0 ? Json(spec.row_entries) : Json()},
          {"method", spec.iterates() ? Json(spec.options.method_name()) : Json()},
          {"preconditioner", spec.iterates() ? Json(spec.options.preconditioner_name()) : Json()},
          {"batch", spec.batch},
          {"operands", spec.operands_name()},
          {"device", spec.device_name()},
          {"weight", spec.weight},
          {"beside", spec.beside},
          {"bytes_per_call", workload.bytes_per_call},
          {"flops_per_call", workload.flops_per_call}};
}

Json ToJson(const Tally& tally) {
  Json json;
  for (const auto& [name, number] : tally.Figures()) json[name] = std::visit([](auto x) { return Json(x); }, number);
  Json& errors = json["errors_by_code"] = Json::object();
  for (const auto& [code, those] : tally.errors_by_code) errors[code] = those.count;
  return json;
}

Json ToJson(const StepResult& step) {
  Json json = {
      {"callers", step.load.callers}, {"offered_rate", OrNull(step.load.rate)}, {"seconds", step.total.seconds}};
  json.update(ToJson(step.total));
  for (const Tally& tally : step.workloads) json["workloads"].push_back(ToJson(tally));
  if (step.only_workload) json.update({{"label", step.load.label}, {"workload", *step.only_workload}});
  return json;
}

Json ToJson(const Verdict& verdict) {
  const Json passed = verdict.judged ? Json(verdict.missed.empty()) : Json();
  Json json = {{"part", PartName(verdict.part)}, {"passed", passed}, {"text", verdict.text}};
  for (const auto& [name, number] : verdict.figures) json[name] = number;
  if (const std::optional<Greed>& greed = verdict.greed) {
    json["greedy"] = {{"what", greed->what},
                      {"granted", greed->granted},
                      {"refused", greed->refused},
                      {"held_bytes", greed->held_bytes}};
  }
  return json;
}

template <class T>
Json ListOf(const std::vector<T>& values) {
  Json list = Json::array();
  for (const T& value : values) list.push_back(ToJson(value));
  return list;
}

}  // namespace

std::string JsonReport(const Results& results) {
  Json json = {{"servers", ListOf(results.servers)}, {"workloads", ListOf(results.workloads)},
               {"steps", ListOf(results.steps)},     {"best_step", OrNull(results.best_step)},
               {"failures", results.failures},       {"exit_status", static_cast<int>(results.exit_status)}};
  if (results.scenario) json.update({{"verdicts", ListOf(results.verdicts)}, {"notes", results.notes}});
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace linalgd::load
