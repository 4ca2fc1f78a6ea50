// linalgd._native: the C++ client, for the package's own modules.
#include <nanobind/stl/chrono.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include "client/python/binding/arrays.h"
#include "client/python/binding/connection.h"
#include "client/python/binding/patterns.h"
#include "client/python/binding/recorder.h"
#include "core/ops/registry.h"

namespace linalgd::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)

CredentialArguments ReadCredentialFiles(const std::string& token, bool tls, const nb::bytes& ca, const nb::bytes& cert,
                                        const nb::bytes& key) {
  const Credentials read = Checked(
      ReadCredentials({.token = token, .tls = tls, .ca = TextOf(ca), .cert = TextOf(cert), .key = TextOf(key)}));
  const auto bytes = [](const std::string& text) { return nb::bytes(text.data(), text.size()); };
  return {read.token, read.tls, bytes(read.ca), bytes(read.cert), bytes(read.key)};
}

// For work that gives a StatusOr<T>.
template <class T>
T Result(Connection& connection, const CallArguments& arguments,
         absl::FunctionRef<absl::StatusOr<T>(const Client&, const CallOptions&)> work) {
  T result;
  connection.Call(arguments, [&](const Client& client, const CallOptions& call) -> absl::Status {
    LINALG_ASSIGN_OR_RETURN(result, work(client, call));
    return absl::OkStatus();
  });
  return result;
}

Report Run(Connection& connection, Recorder& recorder, const CallArguments& arguments) {
  Owned<Program> owned = recorder.TakeProgram();
  return Result<Report>(connection, arguments, [&](const Client& client, const CallOptions& call) {
    const std::unique_ptr<Program> program(owned.release());  // It ends here, where the GIL is released anyway.
    return client.Run(*program, call);
  });
}

// For a program that only keeps a host array, which then need not fit in one call.
void Put(Connection& connection, Recorder& recorder, const CallArguments& arguments) {
  const Owned<Program> program = recorder.TakeProgram();
  const Input input(std::get<internal::HostArray>(program->graph().nodes.at(0).source));
  *std::get<Resident*>(program->graph().stored.at(0).destination.destination()) = Result<Resident>(
      connection, arguments, [&](const Client& client, const CallOptions& call) { return client.Put(input, call); });
}

void Get(Connection& connection, const Tensor& tensor, nb::handle array, const CallArguments& arguments) {
  const Output output(HostArrayOf(array));
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): another thread may assign to the array meanwhile.
  const Resident resident = tensor.Made();
  CheckRead(resident, connection.Try(arguments, [&](const Client& client, const CallOptions& call) {
    return client.Get(resident, output, call);
  }));
}

void EvaluateAll(Connection& connection, const std::vector<const Tensor*>& tensors, const CallArguments& arguments) {
  Arrays arrays;
  for (const Tensor* tensor : tensors) arrays.push_back(tensor->Made());
  connection.Call(arguments, [&](const Client& /*client*/, const CallOptions& call) { return Evaluate(arrays, call); });
}

// The fields of an Explanation, in order.
auto ExplainAll(Connection& connection, const std::vector<const Tensor*>& tensors, const CallArguments& arguments) {
  Arrays arrays;
  for (const Tensor* tensor : tensors) arrays.push_back(tensor->Made());
  const auto explanation = Result<Explanation>(
      connection, arguments, [&](const Client& /*client*/, const CallOptions& call) { return Explain(arrays, call); });
  std::vector<std::tuple<std::vector<std::string>, int64_t, double, double, double>> groups;
  groups.reserve(explanation.groups.size());
  for (const FusedGroup& group : explanation.groups) {
    groups.emplace_back(group.operations, group.items, group.flops, group.bytes, group.unfused_bytes);
  }
  return std::tuple(explanation.device, explanation.steps, explanation.flops, explanation.working_bytes, groups);
}

std::vector<ServerInfo> Info(Connection& connection, const CallArguments& arguments) {
  return Result<std::vector<ServerInfo>>(connection, arguments, &Client::GetServerInfo);
}

// By the name of a result, the elements that each reported step has for it, in order.
std::map<std::string_view, std::vector<nb::bytearray>> ReportedBytes(const Report& report) {
  std::map<std::string_view, std::vector<nb::bytearray>> reported;
  const auto add = [&](std::string_view name, const auto& steps) {
    for (const auto& elements : steps) reported[name].push_back(BytesOf(std::span(elements)));
  };
  add("symbolic_row", report.symbolic_rows);
  add("numeric_row", report.numeric_rows);
  add("iterations", report.iteration_counts);
  add("residual", report.residuals);
  return reported;
}

// The int32 `info` of a reported step that has so many items.
nb::bytearray InfoBytes(const Report& report, size_t step, size_t items) {
  std::vector<int32_t> info(items);
  for (const FailedItem& failure : report.failures) {
    if (failure.step == step) info.at(failure.item) = failure.info;
  }
  return BytesOf(std::span<const int32_t>(info));
}

// Each one's name, description and signature, and the names of its required operands, optional ones and attributes.
auto Operations() {
  using Names = std::vector<std::string_view>;
  std::vector<std::tuple<std::string_view, std::string_view, std::string_view, Names, Names, Names>> rows;
  for (const linalg::Operation* operation : linalg::MatrixOperations()) {
    Names required;
    Names optional;
    Names attributes;
    for (const linalg::Parameter& operand : operation->signature.operands) {
      (operand.optional ? optional : required).push_back(operand.name);
    }
    for (const linalg::AttributeSpec& attribute : operation->attributes) attributes.push_back(attribute.name);
    rows.emplace_back(operation->name, operation->doc, operation->signature.text, required, optional, attributes);
  }
  return rows;
}

}  // namespace

// NOLINTNEXTLINE: the macro's own code.
NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // Daemon threads and forked children keep objects to the end.
  BindOperands(module);
  BindArrays(module);
  BindPatterns(module);
  BindRecorder(module);
  module.def("operations", Operations);
  module.def("read_credentials", ReadCredentialFiles, "token"_a, "tls"_a, "ca"_a, "cert"_a, "key"_a);

  nb::enum_<Device>(module, "Device")
      .value("auto", Device::kAuto)
      .value("cpu", Device::kCpu)
      .value("gpu", Device::kGpu);
  nb::class_<Report>(module, "Report")
      .def_ro("failed_items", &Report::failed_items)
      .def_ro("chunks", &Report::chunks)
      .def_ro("reserved_bytes", &Report::reserved_bytes)
      .def_ro("queue_seconds", &Report::queue_seconds)
      .def_ro("copy_seconds", &Report::copy_seconds)
      .def_ro("compute_seconds", &Report::compute_seconds)
      .def_ro("shared_bytes", &Report::shared_bytes)
      .def("info_bytes", InfoBytes, "step"_a, "items"_a)
      .def("reported_bytes", ReportedBytes);
  nb::class_<ServerInfo::MemoryShare>(module, "MemoryShare")
      .def_ro("name", &ServerInfo::MemoryShare::name)
      .def_ro("used_bytes", &ServerInfo::MemoryShare::used_bytes)
      .def_ro("capacity_bytes", &ServerInfo::MemoryShare::capacity_bytes);
  nb::class_<ServerInfo>(module, "ServerInfo")
      .def_ro("address", &ServerInfo::address)
      .def_ro("version", &ServerInfo::version)
      .def_ro("instance_id", &ServerInfo::instance_id)
      .def_ro("cpu", &ServerInfo::cpu)
      .def_ro("gpu", &ServerInfo::gpu)
      .def_ro("operations", &ServerInfo::operations)
      .def_ro("max_message_bytes", &ServerInfo::max_message_bytes)
      .def_ro("max_working_bytes", &ServerInfo::max_working_bytes)
      .def_ro("max_flops", &ServerInfo::max_flops)
      .def_ro("max_calls", &ServerInfo::max_calls)
      .def_ro("memory", &ServerInfo::memory);

  nb::class_<Connection>(module, "Connection")
      .def(nb::init<nb::handle, std::string, const CredentialArguments&, int, int64_t, std::chrono::milliseconds,
                    std::chrono::milliseconds, bool, const CallArguments&>(),
           "owner"_a, "addresses"_a, "credentials"_a, "connections"_a, "chunk_bytes"_a, "connect_timeout"_a,
           "retry_for"_a, "shared_memory"_a, "defaults"_a)
      .def(
          "connect",
          [](Connection& self, const CallArguments& call) {
            self.Call(call, [](const Client&, const CallOptions&) { return absl::OkStatus(); });
          },
          "call"_a)
      .def("run", Run, "recorder"_a, "call"_a)
      .def("put", Put, "recorder"_a, "call"_a)
      .def("get", Get, "tensor"_a, "array"_a, "call"_a)
      .def("evaluate", EvaluateAll, "tensors"_a, "call"_a)
      .def("explain", ExplainAll, "tensors"_a, "call"_a)
      .def("traffic",
           [](Connection& self) {
             const Traffic traffic = self.traffic();
             return std::pair(traffic.sent, traffic.received);
           })
      .def("info", Info, "call"_a)
      .def("close", &Connection::Close);
}

}  // namespace linalgd::python
