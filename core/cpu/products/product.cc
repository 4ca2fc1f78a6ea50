// gemm and gemv.
#include "core/ops/products/product.h"

#include "core/cpu/interleaved/product.h"
#include "core/cpu/kernels.h"
#include "core/cpu/products/narrow_product.h"
#include "core/cpu/products/tiled_product.h"

namespace linalg::cpu {
namespace {

// result = alpha a b + beta c, for a batch.
template <class In, class Out>
class Product {
 public:
  explicit Product(const KernelCall& call)
      : count_(call.count), a_(call.operands[0]), b_(call.operands[1]), c_(call.operands[2]), result_(call.results[0]) {
    const ProductScalars scalars = ProductScalars::From(*call.attributes);
    alpha_ = ScalarAs<Sum>(scalars.alpha);
    beta_ = ScalarAs<Sum>(scalars.beta);
    if (alpha_ == Sum(0) || a_.cols == 0) {
      alpha_ = 0;
      a_.cols = b_.rows = 0;
    }
    // One matrix times many vectors is one product, which reads the matrix far less often.
    if (a_.item_stride == 0 && b_.cols == 1) {
      for (MatrixBatch* vectors : {&b_, &c_, &result_}) *vectors = ItemsAsColumns(*vectors, count_);
      count_ = 1;
    }
  }

  void Run(Team& team) const {
    const double cost = ProductCost<In>(result_.rows, result_.cols, a_.cols);
    if constexpr (std::is_same_v<In, Sum>) {
      if (IsNarrow()) return MultiplyNarrow(team, cost);
      if (IsTiny()) return MultiplyInterleaved(team, cost);
    }
    if (a_.cols > 0 && IsDirectProduct(result_.rows, result_.cols, a_.cols)) {
      team.ForEachItem(count_, cost, [&](int64_t item, Team& /*member*/) { MultiplyDirectly(item); });
      return;
    }
    team.ForEachItem(count_, cost, [&](int64_t item, Team& member) {
      ForEachProductTile<In>(member, result_.rows, result_.cols, a_.cols,
                             [&](Interval rows, Interval cols, Team& owner) { MultiplyTile(owner, item, rows, cols); });
    });
  }

 private:
  using Sum = Wide<In>;

  bool IsTiny() const {
    const int64_t largest = result_.rows == 1 || result_.cols == 1 ? kInterleavedGemvOrder : kInterleavedGemmOrder;
    return a_.cols > 0 &&
           SuitsInterleaving(std::max({result_.rows, result_.cols, a_.cols}), largest, count_, kLanes<In>);
  }

  // Items of a few elements are better off interleaved.
  bool IsNarrow() const {
    const int64_t columns = result_.cols;
    const bool is_plain = alpha_ == Sum(1) && beta_ == Sum(0) && !a_.conjugate && result_.col_stride == 1;
    const bool is_small = std::max({result_.rows, columns, a_.cols}) <= kTinyProductOrder;
    // Columns of a that lie far apart would each take a line of the cache for a few elements.
    const bool is_near = std::abs(a_.col_stride) <= kNarrowProductColumns;
    return is_plain && !is_small && is_near && a_.cols > 0 && columns > 1 && columns <= kNarrowProductColumns &&
           result_.rows > 1 && (a_.cols <= kProductDepth || result_.rows <= kNarrowProductColumns);
  }

  void MultiplyNarrow(Team& team, double item_cost) const {
    team.SplitItems(count_, item_cost, [&](Interval items, Team& member) {
      // The rows of one item may be shared too. Blocks of them stay in the cache from one strip of columns to the next.
      member.Split(result_.rows, items.size() > 1 ? result_.rows : kProductTileStep,
                   item_cost * items.size() / result_.rows, [&](Interval rows, Team& owner) {
                     NarrowProduct<In> product(a_.cols, result_.cols);
                     for (int64_t item = items.begin; item < items.end; ++item) {
                       for (int64_t top = rows.begin; top < rows.end; top += 2 * kProductTileStep) {
                         const Interval part{top, std::min(top + 2 * kProductTileStep, rows.end)};
                         if (item_cost > kTaskCost && !owner.Proceed(item_cost * part.size() / result_.rows)) return;
                         product.Multiply(owner, Matrix<const In>::Item(a_, item).Rows(part),
                                          Matrix<const In>::Item(b_, item), Matrix<In>::Item(result_, item).Rows(part));
                       }
                     }
                   });
    });
  }

  void MultiplyInterleaved(Team& team, double item_cost) const {
    const InterleavedProduct<In> product{alpha_, a_, b_, beta_, c_, result_};
    team.Split(count_, kLanes<In>, item_cost / kInterleavingGain,
               [&](Interval items, Team& /*member*/) { product.Run(items); });
  }

  void MultiplyDirectly(int64_t item) const {
    const auto a = Matrix<const In>::Item(a_, item);
    const auto b = Matrix<const In>::Item(b_, item);
    const auto result = Matrix<Out>::Item(result_, item);
    for (int64_t i = 0; i < result.rows; ++i) {
      for (int64_t j = 0; j < result.cols; ++j) {
        Sum sum = Scaled(alpha_, RowTimesColumn(a, i, b, j));
        if (beta_ != Sum(0)) sum += Scaled(beta_, Widen(Matrix<const Out>::Item(c_, item).Value(i, j)));
        result(i, j) = Narrow<Out>(sum);
      }
    }
  }

  void MultiplyTile(Team& team, int64_t item, Interval rows, Interval cols) const {
    const auto result = Matrix<Out>::Item(result_, item).Block(rows, cols);
    if constexpr (std::is_same_v<Out, Sum>) {
      SumTile(team, item, rows, cols, result);
    } else {
      TileBuffer<Sum> buffer(result.size());
      const auto sums = Matrix<Sum>::DenseLike(buffer.data(), result);
      SumTile(team, item, rows, cols, sums);
      const auto narrow = [](Sum sum) { return Narrow<Out>(sum); };
      Transform(team, result, narrow, sums.Const());
    }
  }

  void SumTile(Team& team, int64_t item, Interval rows, Interval cols, Matrix<Sum> sums) const {
    if (beta_ == Sum(0)) {
      Fill(team, sums, Sum(0));
    } else {
      const auto scale = [beta = beta_](Out x) { return Scaled(beta, Widen(x)); };
      Transform(team, sums, scale, Matrix<const Out>::Item(c_, item).Block(rows, cols));
    }
    if (a_.cols == 0) return;  // The factors may then be null.
    AddTileProduct(team, alpha_, Matrix<const In>::Item(a_, item).Rows(rows),
                   Matrix<const In>::Item(b_, item).Columns(cols), sums);
  }

  int64_t count_;
  MatrixBatch a_;
  MatrixBatch b_;
  MatrixBatch c_;
  MatrixBatch result_;
  Sum alpha_;
  Sum beta_;
};

template <class T>
void Multiply(Team& team, const KernelCall& call) {
  if (call.results[0].dtype == DTypeOf<T>()) return Product<T, T>(call).Run(team);
  Product<T, Wide<T>>(call).Run(team);
}

const Registration<kProductDTypes> kGemm("gemm", []<class T>() { return Multiply<T>; });
const Registration<kProductDTypes> kGemv("gemv", []<class T>() { return Multiply<T>; });

}  // namespace
}  // namespace linalg::cpu
