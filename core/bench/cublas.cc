// The baseline on the GPU: cuBLAS's batched routines, each called once for the whole batch.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <limits>

#include "core/bench/contender.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

using Handle = std::shared_ptr<cublasContext>;

absl::Status Check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return Error(Reason::kInternal, "cuBLAS: {}", cublasGetStatusString(status));
}

absl::Status Synchronize() {
  const cudaError_t error = cudaDeviceSynchronize();
  return error == cudaSuccess ? absl::OkStatus() : Error(Reason::kInternal, "CUDA: {}", cudaGetErrorString(error));
}

// The address of each item, on the device.
absl::StatusOr<Array> ItemPointers(const Machine& machine, const Array& array) {
  const int64_t count = array.view.shape[0];
  const int64_t item_bytes = array.view.bytes() / count;
  Array pointers{View::Dense(DType::kInt64, {count})};
  LINALG_ASSIGN_OR_RETURN(pointers.data, AllocateHost(pointers.view.bytes()));
  for (int64_t t = 0; t < count; ++t) {
    reinterpret_cast<std::byte**>(pointers.data.data())[t] = array.data.data() + t * item_bytes;
  }
  return machine.Upload(pointers);
}

template <class T, auto kGetrf, auto kGetrs>
absl::StatusOr<Contender> FactorAndSolve(const Handle& handle, const Machine& machine, const Problem& problem) {
  if (problem.count() > std::numeric_limits<int>::max()) {
    return Error(Reason::kTooLarge, "cuBLAS takes 2^31 - 1 items, but the batch has {}", problem.count());
  }
  const int count = problem.count();
  const int n = problem.binding.size('n');
  const int right_hand_sides = problem.binding.size('k');
  LINALG_ASSIGN_OR_RETURN(Contender contender, InPlaceContender(machine, problem));
  LINALG_ASSIGN_OR_RETURN(const Array a, ItemPointers(machine, contender.overwritten[0]));
  LINALG_ASSIGN_OR_RETURN(const Array b, ItemPointers(machine, contender.overwritten[1]));
  LINALG_ASSIGN_OR_RETURN(const Array pivots, machine.Allocate(View::Dense(DType::kInt32, {count, n})));
  LINALG_ASSIGN_OR_RETURN(const Array info, machine.Allocate(View::Dense(DType::kInt32, {count})));
  contender.results = {contender.overwritten[1], info};
  contender.run = [=] {
    T* const* matrices = reinterpret_cast<T**>(a.data.data());
    int* swaps = reinterpret_cast<int*>(pivots.data.data());
    int bad_argument = 0;  // Also reported by the status.
    LINALG_RETURN_IF_ERROR(
        Check(kGetrf(handle.get(), n, matrices, n, swaps, reinterpret_cast<int*>(info.data.data()), count)));
    LINALG_RETURN_IF_ERROR(Check(kGetrs(handle.get(), CUBLAS_OP_N, n, right_hand_sides, matrices, n, swaps,
                                        reinterpret_cast<T**>(b.data.data()), n, &bad_argument, count)));
    return Synchronize();
  };
  return contender;
}

auto SolverFor(DType dtype) {
  if (dtype == DType::kFloat32) return FactorAndSolve<float, cublasSgetrfBatched, cublasSgetrsBatched>;
  if (dtype == DType::kFloat64) return FactorAndSolve<double, cublasDgetrfBatched, cublasDgetrsBatched>;
  if (dtype == DType::kComplex64) return FactorAndSolve<cuComplex, cublasCgetrfBatched, cublasCgetrsBatched>;
  return FactorAndSolve<cuDoubleComplex, cublasZgetrfBatched, cublasZgetrsBatched>;
}

}  // namespace

absl::StatusOr<Vendor> LoadCublas() {
  cublasHandle_t created = nullptr;
  LINALG_RETURN_IF_ERROR(Check(cublasCreate(&created)));
  const Handle handle(created, cublasDestroy);
  int version = 0;
  LINALG_RETURN_IF_ERROR(Check(cublasGetVersion(created, &version)));
  return Vendor{
      fmt::format("cuBLAS {}.{}.{} getrfBatched + getrsBatched", version / 10000, version / 100 % 100, version % 100),
      [handle](const Machine& machine, const Problem& problem) {
        return SolverFor(problem.binding.dtype)(handle, machine, problem);
      }};
}

}  // namespace linalg::bench
