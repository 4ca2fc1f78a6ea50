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
}

// Checks them before gRPC sees them: it aborts on a bad token, and reports a bad file as a failure to connect.
absl::StatusOr<Credentials> ReadCredentials(const ClientOptions& options);

// Thread-safe, and cheap to copy. Calls block. A batch of any size is cut into chunks, which are spread over the
// connections and daemons and retried if a daemon is lost. methods.h has further operations.
class Client : public ClientMethods<Client> {
 public:
  // `addresses` are HOST:PORT or unix:PATH, separated by commas; a name stands for every daemon that it resolves to.
  // Fails unless at least one answers, or if any refuses the token. A certificate must bear the name given here.
  static absl::StatusOr<Client> Connect(std::string_view addresses, const ClientOptions& options = {});
  // The same with `credentials` in place of those in `options`, for a process that lacks their files.
  static absl::StatusOr<Client> Connect(std::string_view addresses, const ClientOptions& options,
                                        const Credentials& credentials, const CallOptions& call = {});

  // c = alpha op(a) op(b) + beta options.c
  absl::StatusOr<Report> Gemm(const Input& a, const Input& b, Output c, const GemmOptions& options = {},
                              const CallOptions& call = {}) const;
  // y = alpha op(a) x + beta options.y
  absl::StatusOr<Report> Gemv(const Input& a, const Input& x, Output y, const GemvOptions& options = {},
                              const CallOptions& call = {}) const;
  // c = a diag(d), or diag(d) a
  absl::StatusOr<Report> Dgmm(const Input& a, const Input& d, Output c, const DgmmOptions& options = {},
                              const CallOptions& call = {}) const;
  // c = alpha a + beta b, broadcast as in NumPy: a vector, even an Eigen column, is added to each row of a matrix.
  absl::StatusOr<Report> Add(const Input& a, const Input& b, Output c, const AddOptions& options = {},
                             const CallOptions& call = {}) const;
  // P a = L U. Pivots are int32 and count from 1, as LAPACK's.
  absl::StatusOr<Report> LuFactor(const Input& a, Output lu, Output pivots, const CallOptions& call = {}) const;
  // op(A) x = b, from the factors of A.
  absl::StatusOr<Report> LuSolve(const Input& lu, const Input& pivots, const Input& b, Output x,
                                 const SolveOptions& options = {}, const CallOptions& call = {}) const;
  // op(a) x = b. As in NumPy, `b` is a vector only if it has one axis: a batch of vectors is (count, n, 1).
  absl::StatusOr<Report> Solve(const Input& a, const Input& b, Output x, const SolveOptions& options = {},
                               const CallOptions& call = {}) const;
  absl::StatusOr<Report> SwapRows(const Input& a, const Input& pivots, Output swapped,
                                  const SwapRowsOptions& options = {}, const CallOptions& call = {}) const;
  // The same numbers in another type, rounded to nearest. A destination in memory must have that type.
  absl::StatusOr<Report> Astype(const Input& a, DType dtype, Output converted, const CallOptions& call = {}) const;

  // a = L L^H or U^H U, for a Hermitian positive definite `a`. The other triangle of `c` gets zeros.
  absl::StatusOr<Report> Cholesky(const Input& a, Output c, const CholeskyOptions& options = {},
                                  const CallOptions& call = {}) const;
  // A x = b, from the Cholesky factor of A. Here and below, `b` is as for Solve.
  absl::StatusOr<Report> CholeskySolve(const Input& c, const Input& b, Output x, const CholeskyOptions& options = {},
                                       const CallOptions& call = {}) const;
  // a x = b, for a Hermitian positive definite `a`.
  absl::StatusOr<Report> PositiveSolve(const Input& a, const Input& b, Output x, const CholeskyOptions& options = {},
                                       const CallOptions& call = {}) const;
  // op(T) x = b, where T is one triangle of `a`.
  absl::StatusOr<Report> TriangularSolve(const Input& a, const Input& b, Output x,
                                         const TriangularSolveOptions& options = {},
                                         const CallOptions& call = {}) const;
  // Solve and PositiveSolve, whose Report also has each item's backward_error(), rcond() and error_bound().
  absl::StatusOr<Report> SolveWithReport(const Input& a, const Input& b, Output x, const SolveOptions& options = {},
                                         const CallOptions& call = {}) const;
  absl::StatusOr<Report> PositiveSolveWithReport(const Input& a, const Input& b, Output x,
                                                 const CholeskyOptions& options = {},
                                                 const CallOptions& call = {}) const;
  // det = sign exp(logabsdet), where `logabsdet` is real. A singular item has 0 and -Inf, and has not failed.
  absl::StatusOr<Report> Slogdet(const Input& a, Output sign, Output logabsdet, const CallOptions& call = {}) const;

  // c = alpha op(a) op(b) + beta options.c
  absl::StatusOr<Report> SparseGemm(const SparseMatrix& a, const Input& b, Output c,
                                    const SparseGemmOptions& options = {}, const CallOptions& call = {}) const;
  // y = alpha op(a) x + beta options.y
  absl::StatusOr<Report> SparseGemv(const SparseMatrix& a, const Input& x, Output y,
                                    const SparseGemvOptions& options = {}, const CallOptions& call = {}) const;
  // op(T) x = b, where T is one triangle of `a`. `b` is as for Solve.
  absl::StatusOr<Report> SparseTriangularSolve(const SparseMatrix& a, const Input& b, Output x,
                                               const SparseTriangularSolveOptions& options = {},
                                               const CallOptions& call = {}) const;
  // L U = a on its pattern. `lu` gets values for that pattern: U, and below the diagonal L, whose own diagonal is ones.
  absl::StatusOr<Report> Ilu0(const SparseMatrix& a, Output lu, const IncompleteFactorOptions& options = {},
                              const CallOptions& call = {}) const;
  // L L^H = a on the pattern of its lower triangle. `l` gets values for the whole pattern, with 0 above the diagonal.
  absl::StatusOr<Report> Ic0(const SparseMatrix& a, Output l, const IncompleteFactorOptions& options = {},
                             const CallOptions& call = {}) const;
  // a x = b, with `b` as for Solve. An item that does not converge counts as failed, and gets its last iterate.
  absl::StatusOr<Report> IterativeSolve(const SparseMatrix& a, const Input& b, Output x,
                                        const IterativeSolveOptions& options = {}, const CallOptions& call = {}) const;
  // The values of `a` for the pattern `onto`: 0 where `a` has no entry, and without the entries that `onto` lacks.
  absl::StatusOr<Report> SparseRepack(const SparseMatrix& a, const SparsePattern& onto, Output values,
                                      const CallOptions& call = {}) const;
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
  absl::Status Get(const Resident& tensor, Output destination, const CallOptions& call = {}) const;

  // One for each daemon that answers now. Fails if none does.
  absl::StatusOr<std::vector<ServerInfo>> GetServerInfo(const CallOptions& call = {}) const;

  // Releases every tensor and analysis of this client and its copies, and closes their idle connections.
  void ReleaseAll() const;

 private:
  explicit Client(std::shared_ptr<internal::Cluster> cluster) : cluster_(std::move(cluster)) {}

  // Runs the program that stores what `step` computes.
  template <class Step>
  absl::StatusOr<Report> RunOne(Output&& destination, const CallOptions& call, Step step) const;

  std::shared_ptr<internal::Cluster> cluster_;
};

}  // namespace linalgd
