// sparse_gemm and sparse_gemv.
#include <algorithm>

#include "core/cuda/array/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/sparse/sparse_batch.h"
#include "core/cuda/status.h"
#include "core/cuda/tuning.h"
#include "core/ops/products/product.h"

namespace linalg::cuda {
namespace {

SparseProducts ProductsOf(const KernelCall& call) {
  const Transpose trans = SparseTranspose(*call.attributes);
  const auto [alpha, beta] = ProductScalars::From(*call.attributes);
  return {.a = SparseOperandOf(call),
          .transposed = trans != Transpose::kNone,
          .conjugate = trans == Transpose::kConjugateTranspose,
          .alpha = alpha,
          .beta = beta,
          .b = call.operands[2],
          .c = call.operands[3],
          .result = call.results[0]};
}

class SparseProduct {
 public:
  SparseProduct(const KernelCall& call, Scratch& scratch) : call_(call), all_(ProductsOf(call)) {
    if (OnlyCCounts()) return;
    const CompressedRows& compressed = all_.a.pattern.RowsOf(all_.transposed);
    const int64_t column_terms = int64_t{all_.a.pattern.entries} + compressed.count;
    width_ = std::clamp<int64_t>(tuning::kUninterruptedSparseTerms / column_terms / call.count, 1, all_.result.cols);
    if (compressed.segments.long_rows == 0) return;
    all_.piece_sums =
        scratch.Take<std::byte>(call.count * width_ * compressed.segments.segments * SizeOf(all_.result.dtype));
  }

  absl::Status Run(CudaStream& stream) const {
    if (OnlyCCounts()) return Check(LaunchScale(stream, call_.count, all_.beta, all_.c, all_.result));
    for (int64_t first = 0; first < all_.result.cols; first += width_) {
      if (first > 0) LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
      SparseProducts part = all_;
      for (MatrixBatch* batch : {&part.b, &part.c, &part.result}) {
        *batch = Columns(*batch, first, std::min(width_, all_.result.cols - first));
      }
      LINALG_RETURN_IF_ERROR(Check(LaunchSparseProducts(stream, part)));
    }
    return absl::OkStatus();
  }

 private:
  bool OnlyCCounts() const {
    const bool single = all_.result.dtype == DType::kFloat32 || all_.result.dtype == DType::kComplex64;
    return (single ? std::complex<float>(all_.alpha) == 0.0F : all_.alpha == 0.0) || all_.a.pattern.entries == 0;
  }

  const KernelCall& call_;
  SparseProducts all_;
  int64_t width_ = 1;  // The columns between checkpoints.
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<AfterSumming<SparseProduct>>("sparse_gemm");
  registry.Add<AfterSumming<SparseProduct>>("sparse_gemv");
});

}  // namespace
}  // namespace linalg::cuda
