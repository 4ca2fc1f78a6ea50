// cuBLAS and cuSOLVER in terms of MatrixBatch. No other file names their routines or knows their limits.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/cuda/device.h"
#include "core/ops/precision.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// Whether BLAS can take `matrix` where it lies: as a column-major result, or as an operand that it may transpose.
bool BlasCanWrite(const MatrixBatch& matrix);
bool BlasCanRead(const MatrixBatch& matrix);

// Whether a matrix has few enough elements for the vendor's LU, which indexes them in 32 bits.
bool VendorCanFactor(int64_t rows, int64_t cols);

enum class Triangle { kLower, kUpper };
enum class Diagonal { kUnit, kStored };

// A cuBLAS handle with its own workspace, bound to one stream. No matrix may be empty, and batches of any size are cut
// into calls that cuBLAS is known to handle. `pointers` is device memory to work in.
class Blas {
 public:
  static absl::StatusOr<Blas> Create(cudaStream_t stream);

  static int64_t PointersFor(int64_t count);

  // c = alpha a b + beta c, summed in at least float32.
  absl::Status Multiply(int64_t count, std::complex<double> alpha, const MatrixBatch& a, const MatrixBatch& b,
                        std::complex<double> beta, const MatrixBatch& c, Precision precision = Precision::kFull);

  // x = inverse(that triangle of a) x, for one item or for a batch.
  absl::Status SolveTriangular(const MatrixBatch& a, Triangle triangle, Diagonal diagonal, const MatrixBatch& x);
  absl::Status SolveTriangularBatch(int64_t count, const MatrixBatch& a, Triangle triangle, Diagonal diagonal,
                                    const MatrixBatch& x, void** pointers);

  // LU in place of square column-major matrices, with dense `pivots` and one of `statuses` for each.
  absl::Status FactorBatch(int64_t count, const MatrixBatch& a, int32_t* pivots, int32_t* statuses, void** pointers);

 private:
  Blas() = default;

  cudaStream_t stream_ = nullptr;
  Owned<void*, cudaFree> workspace_;
  Owned<cublasHandle_t, cublasDestroy> handle_;
};

// A cuSOLVER handle bound to one stream.
class Solver {
 public:
  static absl::StatusOr<Solver> Create(cudaStream_t stream);

  // Nothing if cuSOLVER will not factor a matrix of this size. The same for every handle on a device.
  std::optional<int64_t> FactorWorkspaceBytes(DType dtype, int64_t rows, int64_t cols);

  // LU in place of one column-major matrix.
  absl::Status Factor(const MatrixBatch& a, int32_t* pivots, int32_t* status, std::byte* workspace);

 private:
  Solver() = default;

  Owned<cusolverDnHandle_t, cusolverDnDestroy> handle_;
};

}  // namespace linalg::cuda
