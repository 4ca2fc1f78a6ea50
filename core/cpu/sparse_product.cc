// sparse_gemm and sparse_gemv.
#include <array>

#include "core/cpu/kernels.h"
#include "core/cpu/sparse_entries.h"
#include "core/ops/product.h"

namespace linalg::cpu {
namespace {

template <class T>
T ScalarAs(std::complex<double> value) {
  if constexpr (kIsComplex<T>) {
    return T(value);
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T>
class Multiplier {
 public:
  Multiplier(const KernelCall& call, Workspace& memory)
      : call_(call),
        pattern_(PatternOf(call)),
        reader_(call, memory),
        trans_(SparseTranspose(*call.attributes)),
        alpha_(ScalarAs<T>(ProductScalars::From(*call.attributes).alpha)),
        beta_(ScalarAs<T>(ProductScalars::From(*call.attributes).beta)) {}

  double cost() const {
    return kSparseTermCost<T> * pattern_.entries * call_.results[0].cols + PassCost(call_.results[0]);
  }

  void Run(Team& team, int64_t item) {
    result_ = Matrix<T>::Item(call_.results[0], item);
    b_ = Matrix<const T>::Item(call_.operands[2], item);
    if (beta_ != T(0)) c_ = Matrix<const T>::Item(call_.operands[3], item);
    if (alpha_ != T(0)) entries_ = reader_.Of(pattern_, item);
    team.Split(result_.rows, 1, cost() / result_.rows, [&](Interval rows, Team& member) {
      for (int64_t row = rows.begin; row < rows.end; ++row) MultiplyRow(member, row);
    });
  }

 private:
  static constexpr int64_t kStrip = 8;  // Columns that share one pass over a row.

  void MultiplyRow(Team& team, int64_t row) const {
    const Lines& lines = pattern_.RowsOf(trans_ != Transpose::kNone);
    const int32_t begin = lines.starts[row];
    const int32_t end = alpha_ == T(0) ? begin : lines.starts[row + 1];
    // conj(a) conj(b) = conj(a b), so b is read as it is stored.
    const bool conjugate = (trans_ == Transpose::kConjugateTranspose) != b_.conjugate;
    int64_t column = 0;
    for (; column + kStrip <= result_.cols; column += kStrip) {
      if (!team.Proceed(kTermFlops<T> * kStrip * (end - begin))) return;
      std::array<T, kStrip> sums{};
      for (int32_t place = begin; place < end; ++place) {
        const T entry = ConjugateIf(conjugate, entries_[lines.EntryAt(place)]);
        for (int64_t j = 0; j < kStrip; ++j) sums[j] += Times(entry, b_(lines.indices[place], column + j));
      }
      for (int64_t j = 0; j < kStrip; ++j) Store(row, column + j, sums[j]);
    }
    for (; column < result_.cols; ++column) {
      const T* x = begin == end ? nullptr : &b_(0, column);
      Store(row, column, SparseDot<T>(lines, begin, end, entries_, conjugate, x, b_.row_stride));
    }
  }

  void Store(int64_t row, int64_t column, T sum) const {
    const T product = Scaled(alpha_, ConjugateIf(b_.conjugate, sum));
    result_(row, column) = beta_ == T(0) ? product : product + Scaled(beta_, c_(row, column));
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

}  // namespace

TeamKernel SparseProductKernel(DType dtype) { return ItemByItemKernel<Multiplier>(dtype); }

}  // namespace linalg::cpu
