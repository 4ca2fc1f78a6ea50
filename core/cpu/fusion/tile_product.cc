#include "core/cpu/fusion/tile_product.h"

#include <array>
#include <utility>

#include "core/cpu/matrix.h"
#include "core/cpu/simd.h"

namespace linalg::cpu {
namespace {

// Of the block of results that is summed in registers.
constexpr int kMostRows = kHasManyRegisters ? 5 : 3;
constexpr int kMostColumns = kHasManyRegisters ? 5 : 3;

// One item's rows of a, or columns of b.
template <class T>
struct Factor {
  const T* data;
  int64_t line_stride;
  int64_t k_stride;
};

template <class T>
struct Block {
  Factor<T> a, b;
  T* c;
  int64_t row_stride, column_stride;
  int64_t k, items;
};

template <class T, int kRows, int kColumns, bool kSharesB>
void Multiply(const Block<T>& block) {
  const VectorTag<T> tag;
  for (int64_t next = 0; next < block.items; next += kLanes<T>) {
    const int64_t item = std::min(next, block.items - kLanes<T>);  // The last vector may overlap the one before.
    std::array<std::array<Vector<T>, kColumns>, kRows> sums;
    for (auto& row : sums) row.fill(hn::Zero(tag));
    const T* a = block.a.data + item;
    const T* b = block.b.data + (kSharesB ? 0 : item);
    for (int64_t k = 0; k < block.k; ++k, a += block.a.k_stride, b += block.b.k_stride) {
      std::array<Vector<T>, kRows> left;
      for (int i = 0; i < kRows; ++i) left[i] = hn::LoadU(tag, a + i * block.a.line_stride);
      for (int j = 0; j < kColumns; ++j) {
        const T* const entry = b + j * block.b.line_stride;
        const Vector<T> right = kSharesB ? hn::Set(tag, *entry) : hn::LoadU(tag, entry);
        for (int i = 0; i < kRows; ++i) sums[i][j] = hn::MulAdd(left[i], right, sums[i][j]);
      }
    }
    for (int i = 0; i < kRows; ++i) {
      for (int j = 0; j < kColumns; ++j)
        hn::StoreU(sums[i][j], tag, block.c + i * block.row_stride + j * block.column_stride + item);
    }
  }
}

template <class T, bool kSharesB, size_t... kShapes>
constexpr auto KernelsOf(std::index_sequence<kShapes...> /*shapes*/) {
  return std::array{&Multiply<T, kShapes / kMostColumns + 1, kShapes % kMostColumns + 1, kSharesB>...};
}

// The size of the next of the fewest and most even blocks that cover `count`.
int64_t NextBlock(int64_t count, int64_t most) { return CeilDiv(count, CeilDiv(count, most)); }

template <class T>
class Product {
 public:
  Product(std::vector<TileArray> operands, TileArray result, T alpha, T beta)
      : operands_(std::move(operands)), result_(std::move(result)), alpha_(alpha), beta_(beta) {}

  absl::Status operator()(const Tile& tile) const {
    const Dims& shape = operands_[0].view.shape;
    const auto batch = std::span(shape).first(shape.size() - 4);
    Dims index(batch.size(), 0);
    const auto start = [&](const TileArray& array) {
      T* data = reinterpret_cast<T*>(array.In(tile));
      for (size_t axis = 0; axis < index.size(); ++axis) data += index[axis] * array.view.strides[axis];
      return data;
    };
    do {
      MultiplyItems(start(operands_[0]), start(operands_[1]), start(result_));
      if (alpha_ != 1 || operands_.size() > 2)
        Scale(operands_.size() > 2 ? start(operands_[2]) : nullptr, start(result_));
    } while (NextIndex(index, batch));
    return absl::OkStatus();
  }

 private:
  enum Axis : uint8_t { kM = 4, kN = 3, kK = 2, kItems = 1 };  // From the end.

  int64_t size(Axis axis) const { return operands_[0].view.shape.end()[-axis]; }
  static int64_t stride(const TileArray& array, Axis axis) { return array.view.strides.end()[-axis]; }

  void MultiplyItems(const T* a, const T* b, T* c) const {
    static constexpr auto kShapes = std::make_index_sequence<size_t{kMostRows} * kMostColumns>();
    static constexpr std::array kKernels = {KernelsOf<T, false>(kShapes), KernelsOf<T, true>(kShapes)};
    Block<T> whole{{a, stride(operands_[0], kM), stride(operands_[0], kK)},
                   {b, stride(operands_[1], kN), stride(operands_[1], kK)},
                   c,
                   stride(result_, kM),
                   stride(result_, kN),
                   size(kK),
                   size(kItems)};
    int64_t m = size(kM);
    int64_t n = size(kN);
    const bool shares_a = stride(operands_[0], kItems) == 0;
    if (shares_a) {
      std::swap(whole.a, whole.b);
      std::swap(whole.row_stride, whole.column_stride);
      std::swap(m, n);
    }
    const bool shares_b = shares_a || stride(operands_[1], kItems) == 0;
    // One row has too few sums to keep the processor busy, so parts of its items serve as rows. They may overlap.
    if (const int64_t parts = std::min<int64_t>(whole.items / kLanes<T>, kMostRows); m == 1 && shares_b) {
      m = parts;
      whole.a.line_stride = whole.row_stride = whole.items / kLanes<T> / parts * kLanes<T>;
      whole.items -= (parts - 1) * whole.row_stride;
    }
    const auto& kernels = kKernels[shares_b ? 1 : 0];
    for (int64_t i = 0, rows = 0; i < m; i += rows) {
      rows = NextBlock(m - i, kMostRows);
      for (int64_t j = 0, columns = 0; j < n; j += columns) {
        columns = NextBlock(n - j, kMostColumns);
        Block<T> block = whole;
        block.a.data += i * block.a.line_stride;
        block.b.data += j * block.b.line_stride;
        block.c += i * block.row_stride + j * block.column_stride;
        kernels[(rows - 1) * kMostColumns + columns - 1](block);
      }
    }
  }

  void Scale(const T* addend, T* c) const {
    const int64_t items = size(kItems);
    const T alpha = alpha_;
    const T beta = beta_;
    for (int64_t e = 0; e < size(kM) * size(kN); ++e) {
      T* __restrict const sums = c + e * items;
      const TileArray& last = operands_.back();
      const T* const term =
          addend == nullptr ? addend : addend + e / size(kN) * stride(last, kM) + e % size(kN) * stride(last, kN);
      const bool is_shared = stride(last, kItems) == 0;
      for (int64_t i = 0; i < items; ++i) {
        sums[i] = term == nullptr ? alpha * sums[i] : alpha * sums[i] + beta * (is_shared ? *term : term[i]);
      }
    }
  }

  std::vector<TileArray> operands_;
  TileArray result_;
  T alpha_;
  T beta_;
};

}  // namespace

TileStep ProductStep(std::vector<TileArray> operands, TileArray result, double alpha, double beta) {
  if (result.view.dtype == DType::kFloat64) return Product<double>(std::move(operands), std::move(result), alpha, beta);
  return Product<float>(std::move(operands), std::move(result), static_cast<float>(alpha), static_cast<float>(beta));
}

}  // namespace linalg::cpu
