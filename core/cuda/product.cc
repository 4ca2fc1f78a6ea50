// gemm and gemv.
#include "core/ops/product.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/cuda/blas_input.h"
#include "core/cuda/kernels/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/status.h"
#include "core/cuda/tuning.h"
#include "core/ops/registry.h"

namespace linalg::cuda {
namespace {

// BLAS writes column-major results, so it computes a row-major one as the transpose, b' a'.
class BlasProduct {
 public:
  BlasProduct(const KernelCall& call, Scratch& scratch)
      : call_(call),
        swapped_(ShouldSwap(call)),
        a_(Oriented(call.operands[swapped_ ? 1 : 0]), call.count, scratch),
        b_(Oriented(call.operands[swapped_ ? 0 : 1]), call.count, scratch),
        result_(Oriented(call.results[0])),
        sums_(BlasCanWrite(result_) ? result_
                                    : scratch.TakeMatrices(result_.dtype, call.count, result_.rows, result_.cols)) {}

  absl::Status Run(CudaLane& lane, const ProductScalars& scalars) const {
    LINALG_RETURN_IF_ERROR(a_.Prepare(lane.stream()));
    LINALG_RETURN_IF_ERROR(b_.Prepare(lane.stream()));
    if (scalars.beta != 0.0) {
      LINALG_RETURN_IF_ERROR(Check(LaunchCopy(lane.stream(), call_.count, Oriented(call_.operands[2]), sums_)));
    }
    const int64_t width = ColumnsBetweenCheckpoints();
    for (int64_t first = 0; first < sums_.cols; first += width) {
      if (first > 0) LINALG_RETURN_IF_ERROR(lane.Checkpoint(call_));
      const int64_t columns = std::min(width, sums_.cols - first);
      LINALG_RETURN_IF_ERROR(lane.blas().Multiply(call_.count, scalars.alpha, a_.readable(),
                                                  Columns(b_.readable(), first, columns), scalars.beta,
                                                  Columns(sums_, first, columns), PrecisionOf(*call_.attributes)));
    }
    if (BlasCanWrite(result_)) return absl::OkStatus();
    return Check(LaunchCopy(lane.stream(), call_.count, sums_, result_));
  }

 private:
  static bool ShouldSwap(const KernelCall& call) {
    const MatrixBatch& result = call.results[0];
    const bool writable = BlasCanWrite(result);
    if (writable != BlasCanWrite(result.Transposed())) return !writable;
    // In scratch, the shorter side leads.
    if (!writable) return result.rows > result.cols;
    // A vector is writable either way, but BLAS conjugates only what it also transposes.
    return !BlasCanRead(call.operands[0]) && BlasCanRead(call.operands[0].Transposed());
  }

  MatrixBatch Oriented(const MatrixBatch& matrix) const { return swapped_ ? matrix.Transposed() : matrix; }

  int64_t ColumnsBetweenCheckpoints() const {
    constexpr int64_t kWholeTiles = 256;
    const double terms = static_cast<double>(sums_.rows) * a_.readable().cols;
    const auto columns = static_cast<int64_t>(tuning::kUninterruptedFlops / RealFlops(sums_.dtype, terms, terms));
    return (columns / kWholeTiles + 1) * kWholeTiles;
  }

  const KernelCall& call_;
  bool swapped_;
  BlasInput a_;
  BlasInput b_;
  MatrixBatch result_;
  MatrixBatch sums_;
};

bool IsSmallProduct(const MatrixBatch& a, const MatrixBatch& b) {
  const int64_t side = std::max({a.rows, a.cols, b.cols});
  return side <= (b.cols > 1 ? tuning::kLargestSmallProduct : tuning::LargestSmallVectorProduct(SizeOf(a.dtype)));
}

class Product {
 public:
  Product(const KernelCall& call, Scratch& scratch)
      : count_(call.count),
        scalars_(ProductScalars::From(*call.attributes)),
        a_(call.operands[0]),
        b_(call.operands[1]),
        c_(call.operands[2]),
        result_(call.results[0]) {
    if (scalars_.alpha == 0.0 || a_.cols == 0) return;
    if (a_.rows == 1 && b_.cols > 1) Transpose();
    if (IsSmallProduct(a_, b_)) {
      launch_ = LaunchSmallProduct;
    } else if (b_.cols == 1 && SuitsVectorProduct(count_, a_, b_)) {
      launch_ = LaunchVectorProduct;
    } else {
      blas_.emplace(call, scratch);
    }
  }

  absl::Status Run(CudaLane& lane) const {
    if (blas_) return blas_->Run(lane, scalars_);
    if (launch_ == nullptr) return Check(LaunchScale(lane.stream(), count_, scalars_.beta, c_, result_));
    return Check(launch_(lane.stream(), count_, scalars_.alpha, a_, b_, scalars_.beta, c_, result_));
  }

 private:
  void Transpose() {
    std::swap(a_, b_);
    for (MatrixBatch* matrix : {&a_, &b_, &c_, &result_}) *matrix = matrix->Transposed();
  }

  int64_t count_;
  ProductScalars scalars_;
  MatrixBatch a_, b_, c_, result_;
  // Neither is set where only c counts.
  decltype(&LaunchSmallProduct) launch_ = nullptr;
  std::optional<BlasProduct> blas_;
};

}  // namespace

void AddProductKernels(KernelTable& table) {
  AddKernels<Product>(table, GemmOperation());
  AddKernels<Product>(table, GemvOperation());
}

}  // namespace linalg::cuda
