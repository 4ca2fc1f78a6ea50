#include "linalgd/client.h"

#include "client/cpp/chunks/dispatch.h"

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

template <class Step>
absl::StatusOr<Report> Client::RunOne(Output&& destination, const CallOptions& call, Step step) const {
  Program program = Program::ForImmediateUse();
  program.Store(step(program), std::move(destination));
  return Run(program, call);
}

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
  return Client(std::move(cluster));
}

absl::StatusOr<Report> Client::Gemm(const Input& a, const Input& b, Output c, const GemmOptions& options,
                                    const CallOptions& call) const {
  return RunOne(std::move(c), call, [&](Program& program) { return program.Gemm(a, b, options); });
}

absl::StatusOr<Report> Client::Gemv(const Input& a, const Input& x, Output y, const GemvOptions& options,
                                    const CallOptions& call) const {
  return RunOne(std::move(y), call, [&](Program& program) { return program.Gemv(a, x, options); });
}

absl::StatusOr<Report> Client::Dgmm(const Input& a, const Input& d, Output c, const DgmmOptions& options,
                                    const CallOptions& call) const {
  return RunOne(std::move(c), call, [&](Program& program) { return program.Dgmm(a, d, options); });
}

absl::StatusOr<Report> Client::Add(const Input& a, const Input& b, Output c, const AddOptions& options,
                                   const CallOptions& call) const {
  return RunOne(std::move(c), call, [&](Program& program) { return program.Add(a, b, options); });
}

absl::StatusOr<Report> Client::LuFactor(const Input& a, Output lu, Output pivots, const CallOptions& call) const {
  Program program = Program::ForImmediateUse();
  const Factors factors = program.LuFactor(a);
  program.Store(factors.lu, std::move(lu));
  program.Store(factors.pivots, std::move(pivots));
  return Run(program, call);
}

absl::StatusOr<Report> Client::LuSolve(const Input& lu, const Input& pivots, const Input& b, Output x,
                                       const SolveOptions& options, const CallOptions& call) const {
  return RunOne(std::move(x), call, [&](Program& program) { return program.LuSolve(lu, pivots, b, options); });
}

absl::StatusOr<Report> Client::Solve(const Input& a, const Input& b, Output x, const SolveOptions& options,
                                     const CallOptions& call) const {
  return RunOne(std::move(x), call, [&](Program& program) { return program.Solve(a, b, options); });
}

absl::StatusOr<Report> Client::SwapRows(const Input& a, const Input& pivots, Output swapped,
                                        const SwapRowsOptions& options, const CallOptions& call) const {
  return RunOne(std::move(swapped), call, [&](Program& program) { return program.SwapRows(a, pivots, options); });
}

absl::StatusOr<Report> Client::Astype(const Input& a, DType dtype, Output converted, const CallOptions& call) const {
  return RunOne(std::move(converted), call, [&](Program& program) { return program.Astype(a, dtype); });
}

absl::StatusOr<Report> Client::Cholesky(const Input& a, Output c, const CholeskyOptions& options,
                                        const CallOptions& call) const {
  return RunOne(std::move(c), call, [&](Program& program) { return program.Cholesky(a, options); });
}

absl::StatusOr<Report> Client::CholeskySolve(const Input& c, const Input& b, Output x, const CholeskyOptions& options,
                                             const CallOptions& call) const {
  return RunOne(std::move(x), call, [&](Program& program) { return program.CholeskySolve(c, b, options); });
}

absl::StatusOr<Report> Client::PositiveSolve(const Input& a, const Input& b, Output x, const CholeskyOptions& options,
                                             const CallOptions& call) const {
  return RunOne(std::move(x), call, [&](Program& program) { return program.PositiveSolve(a, b, options); });
}

absl::StatusOr<Report> Client::TriangularSolve(const Input& a, const Input& b, Output x,
                                               const TriangularSolveOptions& options, const CallOptions& call) const {
  return RunOne(std::move(x), call, [&](Program& program) { return program.TriangularSolve(a, b, options); });
}

absl::StatusOr<Report> Client::SolveWithReport(const Input& a, const Input& b, Output x, const SolveOptions& options,
                                               const CallOptions& call) const {
  return RunOne(std::move(x), call, [&](Program& program) { return program.SolveWithReport(a, b, options); });
}

absl::StatusOr<Report> Client::PositiveSolveWithReport(const Input& a, const Input& b, Output x,
                                                       const CholeskyOptions& options, const CallOptions& call) const {
  return RunOne(std::move(x), call, [&](Program& program) { return program.PositiveSolveWithReport(a, b, options); });
}

absl::StatusOr<Report> Client::Slogdet(const Input& a, Output sign, Output logabsdet, const CallOptions& call) const {
  Program program = Program::ForImmediateUse();
  const LogDeterminant determinant = program.Slogdet(a);
  program.Store(determinant.sign, std::move(sign));
  program.Store(determinant.logabsdet, std::move(logabsdet));
  return Run(program, call);
}

absl::StatusOr<Report> Client::SparseGemm(const SparseMatrix& a, const Input& b, Output c,
                                          const SparseGemmOptions& options, const CallOptions& call) const {
  return RunOne(std::move(c), call, [&](Program& program) { return program.SparseGemm(a, b, options); });
}

absl::StatusOr<Report> Client::SparseGemv(const SparseMatrix& a, const Input& x, Output y,
                                          const SparseGemvOptions& options, const CallOptions& call) const {
  return RunOne(std::move(y), call, [&](Program& program) { return program.SparseGemv(a, x, options); });
}

absl::StatusOr<Report> Client::SparseTriangularSolve(const SparseMatrix& a, const Input& b, Output x,
                                                     const SparseTriangularSolveOptions& options,
                                                     const CallOptions& call) const {
  return RunOne(std::move(x), call, [&](Program& program) { return program.SparseTriangularSolve(a, b, options); });
}

absl::StatusOr<Report> Client::Ilu0(const SparseMatrix& a, Output lu, const IncompleteFactorOptions& options,
                                    const CallOptions& call) const {
  return RunOne(std::move(lu), call, [&](Program& program) { return program.Ilu0(a, options).values; });
}

absl::StatusOr<Report> Client::Ic0(const SparseMatrix& a, Output l, const IncompleteFactorOptions& options,
                                   const CallOptions& call) const {
  return RunOne(std::move(l), call, [&](Program& program) { return program.Ic0(a, options).values; });
}

absl::StatusOr<Report> Client::IterativeSolve(const SparseMatrix& a, const Input& b, Output x,
                                              const IterativeSolveOptions& options, const CallOptions& call) const {
  return RunOne(std::move(x), call, [&](Program& program) { return program.IterativeSolve(a, b, options); });
}

absl::StatusOr<Report> Client::SparseRepack(const SparseMatrix& a, const SparsePattern& onto, Output values,
                                            const CallOptions& call) const {
  return RunOne(std::move(values), call, [&](Program& program) { return program.SparseRepack(a, onto).values; });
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
  const internal::CallContext call_context = cluster_->ContextOf(call);
  LINALG_ASSIGN_OR_RETURN(const auto job, internal::Job::Create(program.graph(), cluster_->budgets(), call));
  LINALG_RETURN_IF_ERROR(Dispatch(*job, *cluster_, call_context));
  return std::move(*job).Commit();
}

absl::StatusOr<Resident> Client::Put(const Input& array, const CallOptions& call) const {
  LINALG_RETURN_IF_ERROR(CheckOptions(call));
  Resident tensor;
  const auto* host = std::get_if<HostArray>(&array.source());
  if (host == nullptr || call.progress) {
    LINALG_RETURN_IF_ERROR(RunOne(tensor, call, [&](Program&) { return array; }).status());
    return tensor;
  }
  LINALG_RETURN_IF_ERROR(host->status);
  const internal::CallContext call_context = cluster_->ContextOf(call);
  const internal::ResidentOptions resident_options{call.device, call.idle_expiry, internal::RandomId()};
  const auto upload = [&](const std::shared_ptr<Daemon>& daemon) -> absl::Status {
    LINALG_ASSIGN_OR_RETURN(tensor, Upload(daemon, *host, internal::Box::Whole(host->view.shape), resident_options,
                                           cluster_->budgets(), call_context));
    cluster_->SetHome(daemon);
    return absl::OkStatus();
  };
  LINALG_RETURN_IF_ERROR(internal::Retrier([&] { return cluster_->HomeFirst(); }, call_context).Run(upload));
  return tensor;
}

absl::Status Client::Get(const Resident& tensor, Output destination, const CallOptions& call) const {
  LINALG_RETURN_IF_ERROR(internal::CheckNotReleased(tensor));
  const linalg::View& view = tensor.view();
  const auto* prepare = std::get_if<Output::Prepare>(&destination.destination());
  // Download moves runs of bytes; a program can gather any view, and report its progress.
  if (prepare == nullptr || call.progress || !(view.IsDense(Layout::kRowMajor) || view.IsDense(Layout::kColumnMajor))) {
    return RunOne(std::move(destination), call, [&](Program&) { return tensor; }).status();
  }
  const internal::CallContext call_context = cluster_->ContextOf(call);
  const Output::Target target = (*prepare)(view.shape);
  LINALG_ASSIGN_OR_RETURN(const HostArray array, internal::AsDestination(target.array, view));
  LINALG_RETURN_IF_ERROR(
      internal::Retrier(Only(tensor.lease()->daemon()), call_context).Run([&](const std::shared_ptr<Daemon>&) {
        return Download(tensor, array, internal::Box::Whole(view.shape), cluster_->budgets(), call_context);
      }));
  if (target.commit) target.commit();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<ServerInfo>> Client::GetServerInfo(const CallOptions& call) const {
  LINALG_ASSIGN_OR_RETURN(const auto answers, cluster_->Search(cluster_->ContextOf(call)));
  std::vector<ServerInfo> infos;
  infos.reserve(answers.size());
  for (const auto& [address, reply] : answers) infos.push_back(InfoOf(address, reply));
  return infos;
}

void Client::ReleaseAll() const { cluster_->ReleaseAll(); }

}  // namespace linalgd
