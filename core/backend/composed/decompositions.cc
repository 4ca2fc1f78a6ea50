// eigh, svd and qr in all their forms, from a back end's kernels for the plainest ones.
#include "core/backend/composed/stages.h"
#include "core/ops/solvers/triangles.h"

namespace linalg {
namespace {

using algorithms::ElementStep;

// With b = L L^H, the values are those of inverse(L) a inverse(L)^H, whose vectors are L^H v.
void GeneralizedEigh(const KernelCall& call, Stages& stages, const MatrixBatch& v) {
  const MatrixBatch a = LowerOperand(call);
  const MatrixBatch& b = call.operands[1];
  const int64_t n = a.rows;
  const int64_t count = call.count;
  const int64_t factored = DistinctItems(b, count);
  const MatrixBatch factor = stages.Take(a.dtype, factored, n, n);
  const MatrixBatch factor_info = stages.Take(DType::kInt32, factored);
  const Triangle triangle = StoredTriangle(*call.attributes);
  stages.Add("cholesky", factored, {b}, {factor, factor_info}, Attributes().Set("triangle", triangle));

  const MatrixBatch lower = triangle == Triangle::kLower ? factor : Adjoint(factor);
  const MatrixBatch first = stages.Take(a.dtype, count, n, n);
  const MatrixBatch second = stages.Take(a.dtype, count, n, n);
  const MatrixBatch unread_info = stages.Take(DType::kInt32, count);
  const MatrixBatch eigh_info = stages.Take(DType::kInt32, count);
  stages.ByElement(ElementStep::kMirror, count, first, {a}, {first});
  stages.Add("triangular_solve", count, {lower, first}, {second, unread_info});
  stages.Add("triangular_solve", count, {lower, Adjoint(second)}, {first, unread_info});
  stages.Add("standard_eigh", count, {first}, {call.results[0], v.cols > 0 ? second : v, eigh_info});
  stages.FirstFault(count, {factor_info, eigh_info}, call.results.back());
  if (v.cols == 0) return;
  stages.Add("triangular_solve", count, {Adjoint(lower), second}, {v, unread_info},
             Attributes().Set("triangle", Triangle::kUpper));
  stages.ByElement(ElementStep::kNormalize, count, {.rows = 1, .cols = n}, {}, {v});
}

void Eigh(const KernelCall& call, Stages& stages) {
  const MatrixBatch a = LowerOperand(call);
  const MatrixBatch v = call.results.size() == 3 ? call.results[1] : NoColumns(a.dtype, a.rows);
  if (a.rows == 0) return stages.FirstFault(call.count, {}, call.results.back());
  if (call.operands[1].present) return GeneralizedEigh(call, stages, v);
  stages.Add("standard_eigh", call.count, {a}, {call.results[0], v, call.results.back()});
}

// With a = Q R, the SVD is that of R, and Q multiplies its u.
void TallSvd(int64_t count, const MatrixBatch& a, const MatrixBatch& u, const MatrixBatch& s, const MatrixBatch& vh,
             const MatrixBatch& info, Stages& stages) {
  const int64_t n = a.cols;
  if (n == 0) {
    stages.ByElement(ElementStep::kIdentity, count, u, {}, {u});
    return stages.FirstFault(count, {}, info);
  }
  if (a.rows == n) return stages.Add("square_svd", count, {a}, {u, s, vh, info});
  const MatrixBatch r = stages.Take(a.dtype, count, n, n);
  const MatrixBatch u_of_r = stages.Take(a.dtype, count, n, vh.rows);
  const MatrixBatch thin = stages.Take(a.dtype, count, a.rows, vh.rows);
  const bool is_full = u.cols > n;
  stages.Add("householder_qr", count, {a}, {is_full ? u : thin, r, stages.Take(a.dtype, count, 0), info});
  stages.Add("square_svd", count, {r}, {u_of_r, s, vh, info});
  if (!is_full) return stages.Multiply(count, thin, u_of_r, u);
  MatrixBatch leading = u;
  leading.cols = n;
  stages.Multiply(count, leading, u_of_r, thin);
  stages.Add("copy", count, {thin}, {leading});
}

void Svd(const KernelCall& call, Stages& stages) {
  const MatrixBatch& a = call.operands[0];
  const bool vectors = call.results.size() == 4;
  const MatrixBatch u = vectors ? call.results[0] : NoColumns(a.dtype, a.rows);
  const MatrixBatch vh = vectors ? call.results[2] : NoColumns(a.dtype, a.cols).Transposed();
  const MatrixBatch& s = call.results[vectors ? 1 : 0];
  if (a.rows >= a.cols) return TallSvd(call.count, a, u, s, vh, call.results.back(), stages);
  TallSvd(call.count, a.Transposed(), vh.Transposed(), s, u.Transposed(), call.results.back(), stages);
}

template <bool kRaw>
void Qr(const KernelCall& call, Stages& stages) {
  const MatrixBatch& a = call.operands[0];
  const MatrixBatch q = kRaw ? NoColumns(a.dtype, a.rows) : call.results[0];
  const MatrixBatch& info = call.results[2];
  if (a.rows == 0 || a.cols == 0) {
    stages.ByElement(ElementStep::kIdentity, call.count, q, {}, {q});
    stages.FirstFault(call.count, {}, info);
  } else if (kRaw) {
    stages.Add("householder_qr", call.count, {a}, {q, call.results[0].Transposed(), call.results[1], info});
  } else {
    stages.Add("householder_qr", call.count, {a}, {q, call.results[1], stages.Take(a.dtype, call.count, 0), info});
  }
}

}  // namespace

void ComposeDecompositions(KernelTable& table) {
  Compose(table, "eigh", Eigh);
  Compose(table, "eigvalsh", Eigh);
  Compose(table, "svd", Svd);
  Compose(table, "svdvals", Svd);
  Compose(table, "qr", Qr</*kRaw=*/false>);
  Compose(table, "qr_raw", Qr</*kRaw=*/true>);
}

}  // namespace linalg
