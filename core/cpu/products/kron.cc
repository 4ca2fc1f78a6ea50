#include "core/cpu/kernels.h"
#include "core/cpu/matrix.h"

namespace linalg::cpu {
namespace {

// Fills these rows of c.
template <class T>
void KronRows(const Matrix<const T> a, const Matrix<const T> b, const Matrix<T> c, Interval rows) {
  for (int64_t i = rows.begin; i < rows.end; ++i) {
    const int64_t row_of_a = i / b.rows;
    const int64_t row_of_b = i % b.rows;
    for (int64_t j = 0; j < a.cols; ++j) {
      const T factor = a.Value(row_of_a, j);
      for (int64_t k = 0; k < b.cols; ++k) c(i, j * b.cols + k) = Times(factor, b.Value(row_of_b, k));
    }
  }
}

template <class T>
void Kron(Team& team, const KernelCall& call) {
  // The product of the transposes is the transpose of the product, so writes can follow the result's layout.
  const bool by_columns = Matrix<T>::Item(call.results[0], 0).RunsDownColumns();
  const auto oriented = [&](const MatrixBatch& batch) { return by_columns ? batch.Transposed() : batch; };
  const MatrixBatch a = oriented(call.operands[0]);
  const MatrixBatch b = oriented(call.operands[1]);
  const MatrixBatch c = oriented(call.results[0]);
  if (c.rows == 0 || c.cols == 0) return;
  team.ForEachItem(call.count, PassCost(c), [&](int64_t item, Team& member) {
    member.Split(c.rows, 1, kElementCost * c.cols, [&](Interval rows, Team& /*thread*/) {
      KronRows(Matrix<const T>::Item(a, item), Matrix<const T>::Item(b, item), Matrix<T>::Item(c, item), rows);
    });
  });
}

const Registration kKron("kron", []<class T>() { return Kron<T>; });

}  // namespace
}  // namespace linalg::cpu
