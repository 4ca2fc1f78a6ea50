// gemm and gemv.
#include "core/ops/products/product.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/cuda/array/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/products/blas_input.h"
#include "core/cuda/products/launchers.h"
#include "core/cuda/status.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

// The `count` products of a call, restated in the form that is computed fastest.
struct Products {
  explicit Products(const KernelCall& call)
      : count(call.count), a(call.operands[0]), b(call.operands[1]), c(call.operands[2]), result(call.results[0]) {
    if (a.rows == 1 && b.cols > 1) Transpose();
    if (b.cols == 1 && a.item_stride == 0 && count >= tuning::kFewestJoinedVectors && !IsSmall()) JoinVectors();
    const auto are_stacked = [](const MatrixBatch& m) { return !m.present || m.item_stride == m.rows * m.row_stride; };
    if (b.cols > 1 && b.item_stride == 0 && !IsSmall() && are_stacked(a) && are_stacked(c) && are_stacked(result)) {
      JoinRows();
    }
  }

  bool IsSmall() const {
    const int64_t side = std::max({a.rows, a.cols, b.cols});
    return side <= (b.cols > 1 ? tuning::kLargestSmallProduct : tuning::LargestSmallVectorProduct(SizeOf(a.dtype)));
  }

  void Transpose() {
    std::swap(a, b);
    for (MatrixBatch* matrix : {&a, &b, &c, &result}) *matrix = matrix->Transposed();
  }

  // As the columns of one product, so that their shared matrix is read once.
  void JoinVectors() {
    for (MatrixBatch* vectors : {&b, &c, &result}) *vectors = AsColumns(*vectors, count);
    count = 1;
  }

  // As one tall product, since BLAS wastes most of a tile on a small item.
  void JoinRows() {
    for (MatrixBatch* matrices : {&a, &c, &result}) {
      matrices->rows *= count;
      matrices->item_stride = 0;
    }
    count = 1;
  }

  int64_t count;
  MatrixBatch a, b, c, result;
};

// BLAS writes column-major results, so it computes a row-major one as the transpose, b' a'.
class BlasProduct {
 public:
  BlasProduct(const KernelCall& call, const Products& products, Scratch& scratch)
      : call_(call),
        products_(Oriented(products)),
        a_(products_.a, products_.count, scratch),
        b_(products_.b, products_.count, scratch),
        sums_(BlasCanWrite(products_.result) ? products_.result
                                             : scratch.TakeMatrices(products_.result.dtype, products_.count,
                                                                    products_.result.rows, products_.result.cols)) {
    // Whatever the count, so that a smaller tile never needs more scratch.
    const int64_t rows = call.operands[0].rows;
    const int64_t cols = call.operands[1].cols;
    if (rows > 1 && cols > 1 && rows * cols <= tuning::kLargestSplitProduct && !IsHalf(products.a.dtype) &&
        products.a.cols >= tuning::kSplitProductPieces * tuning::kShortestSplitPiece) {
      const bool is_swapped = ShouldSwap(products);
      partial_sums_ = scratch.TakeMatrices(sums_.dtype, tuning::kSplitProductPieces, is_swapped ? cols : rows,
                                           is_swapped ? rows : cols);
    }
  }

  absl::Status Run(CudaStream& stream, const ProductScalars& scalars) const {
    LINALG_RETURN_IF_ERROR(a_.Prepare(stream));
    LINALG_RETURN_IF_ERROR(b_.Prepare(stream));
    if (scalars.beta != 0.0) {
      LINALG_RETURN_IF_ERROR(Check(LaunchCopy(stream, products_.count, products_.c, sums_)));
    }
    const bool splits =
        partial_sums_ && scalars.beta == 0.0 && products_.count > 1 && products_.count <= tuning::kMostSplitProducts;
    LINALG_RETURN_IF_ERROR(splits ? MultiplySplit(stream, scalars.alpha) : Multiply(stream, scalars));
    if (BlasCanWrite(products_.result)) return absl::OkStatus();
    return Check(LaunchCopy(stream, products_.count, sums_, products_.result));
  }

 private:
  absl::Status Multiply(CudaStream& stream, const ProductScalars& scalars) const {
    const int64_t width = ColumnsBetweenCheckpoints(stream);
    for (int64_t first = 0; first < sums_.cols; first += width) {
      if (first > 0) LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
      const int64_t columns = std::min(width, sums_.cols - first);
      LINALG_RETURN_IF_ERROR(stream.blas().Multiply(products_.count, scalars.alpha, a_.readable(),
                                                    Columns(b_.readable(), first, columns), scalars.beta,
                                                    Columns(sums_, first, columns), PrecisionOf(*call_.attributes)));
    }
    return absl::OkStatus();
  }

  // Split-K. In a batch, cuBLAS gives each small result one block, however long its sums are.
  absl::Status MultiplySplit(CudaStream& stream, std::complex<double> alpha) const {
    constexpr int64_t kPieces = tuning::kSplitProductPieces;
    constexpr int64_t kAligned = 16;
    const MatrixBatch left = a_.readable().Transposed();
    const MatrixBatch& right = b_.readable();
    const Precision precision = PrecisionOf(*call_.attributes);
    const int64_t length = (right.rows / kPieces / kAligned + 1) * kAligned;
    const int64_t whole = right.rows / length;
    for (int64_t t = 0; t < products_.count; ++t) {
      const auto pieces = [&](const MatrixBatch& factor) { return RowsAsItems(ItemsFrom(factor, t), length); };
      LINALG_RETURN_IF_ERROR(stream.blas().Multiply(whole, alpha, pieces(left).Transposed(), pieces(right), 0.0,
                                                    *partial_sums_, precision));
      LINALG_RETURN_IF_ERROR(Check(LaunchSumOfItems(stream, whole, *partial_sums_, ItemsFrom(sums_, t))));
    }
    const int64_t rest = right.rows - whole * length;
    if (rest == 0) return absl::OkStatus();
    return stream.blas().Multiply(products_.count, alpha, Rows(left, whole * length, rest).Transposed(),
                                  Rows(right, whole * length, rest), 1.0, sums_, precision);
  }

  static bool ShouldSwap(const Products& products) {
    const MatrixBatch& result = products.result;
    const bool writable = BlasCanWrite(result);
    if (writable != BlasCanWrite(result.Transposed())) return !writable;
    // In scratch, the shorter side leads.
    if (!writable) return result.rows > result.cols;
    // A vector is writable either way, but BLAS conjugates only what it also transposes.
    return !BlasCanRead(products.a) && BlasCanRead(products.a.Transposed());
  }

  static Products Oriented(Products products) {
    if (ShouldSwap(products)) products.Transpose();
    return products;
  }

  int64_t ColumnsBetweenCheckpoints(const CudaStream& stream) const {
    constexpr int64_t kWholeTiles = 256;
    const double terms = static_cast<double>(sums_.rows) * a_.readable().cols;
    const auto columns = static_cast<int64_t>(stream.uninterrupted_flops() / RealFlops(sums_.dtype, terms, terms));
    return (columns / kWholeTiles + 1) * kWholeTiles;
  }

  const KernelCall& call_;
  Products products_;
  BlasInput a_;
  BlasInput b_;
  MatrixBatch sums_;
  std::optional<MatrixBatch> partial_sums_;
};

class Product {
 public:
  Product(const KernelCall& call, Scratch& scratch)
      : scalars_(ProductScalars::From(*call.attributes)), products_(call) {
    if (scalars_.alpha == 0.0 || products_.a.cols == 0) return;
    if (products_.IsSmall()) {
      launch_ = LaunchSmallProduct;
    } else if (products_.b.cols == 1 && SuitsVectorProduct(products_.count, products_.a)) {
      launch_ = LaunchVectorProduct;
    } else {
      blas_.emplace(call, products_, scratch);
    }
  }

  absl::Status Run(CudaStream& stream) const {
    if (blas_) return blas_->Run(stream, scalars_);
    const auto& [count, a, b, c, result] = products_;
    if (launch_ == nullptr) return Check(LaunchScale(stream, count, scalars_.beta, c, result));
    return Check(launch_(stream, count, scalars_.alpha, a, b, scalars_.beta, c, result));
  }

 private:
  ProductScalars scalars_;
  Products products_;
  // Neither is set where only c counts.
  decltype(&LaunchSmallProduct) launch_ = nullptr;
  std::optional<BlasProduct> blas_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<Product>("gemm");
  registry.Add<Product>("gemv");
});

}  // namespace
}  // namespace linalg::cuda
