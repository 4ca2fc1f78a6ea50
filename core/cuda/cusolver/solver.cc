#include "core/cuda/cusolver/solver.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "core/cuda/status.h"
#include "core/cuda/vendor_types.h"
#include "core/tensor/error.h"

namespace linalg::cuda {
namespace {

// The halves of routines, by type.
constexpr std::tuple kOrgqr{std::pair(&cusolverDnSorgqr_bufferSize, &cusolverDnSorgqr),
                            std::pair(&cusolverDnDorgqr_bufferSize, &cusolverDnDorgqr),
                            std::pair(&cusolverDnCungqr_bufferSize, &cusolverDnCungqr),
                            std::pair(&cusolverDnZungqr_bufferSize, &cusolverDnZungqr)};
constexpr std::tuple kSyevj{std::pair(&cusolverDnSsyevj_bufferSize, &cusolverDnSsyevj),
                            std::pair(&cusolverDnDsyevj_bufferSize, &cusolverDnDsyevj),
                            std::pair(&cusolverDnCheevj_bufferSize, &cusolverDnCheevj),
                            std::pair(&cusolverDnZheevj_bufferSize, &cusolverDnZheevj)};
constexpr std::tuple kGesvda{std::pair(&cusolverDnSgesvdaStridedBatched_bufferSize, &cusolverDnSgesvdaStridedBatched),
                             std::pair(&cusolverDnDgesvdaStridedBatched_bufferSize, &cusolverDnDgesvdaStridedBatched),
                             std::pair(&cusolverDnCgesvdaStridedBatched_bufferSize, &cusolverDnCgesvdaStridedBatched),
                             std::pair(&cusolverDnZgesvdaStridedBatched_bufferSize, &cusolverDnZgesvdaStridedBatched)};

template <class T>
using RealPart = std::conditional_t<std::is_same_v<T, float> || std::is_same_v<T, cuComplex>, float, double>;

cudaDataType TypeOf(const MatrixBatch& batch) { return DataType(batch.dtype); }

cusolverEigMode_t Job(bool vectors) { return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR; }

}  // namespace

Version SolverVersion() {
  Version version;
  cusolverGetProperty(MAJOR_VERSION, &version.major);
  cusolverGetProperty(MINOR_VERSION, &version.minor);
  cusolverGetProperty(PATCH_LEVEL, &version.patch);
  return version;
}

absl::StatusOr<std::unique_ptr<Solver>> Solver::Create() {
  std::unique_ptr<Solver> solver(new Solver);
  const auto open = [](auto create, auto& owner) {
    decltype(owner.get()) opened = nullptr;
    LINALG_RETURN_IF_ERROR(Check(create(&opened), "starting"));
    owner.reset(opened);
    return absl::OkStatus();
  };
  LINALG_RETURN_IF_ERROR(open(cusolverDnCreate, solver->handle_));
  LINALG_RETURN_IF_ERROR(open(cusolverDnCreateParams, solver->parameters_));
  LINALG_RETURN_IF_ERROR(open(cusolverDnCreateSyevjInfo, solver->jacobi_));
  return solver;
}

void Solver::StartSizing() {
  sizing_ = true;
  workspace_ = {};
}

absl::Status Solver::Start(cudaStream_t stream, Workspace workspace) {
  sizing_ = false;
  stream_ = stream;
  workspace_ = workspace;
  return Check(cusolverDnSetStream(handle_.get(), stream), "starting");
}

template <class Size, class Run>
absl::Status Solver::Call(const char* doing, Size size, Run run) {
  size_t device_bytes = 0;
  size_t host_bytes = 0;
  LINALG_RETURN_IF_ERROR(Check(size(&device_bytes, &host_bytes), doing));
  if (sizing_) {
    workspace_.bytes = std::max(workspace_.bytes, device_bytes);
    return absl::OkStatus();
  }
  if (device_bytes > workspace_.bytes) return Error(Reason::kInternal, "cuSOLVER lacks workspace for {}", doing);
  if (host_bytes > 0) {
    // The previous call may still be copying from it.
    LINALG_RETURN_IF_ERROR(Check(cudaStreamSynchronize(stream_), doing));
    host_workspace_.resize(std::max(host_workspace_.size(), host_bytes));
  }
  return Check(run(workspace_.data, device_bytes, host_workspace_.data(), host_bytes), doing);
}

template <class T, class Size, class Run, class With>
absl::Status Solver::CallTyped(const char* doing, Size size, Run run, With with, int32_t* info) {
  int elements = 0;
  return Call(
      doing,
      [&](size_t* device_bytes, size_t* /*host_bytes*/) {
        const cusolverStatus_t status = with(size, &elements);
        *device_bytes = elements * sizeof(T);
        return elements < 0 ? CUSOLVER_STATUS_NOT_SUPPORTED : status;
      },
      [&](std::byte* work, auto... /*rest*/) { return with(run, reinterpret_cast<T*>(work), elements, info); });
}

absl::Status Solver::Eigh(int64_t count, const MatrixBatch& a, const MatrixBatch& w, int32_t* info) {
  const auto with = [&](auto routine, auto... rest) {
    return routine(handle_.get(), parameters_.get(), Job(true), CUBLAS_FILL_MODE_LOWER, a.rows, TypeOf(a), a.data,
                   a.rows, TypeOf(w), w.data, TypeOf(a), rest...);
  };
  if (count == 1) {
    return Call(
        "finding eigenvalues", [&](auto... sizes) { return with(cusolverDnXsyevd_bufferSize, sizes...); },
        [&](auto... memory) { return with(cusolverDnXsyevd, memory..., info); });
  }
  return Call(
      "finding eigenvalues", [&](auto... sizes) { return with(cusolverDnXsyevBatched_bufferSize, sizes..., count); },
      [&](auto... memory) { return with(cusolverDnXsyevBatched, memory..., info, count); });
}

absl::Status Solver::JacobiEigh(const MatrixBatch& a, const MatrixBatch& w, int32_t* info) {
  const int n = static_cast<int>(a.rows);
  return WithRoutine(a.dtype, kSyevj, [&]<class T>(auto halves) {
    const auto with = [&](auto routine, auto... rest) {
      return routine(handle_.get(), Job(true), CUBLAS_FILL_MODE_LOWER, n, a.item<T>(0), n, w.item<RealPart<T>>(0),
                     rest..., jacobi_.get());
    };
    return CallTyped<T>("finding eigenvalues", halves.first, halves.second, with, info);
  });
}

absl::Status Solver::Eig(const MatrixBatch& a, const MatrixBatch& w, const MatrixBatch& v, int32_t* info) {
  const auto with = [&](auto routine, auto... rest) {
    return routine(handle_.get(), parameters_.get(), Job(false), Job(v.cols > 0), a.rows, TypeOf(a), a.data, a.rows,
                   TypeOf(w), w.data, TypeOf(a), nullptr, a.rows, TypeOf(a), v.data, a.rows, TypeOf(a), rest...);
  };
  return Call(
      "finding eigenvalues", [&](auto... sizes) { return with(cusolverDnXgeev_bufferSize, sizes...); },
      [&](auto... memory) { return with(cusolverDnXgeev, memory..., info); });
}

absl::Status Solver::GramSvd(int64_t count, const MatrixBatch& a, const SvdResults& results) {
  const int n = static_cast<int>(a.rows);
  const int64_t stride = a.rows * a.cols;
  const int items = static_cast<int>(count);
  return WithRoutine(a.dtype, kGesvda, [&]<class T>(auto halves) {
    const auto with = [&](auto routine, auto... rest) {
      return routine(handle_.get(), Job(true), /*rank=*/n, n, n, a.item<T>(0), n, stride,
                     results.s.item<RealPart<T>>(0), n, results.u.item<T>(0), n, stride, results.v.item<T>(0), n,
                     stride, rest...);
    };
    const auto size = [&](auto... arguments) { return halves.first(arguments..., items); };
    const auto run = [&](auto... arguments) { return halves.second(arguments..., /*residuals=*/nullptr, items); };
    return CallTyped<T>("finding singular values", size, run, with, results.info);
  });
}

absl::Status Solver::PolarSvd(const MatrixBatch& a, const SvdResults& results) {
  const int64_t n = a.rows;
  const auto with = [&](auto routine, auto... rest) {
    return routine(handle_.get(), parameters_.get(), Job(true), /*econ=*/1, n, n, TypeOf(a), a.data, n,
                   TypeOf(results.s), results.s.data, TypeOf(a), results.u.data, n, TypeOf(a), results.v.data, n,
                   TypeOf(a), rest...);
  };
  bool failed = false;
  const auto run = [&](auto... memory) {
    double perturbation = 0;
    const cusolverStatus_t status = with(cusolverDnXgesvdp, memory..., results.info, &perturbation);
    // It also gives up on some singular matrices in this way. If the device is lost, the next call says so.
    failed = perturbation != 0 || status == CUSOLVER_STATUS_EXECUTION_FAILED;
    return failed ? CUSOLVER_STATUS_SUCCESS : status;
  };
  LINALG_RETURN_IF_ERROR(Call(
      "finding singular values", [&](auto... sizes) { return with(cusolverDnXgesvdp_bufferSize, sizes...); }, run));
  return failed ? Check(cudaMemsetAsync(results.info, 1, sizeof(int32_t), stream_)) : absl::OkStatus();
}

absl::Status Solver::BidiagonalSvd(const MatrixBatch& a, const SvdResults& results) {
  const int64_t n = a.rows;
  const signed char job = results.u.cols > 0 ? 'A' : 'N';
  const auto with = [&](auto routine, auto... rest) {
    return routine(handle_.get(), parameters_.get(), job, job, n, n, TypeOf(a), a.data, n, TypeOf(results.s),
                   results.s.data, TypeOf(a), results.u.data, n, TypeOf(a), results.v.data, n, TypeOf(a), rest...);
  };
  return Call(
      "finding singular values", [&](auto... sizes) { return with(cusolverDnXgesvd_bufferSize, sizes...); },
      [&](auto... memory) { return with(cusolverDnXgesvd, memory..., results.info); });
}

absl::Status Solver::Reflect(const MatrixBatch& a, const MatrixBatch& tau, int32_t* info) {
  const auto with = [&](auto routine, auto... rest) {
    return routine(handle_.get(), parameters_.get(), a.rows, a.cols, TypeOf(a), a.data, a.rows, TypeOf(a), tau.data,
                   TypeOf(a), rest...);
  };
  return Call(
      "reflecting", [&](auto... sizes) { return with(cusolverDnXgeqrf_bufferSize, sizes...); },
      [&](auto... memory) { return with(cusolverDnXgeqrf, memory..., info); });
}

absl::Status Solver::FormQ(const MatrixBatch& q, const MatrixBatch& tau, int32_t* info) {
  // This routine has no form with 64-bit sizes.
  if (q.rows * q.cols > std::numeric_limits<int>::max()) {
    return Error(Reason::kTooLarge,
                 "on a GPU, a q or u has fewer than 2^31 elements, but this one is {} x {}; ask for the reduced form, "
                 "or for the CPU",
                 q.rows, q.cols);
  }
  const int m = static_cast<int>(q.rows);
  return WithRoutine(q.dtype, kOrgqr, [&]<class T>(auto halves) {
    const auto with = [&](auto routine, auto... rest) {
      return routine(handle_.get(), m, static_cast<int>(q.cols), static_cast<int>(tau.rows), q.item<T>(0), m,
                     tau.item<T>(0), rest...);
    };
    return CallTyped<T>("forming q", halves.first, halves.second, with, info);
  });
}

absl::Status Solvers::WithSolver(const Calls& use) {
  LINALG_RETURN_IF_ERROR(device_.MakeCurrent());
  std::unique_ptr<Solver> solver;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    solver = std::move(idle_.back());
    idle_.pop_back();
  }
  if (solver == nullptr) {
    LINALG_ASSIGN_OR_RETURN(solver, Solver::Create());
  }
  absl::Status status = use(*solver);
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(solver));
  return status;
}

absl::StatusOr<Solver::Workspace> Solvers::TakeWorkspace(Scratch& scratch, const Calls& calls) {
  size_t bytes = 0;
  LINALG_RETURN_IF_ERROR(WithSolver([&](Solver& solver) {
    solver.StartSizing();
    absl::Status status = calls(solver);
    bytes = solver.workspace().bytes;
    return status;
  }));
  return Solver::Workspace{scratch.Take<std::byte>(static_cast<int64_t>(bytes)), bytes};
}

absl::Status Solvers::Run(CudaStream& stream, const Solver::Workspace& workspace, const Calls& calls) {
  return WithSolver([&](Solver& solver) {
    absl::Status status = solver.Start(stream, workspace);
    if (status.ok()) status = calls(solver);
    // The handle may go to another stream next, and this one may be gone by then.
    status.Update(stream.Wait());
    status.Update(solver.Start(nullptr, {}));
    solver.host_workspace_ = std::vector<std::byte>();
    return status;
  });
}

}  // namespace linalg::cuda
