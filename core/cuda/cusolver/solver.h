// cuSOLVER in terms of MatrixBatch. No other file names its routines or knows its limits.
#pragma once

#include <cusolverDn.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "core/cuda/batches.h"
#include "core/cuda/stream.h"

namespace linalg::cuda {

// Of the library that is loaded.
Version SolverVersion();

// A handle, and the memory in which its calls work. Matrices are column-major, dense and not empty, and a call with no
// `count` takes one. `a` is overwritten, and vectors that have no columns are not computed. `info` is 0 for success.
class Solver {
 public:
  struct Workspace {
    std::byte* data = nullptr;
    size_t bytes = 0;
  };

  static absl::StatusOr<std::unique_ptr<Solver>> Create();

  // From now on the calls do nothing but raise workspace().bytes to what they need.
  void StartSizing();
  // From now on they run. They may wait for the stream, and nothing interrupts them.
  absl::Status Start(cudaStream_t stream, Workspace workspace);
  const Workspace& workspace() const { return workspace_; }

  // The vectors replace `a`. Those of Eigh() are not orthogonal, and the values may be wrong too, if a column's squares
  // underflow on the way to tridiagonal form. That happens even for a matrix of ones.
  absl::Status Eigh(int64_t count, const MatrixBatch& a, const MatrixBatch& w, int32_t* info);
  absl::Status JacobiEigh(const MatrixBatch& a, const MatrixBatch& w, int32_t* info);
  // `w` is complex. If `a` is real so is `v`, in which a conjugate pair of vectors has two columns for its two parts.
  absl::Status Eig(const MatrixBatch& a, const MatrixBatch& w, const MatrixBatch& v, int32_t* info);

  struct SvdResults {
    MatrixBatch u, s, v;
    int32_t* info;
  };
  // These two are fast, but end in Eigh() and fail for a nearly singular matrix. The first is for single precision,
  // and decomposes a^H a in double. The second reports a failure where it has perturbed the matrix.
  absl::Status GramSvd(int64_t count, const MatrixBatch& a, const SvdResults& results);
  absl::Status PolarSvd(const MatrixBatch& a, const SvdResults& results);
  // By bidiagonalization and QR iteration. It leaves the adjoint of v.
  absl::Status BidiagonalSvd(const MatrixBatch& a, const SvdResults& results);

  // As LAPACK's geqrf and orgqr. The reflectors are in the first columns of `q`.
  absl::Status Reflect(const MatrixBatch& a, const MatrixBatch& tau, int32_t* info);
  absl::Status FormQ(const MatrixBatch& q, const MatrixBatch& tau, int32_t* info);

 private:
  Solver() = default;

  // size(&device_bytes, &host_bytes) and run(device, device_bytes, host, host_bytes) are the two halves of a routine.
  template <class Size, class Run>
  absl::Status Call(const char* doing, Size size, Run run);

  // The same for a routine that has a form for each type, and counts its workspace in elements. with(routine, rest...)
  // passes either half the arguments that both have.
  template <class T, class Size, class Run, class With>
  absl::Status CallTyped(const char* doing, Size size, Run run, With with, int32_t* info);

  Owned<cusolverDnHandle_t, cusolverDnDestroy> handle_;
  Owned<cusolverDnParams_t, cusolverDnDestroyParams> parameters_;
  Owned<syevjInfo_t, cusolverDnDestroySyevjInfo> jacobi_;
  bool sizing_ = true;
  cudaStream_t stream_ = nullptr;
  Workspace workspace_;
  std::vector<std::byte> host_workspace_;

  friend class Solvers;
};

// A back end's handles. Each takes device memory, so one is made only when no other is idle. Thread-safe.
class Solvers {
 public:
  using Calls = std::function<absl::Status(Solver&)>;

  explicit Solvers(const Device& device) : device_(device) {}

  // Room for any one of the calls. Their matrices need no data.
  absl::StatusOr<Solver::Workspace> TakeWorkspace(Scratch& scratch, const Calls& calls);

  // Returns once the stream is idle, whether or not the calls succeed.
  absl::Status Run(CudaStream& stream, const Solver::Workspace& workspace, const Calls& calls);

 private:
  absl::Status WithSolver(const Calls& use);

  const Device& device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Solver>> idle_;
};

}  // namespace linalg::cuda
