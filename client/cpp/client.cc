#include "linalgd/client.h"

#include "client/cpp/chunks/dispatch.h"
#include "client/cpp/lazy/lazy_graph.h"
#include "core/tensor/random_hex.h"

namespace linalgd {
namespace {

using internal::Daemon;
using internal::HostArray;
using linalg::Error;

absl::Status CheckOptions(const CallOptions& call) {
  if (!call.idle_expiry || call.idle_expiry->count() >= 0) return absl::OkStatus();
  return Error(Reason::kInvalidParameter, "idle_expiry cannot be negative, but is {} s", call.idle_expiry->count());
}

ServerInfo InfoOf(const std::string& address, const linalg::v1::GetServerInfoResponse& reply) {
  ServerInfo info{.address = address, .version = reply.version(), .instance_id = reply.instance_id()};
  for (const linalg::v1::DeviceInfo& device : reply.devices()) {
    (device.device() == linalg::v1::DEVICE_GPU ? info.gpu.emplace() : info.cpu) = device.description();
  }
  for (const linalg::v1::MemoryShare& share : reply.memory()) {
    info.memory.push_back({share.name(), share.used_bytes(), share.capacity_bytes()});
  }
  for (const auto& operation : reply.operations()) info.operations.push_back(operation.name());
  info.max_message_bytes = reply.limits().max_message_bytes();
  info.max_working_bytes = reply.limits().max_working_bytes();
  info.max_flops = reply.limits().max_flops();
  info.max_calls = reply.limits().max_calls();
  return info;
}

template <class T>
const std::vector<T>& LastOf(const std::vector<std::vector<T>>& reports) {
  static const std::vector<T> kNone;
  return reports.empty() ? kNone : reports.back();
}

}  // namespace

const std::vector<int32_t>& Report::info() const { return LastOf(infos); }
const std::vector<int32_t>& Report::symbolic_row() const { return LastOf(symbolic_rows); }
const std::vector<int32_t>& Report::numeric_row() const { return LastOf(numeric_rows); }
const std::vector<int32_t>& Report::iterations() const { return LastOf(iteration_counts); }
const std::vector<double>& Report::residual() const { return LastOf(residuals); }
const std::vector<double>& Report::backward_error() const { return LastOf(backward_errors); }
const std::vector<double>& Report::rcond() const { return LastOf(rconds); }
const std::vector<double>& Report::error_bound() const { return LastOf(error_bounds); }

absl::StatusOr<Client> Client::Connect(std::string_view addresses, const ClientOptions& options) {
  LINALG_ASSIGN_OR_RETURN(const Credentials credentials, ReadCredentials(options));
  return Connect(addresses, options, credentials);
}

absl::StatusOr<Client> Client::Connect(std::string_view addresses, const ClientOptions& options,
                                       const Credentials& credentials, const CallOptions& call) {
  LINALG_ASSIGN_OR_RETURN(auto cluster, internal::Cluster::Connect(addresses, options, credentials, call));
  Client client(cluster);
  // Arrays keep the graph, but only the client's copies keep it open.
  const auto graph = std::make_shared<internal::LazyGraph>(client, std::move(cluster));
  client.graph_ = {graph.get(), [graph](internal::LazyGraph*) { graph->Close(); }};
  return client;
}

absl::StatusOr<Report> Client::ConvertSparse(const SparseMatrix& a, const SparseLayout& layout, SparsePattern& pattern,
                                             Output values, const CallOptions& call) const {
  Program program = Program::ForImmediateUse();
  const SparseMatrix converted = program.ConvertSparse(a, layout);
  program.Store(converted.values, std::move(values));
  absl::StatusOr<Report> report = Run(program, call);
  if (report.ok()) pattern = converted.pattern;
  return report;
}

absl::StatusOr<Report> Client::Apply(std::string_view name, const std::vector<Input>& operands,
                                     std::vector<Output> outputs, Attributes attributes,
                                     const CallOptions& call) const {
  Program program = Program::ForImmediateUse();
  const std::vector<Value> results = program.Apply(name, operands, std::move(attributes));
  LINALG_RETURN_IF_ERROR(program.graph().status);
  if (outputs.size() > results.size()) {
    return Error(Reason::kInvalidParameter, "{} has {} results, but there are {} outputs", name, results.size(),
                 outputs.size());
  }
  for (size_t i = 0; i < outputs.size(); ++i) program.Store(results[i], std::move(outputs[i]));
  return Run(program, call);
}

absl::StatusOr<Report> Client::Run(const Program& program, const CallOptions& call) const {
  LINALG_RETURN_IF_ERROR(CheckOptions(call));
  if (graph_) cluster_->SettleReleases();
  internal::CallRecord record;
  const internal::CallContext call_context = cluster_->ContextOf(call, &record);
  while (true) {
    LINALG_ASSIGN_OR_RETURN(const auto job, internal::Job::Create(program.graph(), cluster_->budgets(), call));
    const absl::Status status = Dispatch(*job, *cluster_, call_context);
    if (cluster_->ShrinkAfter(status, job->budgets()) && !job->IsInPlace()) continue;
    LINALG_RETURN_IF_ERROR(status);
    Report report = std::move(*job).Commit();
    report.shared_bytes = record.shared_bytes;
    for (const internal::Stored& stored : program.graph().stored) {
      auto* const* kept = std::get_if<Resident*>(&stored.destination.destination());
      if (graph_ && kept != nullptr) graph_->Adopt(**kept);
    }
    return report;
  }
}

absl::Status Client::Copy(const Input& source, Output destination, const CallOptions& call) const {
  Program program = Program::ForImmediateUse();
  program.Store(source, std::move(destination));
  return Run(program, call).status();
}

absl::StatusOr<Resident> Client::Put(const Input& array, const CallOptions& call) const {
  LINALG_RETURN_IF_ERROR(CheckOptions(call));
  Resident tensor;
  const auto* host = std::get_if<HostArray>(&array.source());
  if (host == nullptr || call.progress) {
    LINALG_RETURN_IF_ERROR(Copy(array, tensor, call));
    return tensor;
  }
  LINALG_RETURN_IF_ERROR(host->status);
  // For a small array, one message costs less than an Allocate and an Upload. Those can also make room.
  if (host->view.bytes() <= std::min(internal::kLargestInlineBytes, cluster_->budgets().chunk_bytes) &&
      host->view.IsDense(Layout::kRowMajor)) {
    absl::Status status = Copy(array, tensor, call);
    if (status.ok()) return tensor;
    if (!absl::IsResourceExhausted(status)) return status;
  }
  internal::CallRecord record;
  const internal::CallContext call_context = cluster_->ContextOf(call, &record);
  internal::ResidentOptions resident_options{call.device, call.idle_expiry};
  internal::Budgets budgets;
  const auto upload = [&](const std::shared_ptr<Daemon>& daemon) -> absl::Status {
    // A repeat would return an earlier attempt's tensor, whose release may still be on its way.
    if (record.IsUnderWay(daemon->Quick().link())) resident_options.request_id = linalg::RandomHex();
    LINALG_ASSIGN_OR_RETURN(
        tensor, Upload(daemon, *host, internal::Box::Whole(host->view.shape), resident_options, budgets, call_context));
    cluster_->SetHome(daemon);
    return absl::OkStatus();
  };
  absl::Status status;
  bool may_make_room = graph_ != nullptr;
  // Steps that are still to run may be all that holds earlier tensors.
  const auto makes_room = [&] {
    return HasReason(status, Reason::kResidentFull) && std::exchange(may_make_room, false) && graph_->Drain(call);
  };
  do {
    cluster_->SettleReleases();
    resident_options.request_id = linalg::RandomHex();
    budgets = cluster_->budgets();
    status = internal::Retrier([&] { return cluster_->HomeFirst(); }, call_context).Run(upload);
  } while (cluster_->ShrinkAfter(status, budgets) || makes_room());
  LINALG_RETURN_IF_ERROR(status);
  if (graph_) graph_->Adopt(tensor);
  return tensor;
}

absl::Status Client::Get(const Resident& tensor, Output destination, const CallOptions& call) const {
  LINALG_RETURN_IF_ERROR(internal::CheckNotReleased(tensor));
  // A tensor that a daemon holds can be read after its own client has gone.
  const std::shared_ptr<internal::LazyGraph>& graph = tensor.value()->graph;
  if (graph && !graph->is_closed()) return graph->Read(tensor, std::move(destination), call);
  if (const auto failure = internal::FailureOf(tensor)) return failure->status;
  const linalg::View& view = tensor.view();
  const auto* prepare = std::get_if<Output::Prepare>(&destination.destination());
  // Download moves runs of bytes; a program can gather any view, and report its progress.
  if (prepare == nullptr || call.progress || !(view.IsDense(Layout::kRowMajor) || view.IsDense(Layout::kColumnMajor))) {
    return Copy(tensor, std::move(destination), call);
  }
  internal::CallRecord record;
  const internal::CallContext call_context = cluster_->ContextOf(call, &record);
  const Output::Target target = (*prepare)(view.shape);
  LINALG_ASSIGN_OR_RETURN(const HostArray array, internal::AsDestination(target.array, view));
  LINALG_RETURN_IF_ERROR(
      internal::Retrier(Only(tensor.lease()->daemon()), call_context).Run([&](const std::shared_ptr<Daemon>&) {
        return Download(tensor, array, internal::Box::Whole(view.shape), cluster_->budgets(), call_context);
      }));
  if (target.commit) target.commit();
  return absl::OkStatus();
}

void Client::SetArrayOptions(const CallOptions& call) const { graph_->set_options(call); }

Traffic Client::traffic() const { return {cluster_->traffic().sent, cluster_->traffic().received}; }

absl::StatusOr<std::vector<ServerInfo>> Client::GetServerInfo(const CallOptions& call) const {
  cluster_->SettleReleases();
  LINALG_ASSIGN_OR_RETURN(const auto answers, cluster_->Search(cluster_->ContextOf(call)));
  std::vector<ServerInfo> infos;
  infos.reserve(answers.size());
  for (const auto& [address, reply] : answers) infos.push_back(InfoOf(address, reply));
  return infos;
}

void Client::ReleaseAll() const { cluster_->ReleaseAll(); }

}  // namespace linalgd
