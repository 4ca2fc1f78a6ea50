#include "core/cuda/vendor.h"

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <tuple>

#include "core/cuda/array/launchers.h"
#include "core/cuda/batches.h"
#include "core/cuda/status.h"
#include "core/cuda/tuning.h"
#include "core/cuda/vendor_types.h"
#include "core/tensor/error.h"

namespace linalg::cuda {
namespace {

constexpr size_t kWorkspaceBytes = 32 << 20;  // As NVIDIA advises for Hopper.

// Nothing documents how far batched calls reach, and their kin have failed just past the height of a grid and past
// 32-bit offsets.
constexpr int64_t kMaxPerCall = 65535;
constexpr int64_t kMaxOffset = std::numeric_limits<int32_t>::max();

// How many items or columns, so many elements apart, one call may take.
int64_t PerCall(std::initializer_list<int64_t> strides) {
  return std::clamp<int64_t>(kMaxOffset / std::max<int64_t>(std::max(strides), 1), 1, kMaxPerCall);
}

// Calls f(first, size) for pieces that cover [0, total).
template <class F>
absl::Status InPieces(int64_t total, int64_t piece, F f) {
  for (int64_t first = 0; first < total; first += piece) {
    LINALG_RETURN_IF_ERROR(f(first, std::min(piece, total - first)));
  }
  return absl::OkStatus();
}

// Of a column-major matrix. The stride of an axis of size 1 means nothing, and must not reach BLAS.
int64_t LeadingDimension(const MatrixBatch& matrix) { return matrix.cols == 1 ? matrix.rows : matrix.col_stride; }

struct BlasOperand {
  explicit BlasOperand(const MatrixBatch& matrix)
      : op(BlasCanWrite(matrix) ? CUBLAS_OP_N
           : matrix.conjugate   ? CUBLAS_OP_C
                                : CUBLAS_OP_T),
        ld(LeadingDimension(op == CUBLAS_OP_N ? matrix : matrix.Transposed())) {}

  cublasFillMode_t StoredFill(Triangle triangle) const {
    return (triangle == Triangle::kLower) == (op == CUBLAS_OP_N) ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  }

  cublasOperation_t op;
  int64_t ld;
};

cublasDiagType_t DiagonalType(Diagonal diagonal) {
  return diagonal == Diagonal::kUnit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
}

bool IsDoublePrecision(DType dtype) { return dtype == DType::kFloat64 || dtype == DType::kComplex128; }

// Chosen call by call, since a math mode would stay with the handle for the next caller.
cublasComputeType_t ComputeType(DType dtype, Precision precision) {
  if (IsDoublePrecision(dtype)) return CUBLAS_COMPUTE_64F;
  return precision == Precision::kTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

// An alpha or beta. One address serves for real and complex, since the real part comes first.
class BlasScalar {
 public:
  explicit BlasScalar(std::complex<double> value)
      : double_{value.real(), value.imag()},
        single_{static_cast<float>(value.real()), static_cast<float>(value.imag())} {}

  const void* For(DType dtype) const {
    return IsDoublePrecision(dtype) ? static_cast<const void*>(&double_) : &single_;
  }

 private:
  cuDoubleComplex double_;
  cuComplex single_;
};

constexpr std::tuple kTrsm{&cublasStrsm_64, &cublasDtrsm_64, &cublasCtrsm_64, &cublasZtrsm_64};
constexpr std::tuple kTrsmBatched{&cublasStrsmBatched_64, &cublasDtrsmBatched_64, &cublasCtrsmBatched_64,
                                  &cublasZtrsmBatched_64};

}  // namespace

Version BlasVersion() {
  Version version;
  cublasGetProperty(MAJOR_VERSION, &version.major);
  cublasGetProperty(MINOR_VERSION, &version.minor);
  cublasGetProperty(PATCH_LEVEL, &version.patch);
  return version;
}

bool BlasCanWrite(const MatrixBatch& matrix) {
  const int64_t ld = LeadingDimension(matrix);
  // Some Hopper kernels go wrong once a leading dimension passes 2^31 bytes.
  return (matrix.rows == 1 || matrix.row_stride == 1) && ld >= matrix.rows && ld <= kMaxOffset / SizeOf(matrix.dtype) &&
         matrix.item_stride >= 0 && !matrix.conjugate;
}

bool BlasCanRead(const MatrixBatch& matrix) {
  return BlasCanWrite(matrix) || BlasCanWrite(ConjugatedIf(matrix.conjugate, matrix.Transposed()));
}

absl::StatusOr<Blas> Blas::Create(cudaStream_t stream) {
  Blas blas;
  blas.stream_ = stream;
  int device = 0;
  Version capability;
  LINALG_RETURN_IF_ERROR(Check(cudaGetDevice(&device), "describing the GPU"));
  LINALG_RETURN_IF_ERROR(Check(cudaDeviceGetAttribute(&capability.major, cudaDevAttrComputeCapabilityMajor, device),
                               "describing the GPU"));
  blas.overreads_ = BlasOverreads(capability, BlasVersion());
  void* workspace = nullptr;
  LINALG_RETURN_IF_ERROR(Check(cudaMalloc(&workspace, kWorkspaceBytes), "allocating a workspace"));
  blas.workspace_.reset(workspace);
  cublasHandle_t handle = nullptr;
  LINALG_RETURN_IF_ERROR(Check(cublasCreate(&handle), "starting"));
  blas.handle_.reset(handle);
  // In this order, since setting the stream discards the workspace.
  LINALG_RETURN_IF_ERROR(Check(cublasSetStream(handle, stream), "starting"));
  LINALG_RETURN_IF_ERROR(Check(cublasSetWorkspace(handle, workspace, kWorkspaceBytes), "starting"));
  // Otherwise partial sums of a half product may be added in half.
  LINALG_RETURN_IF_ERROR(
      Check(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "starting"));
  return blas;
}

int64_t Blas::PointersFor(int64_t count) { return 2 * std::min(count, kMaxPerCall); }

absl::Status Blas::Multiply(int64_t count, std::complex<double> alpha, const MatrixBatch& a, const MatrixBatch& b,
                            std::complex<double> beta, const MatrixBatch& c, Precision precision) {
  const BlasOperand left(a);
  const BlasOperand right(b);
  const bool looped = (precision == Precision::kTf32 && c.rows * c.cols >= tuning::kLoopedTf32Elements) ||
                      (overreads_ && (ItemsOverlap(a) || ItemsOverlap(b)));
  return InPieces(
      count, looped ? 1 : PerCall({a.item_stride, b.item_stride, c.item_stride}), [&](int64_t first, int64_t items) {
        return Check(cublasGemmStridedBatchedEx_64(
                         handle_.get(), left.op, right.op, c.rows, c.cols, a.cols, BlasScalar(alpha).For(a.dtype),
                         ItemsFrom(a, first).data, DataType(a.dtype), left.ld, a.item_stride, ItemsFrom(b, first).data,
                         DataType(b.dtype), right.ld, b.item_stride, BlasScalar(beta).For(a.dtype),
                         ItemsFrom(c, first).data, DataType(c.dtype), LeadingDimension(c), c.item_stride, items,
                         ComputeType(a.dtype, precision), CUBLAS_GEMM_DEFAULT),
                     "multiplying");
      });
}

absl::Status Blas::SolveTriangular(const MatrixBatch& a, Triangle triangle, Diagonal diagonal, const MatrixBatch& x) {
  const BlasOperand operand(a);
  return InPieces(x.cols, PerCall({LeadingDimension(x)}), [&](int64_t first, int64_t columns) {
    return WithRoutine(a.dtype, kTrsm, [&]<class T>(auto trsm) {
      return Check(trsm(handle_.get(), CUBLAS_SIDE_LEFT, operand.StoredFill(triangle), operand.op,
                        DiagonalType(diagonal), x.rows, columns, static_cast<const T*>(BlasScalar(1).For(a.dtype)),
                        a.item<T>(0), operand.ld, Columns(x, first, columns).item<T>(0), LeadingDimension(x)),
                   "substituting");
    });
  });
}

absl::Status Blas::SolveTriangularBatch(int64_t count, const MatrixBatch& a, Triangle triangle, Diagonal diagonal,
                                        const MatrixBatch& x, void** pointers) {
  const BlasOperand operand(a);
  return InPieces(count, PerCall({a.item_stride, x.item_stride}), [&](int64_t first_item, int64_t items) {
    LINALG_RETURN_IF_ERROR(Check(LaunchItemPointers(stream_, items, ItemsFrom(a, first_item), pointers)));
    return InPieces(x.cols, PerCall({LeadingDimension(x)}), [&](int64_t first_column, int64_t columns) {
      const MatrixBatch piece = Columns(ItemsFrom(x, first_item), first_column, columns);
      LINALG_RETURN_IF_ERROR(Check(LaunchItemPointers(stream_, items, piece, pointers + items)));
      return WithRoutine(a.dtype, kTrsmBatched, [&]<class T>(auto trsm) {
        return Check(
            trsm(handle_.get(), CUBLAS_SIDE_LEFT, operand.StoredFill(triangle), operand.op, DiagonalType(diagonal),
                 x.rows, columns, static_cast<const T*>(BlasScalar(1).For(a.dtype)), reinterpret_cast<T**>(pointers),
                 operand.ld, reinterpret_cast<T**>(pointers + items), LeadingDimension(x), items),
            "substituting");
      });
    });
  });
}

}  // namespace linalg::cuda
