// sparse_gemm and sparse_gemv.
#include <array>

#include "core/cpu/kernels.h"
#include "core/cpu/sparse/sparse_entries.h"
#include "core/ops/products/product.h"

namespace linalg::cpu {
namespace {

template <class T>
class Multiplier {
 public:
  Multiplier(const KernelCall& call, Workspace& memory)
      : call_(call),
        pattern_(PatternOf(call)),
        reader_(call, memory),
        trans_(SparseTranspose(*call.attributes)),
        alpha_(pattern_.entries == 0 ? T(0) : ScalarAs<T>(ProductScalars::From(*call.attributes).alpha)),
        beta_(ScalarAs<T>(ProductScalars::From(*call.attributes).beta)) {}

  double cost() const {
    return kSparseTermCost<T> * pattern_.entries * call_.results[0].cols + PassCost(call_.results[0]) + reader_.cost();
  }

  void Run(Team& team, int64_t item) {
    result_ = Matrix<T>::Item(call_.results[0], item);
    b_ = Matrix<const T>::Item(call_.operands[2], item);
    if (beta_ != T(0)) c_ = Matrix<const T>::Item(call_.operands[3], item);
    if (alpha_ != T(0)) entries_ = reader_.Of(pattern_, item);
    const int64_t in_segments = result_.cols / kSegment * kSegment;
    team.Split(result_.rows, 1, cost() / result_.rows, [&](Interval rows, Team& member) {
      if (in_segments > 0) MultiplySegments(member, rows, in_segments);
      for (int64_t column = in_segments; column < result_.cols; ++column) MultiplyColumn(rows, column);
    });
  }

 private:
  static constexpr int64_t kSegment = 8;   // Columns that share one pass over a row.
  static constexpr int64_t kLongRow = 64;  // Beyond it, a wide product of one row can outlast a deadline.

  const CompressedRows& compressed() const { return pattern_.RowsOf(trans_ != Transpose::kNone); }
  // conj(a) conj(b) = conj(a b), so b is read as it is stored.
  bool conjugates_a() const { return kIsComplex<T> && (trans_ == Transpose::kConjugateTranspose) != b_.conjugate; }

  void MultiplySegments(Team& team, Interval rows, int64_t columns) const {
    WithUsualCase(compressed(), conjugates_a(), b_.col_stride,
                  [&](const CompressedRows compressed, auto conjugate, auto stride) {
                    for (int64_t row = rows.begin; row < rows.end; ++row) {
                      const int32_t begin = compressed.starts[row];
                      const int32_t end = alpha_ == T(0) ? begin : compressed.starts[row + 1];
                      for (int64_t column = 0; column < columns; column += kSegment) {
                        if (end - begin > kLongRow && !team.Proceed(kTermFlops<T> * kSegment * (end - begin))) return;
                        std::array<T, kSegment> sums{};
                        for (int32_t position = begin; position < end; ++position) {
                          const T entry = ConjugateIf(conjugate, entries_[compressed.EntryAt(position)]);
                          const T* x = &b_(compressed.indices[position], column);
                          for (int64_t j = 0; j < kSegment; ++j) sums[j] += Times(entry, x[j * stride]);
                        }
                        for (int64_t j = 0; j < kSegment; ++j) result_(row, column + j) = sums[j];
                      }
                      Finish({row, row + 1}, {0, columns});
                    }
                  });
  }

  void MultiplyColumn(Interval rows, int64_t column) const {
    if (alpha_ == T(0)) {
      for (int64_t row = rows.begin; row < rows.end; ++row) result_(row, column) = 0;
    } else {
      WithUsualCase(compressed(), conjugates_a(), b_.row_stride,
                    [&](const CompressedRows compressed, auto conjugate, auto stride) {
                      const T* x = &b_(0, column);
                      for (int64_t row = rows.begin; row < rows.end; ++row) {
                        result_(row, column) = SparseDot<T>(compressed, compressed.starts[row],
                                                            compressed.starts[row + 1], entries_, conjugate, x, stride);
                      }
                    });
    }
    Finish(rows, {column, column + 1});
  }

  // From the sums to the result.
  void Finish(Interval rows, Interval columns) const {
    if (alpha_ == T(1) && beta_ == T(0) && !b_.conjugate) return;
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      for (int64_t j = columns.begin; j < columns.end; ++j) {
        const T product = Scaled(alpha_, ConjugateIf(b_.conjugate, result_(i, j)));
        result_(i, j) = beta_ == T(0) ? product : product + Scaled(beta_, c_(i, j));
      }
    }
  }

  const KernelCall& call_;
  Pattern pattern_;
  EntryReader<T> reader_;
  Transpose trans_;
  T alpha_;
  T beta_;

  const T* entries_ = nullptr;
  Matrix<const T> b_;
  Matrix<const T> c_;
  Matrix<T> result_;
};

const Registration kSparseGemm("sparse_gemm", []<class T>() { return ItemByItem<Multiplier<T>>::kKernel; });
const Registration kSparseGemv("sparse_gemv", []<class T>() { return ItemByItem<Multiplier<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu
