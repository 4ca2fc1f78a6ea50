// The C++ client of linalgd.
//
//   absl::StatusOr<linalgd::Client> client = linalgd::Client::Connect("127.0.0.1:50051");
//   Eigen::VectorXd x;
//   absl::StatusOr<linalgd::Report> report = client->Solve(a, b, x);
//
// arguments.h lists what may stand for `a`, `b` and `x`. Errors have a stable reason; see HasReason.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "linalgd/options.h"
#include "linalgd/program.h"

namespace linalgd {

namespace internal {
class Cluster;
class LazyGraph;
}  // namespace internal

// Checks them before gRPC sees them: it aborts on a bad token, and reports a bad file as a failure to connect.
absl::StatusOr<Credentials> ReadCredentials(const ClientOptions& options);

// Thread-safe, and cheap to copy. Calls block. A batch of any size is cut into chunks, which are spread over the
// connections and daemons and retried if a daemon is lost.
//
// methods.h has a method for each operation. As in NumPy, the `b` of a solve is a vector only if it has one axis: a
// batch of vectors is (count, n, 1).
class Client : public ClientMethods<Client, absl::StatusOr<Report>> {
 public:
  // `addresses` are HOST:PORT or unix:PATH, separated by commas; a name stands for every daemon that it resolves to.
  // Fails unless at least one answers, or if any refuses the token. A certificate must bear the name given here.
  static absl::StatusOr<Client> Connect(std::string_view addresses, const ClientOptions& options = {});
  // The same with `credentials` in place of those in `options`, for a process that lacks their files.
  static absl::StatusOr<Client> Connect(std::string_view addresses, const ClientOptions& options,
                                        const Credentials& credentials, const CallOptions& call = {});

  // SparsePattern::Converted, and then SparseRepack. `pattern` changes only if the call succeeds.
  absl::StatusOr<Report> ConvertSparse(const SparseMatrix& a, const SparseLayout& layout, SparsePattern& pattern,
                                       Output values, const CallOptions& call = {}) const;

  // Any operation, as for Program::Apply. Its first results go to `outputs`, in order.
  absl::StatusOr<Report> Apply(std::string_view name, const std::vector<Input>& operands, std::vector<Output> outputs,
                               Attributes attributes = {}, const CallOptions& call = {}) const;

  absl::StatusOr<Report> Run(const Program& program, const CallOptions& call = {}) const;

  // Copies an array to a daemon. All tensors that a client puts or keeps go to the same daemon while it lives, so that
  // they can be used together.
  absl::StatusOr<Resident> Put(const Input& array, const CallOptions& call = {}) const;
  // Computes a lazy array first. Fails with FAILED_ITEMS if it depends on a step whose items failed.
  absl::Status Get(const Resident& tensor, Output destination, const CallOptions& call = {}) const;

  // For the calls that lazy arrays make by themselves. Its device is also that of a call which computes them and names
  // none.
  void SetArrayOptions(const CallOptions& call) const;

  Traffic traffic() const;

  // One for each daemon that answers now. Fails if none does.
  absl::StatusOr<std::vector<ServerInfo>> GetServerInfo(const CallOptions& call = {}) const;

  // Releases every tensor and analysis of this client and its copies, and closes their idle connections.
  void ReleaseAll() const;

  const std::shared_ptr<internal::LazyGraph>& graph() const { return graph_; }

 private:
  explicit Client(std::shared_ptr<internal::Cluster> cluster) : cluster_(std::move(cluster)) {}

  // Moves a tensor by a program of no steps.
  absl::Status Copy(const Input& source, Output destination, const CallOptions& call) const;

  std::shared_ptr<internal::Cluster> cluster_;
  std::shared_ptr<internal::LazyGraph> graph_;  // Null in the client that it runs its steps with.
};

}  // namespace linalgd
