// add, copy and dgmm.
#include "core/cpu/array/transform.h"
#include "core/cpu/array/widen.h"
#include "core/cpu/kernels.h"
#include "core/ops/products/dgmm.h"

namespace linalg::cpu {
namespace {

template <class T>
void Add(Team& team, const KernelCall& call) {
  static constexpr T kOne = 1;
  const MatrixBatch& alpha = call.operands[2];
  const MatrixBatch& beta = call.operands[3];
  team.ForEachItem(call.count, 3 * PassCost(call.results[0]), [&](int64_t item, Team& member) {
    const auto a = Matrix<const T>::Item(call.operands[0], item);
    const auto b = Matrix<const T>::Item(call.operands[1], item);
    const auto c = Matrix<T>::Item(call.results[0], item);
    if (!alpha.present && !beta.present) return Transform(member, c, std::plus<T>(), a, b);
    const auto coefficients = [&](const MatrixBatch& batch) {
      return batch.present ? Matrix<const T>::Item(batch, item) : Matrix<const T>{&kOne, c.rows, c.cols};
    };
    const auto combine = [](T p, T x, T q, T y) { return Scaled(p, x) + Scaled(q, y); };
    Transform(member, c, combine, coefficients(alpha), a, coefficients(beta), b);
  });
}

template <class T>
void Copy(Team& team, const KernelCall& call) {
  team.ForEachItem(call.count, 2 * PassCost(call.results[0]), [&](int64_t item, Team& member) {
    CopyMatrix(member, Matrix<const T>::Item(call.operands[0], item), Matrix<T>::Item(call.results[0], item));
  });
}

template <class T, class Out>
void DgmmInto(Team& team, const KernelCall& call) {
  const MatrixBatch& a = call.operands[0];
  MatrixBatch factors = call.operands[1];  // Repeated to the shape of a.
  factors.col_stride = 0;
  if (DgmmSide(*call.attributes) == Side::kRight) factors = factors.Transposed();
  factors.rows = a.rows;
  factors.cols = a.cols;
  const auto multiply = [](T x, T factor) { return Narrow<Out>(Times(Widen(x), Widen(factor))); };
  team.ForEachItem(call.count, 2 * PassCost(a), [&](int64_t item, Team& member) {
    Transform(member, Matrix<Out>::Item(call.results[0], item), multiply, Matrix<const T>::Item(a, item),
              Matrix<const T>::Item(factors, item));
  });
}

template <class T>
void Dgmm(Team& team, const KernelCall& call) {
  (call.results[0].dtype == DTypeOf<T>() ? DgmmInto<T, T> : DgmmInto<T, Wide<T>>)(team, call);
}

const Registration kAdd("add", []<class T>() { return Add<T>; });
const Registration<kAllDTypes> kCopy("copy", []<class T>() { return Copy<Loaded<T>>; });
const Registration<kProductDTypes> kDgmm("dgmm", []<class T>() { return Dgmm<T>; });

}  // namespace
}  // namespace linalg::cpu
