// Eigenvalues, singular values and QR.
//
// `info` is kInfoNotFinite if the part of an item that is read holds NaN or Inf, and kInfoNotConverged if an iteration
// has used up its steps. Every other result of such an item is NaN.
//
// Eigenvectors and singular vectors are normalized: the first entry that has at least 0.9 of the largest modulus is
// real and positive. Of a pair of singular vectors that is the shorter one, or the right one of a square matrix.
#include "core/ops/decompositions/decompositions.h"

#include <algorithm>

#include "core/ops/families.h"
#include "core/ops/solvers/triangles.h"

namespace linalg {
namespace {

// Iterations have no exact count of flops. These are Golub and Van Loan's estimates.
double TermFlops(const Binding& binding, double terms) { return RealFlops(binding.dtype, terms, terms); }

double Cube(double n) { return n * n * n; }

// Reflecting an m x n matrix by k reflectors of its own, or forming that much of their product.
double ReflectionTerms(double m, double n, double k) { return 2 * m * n * k - (m + n) * k * k + 2 * Cube(k) / 3; }

template <bool kVectors>
absl::Status InferEigh(const Attributes& attributes, Binding& binding) {
  // As in NumPy, the other triangle may hold anything. Only a matrix that lies wholly in it is taken for a mistake.
  CheckDefaultTriangle(attributes, StoredTriangle(attributes), /*hermitian=*/false, binding);
  const double n = binding.size('n');
  const double reduction = binding.operands[1] ? (kVectors ? 1.7 : 1.2) : 0;
  binding.item_flops = TermFlops(binding, ((kVectors ? 4.5 : 2.0 / 3) + reduction) * Cube(n) + 15 * n * n);
  return absl::OkStatus();
}

template <bool kVectors>
absl::Status InferEig(const Attributes& /*attributes*/, Binding& binding) {
  binding.item_flops = TermFlops(binding, (kVectors ? 13 : 5) * Cube(binding.size('n')));
  return absl::OkStatus();
}

template <bool kVectors>
absl::Status InferSvd(const Attributes& attributes, Binding& binding) {
  const int64_t m = binding.size('m');
  const int64_t n = binding.size('n');
  const int64_t k = binding.size('k') = std::min(m, n);
  const bool full = kVectors && attributes.At<bool>("full_matrices");
  binding.size('c') = full ? m : k;
  binding.size('d') = full ? n : k;
  binding.item_flops = SvdFlops(binding.dtype, m, n, !kVectors ? 0 : full ? std::max(m, n) : k);
  return absl::OkStatus();
}

// qr and qr_raw, with the reflectors of LAPACK's geqrf, so that R's diagonal is real and its signs are NumPy's.
template <bool kRaw>
absl::Status InferQr(const Attributes& attributes, Binding& binding) {
  const int64_t m = binding.size('m');
  const int64_t n = binding.size('n');
  const QrMode mode = kRaw ? QrMode::kR : attributes.At<QrMode>("mode");
  const int64_t k = std::min(m, n);
  binding.size('k') = mode == QrMode::kComplete ? m : k;
  const int64_t formed = binding.size('c') = mode == QrMode::kR ? 0 : binding.size('k');
  const double forming = formed == 0 ? 0 : ReflectionTerms(m, formed, k) + 1.0 * m * formed;
  binding.item_flops = TermFlops(binding, ReflectionTerms(m, n, k) + forming);
  return absl::OkStatus();
}

}  // namespace

double SvdFlops(DType dtype, double rows, double cols, double long_vectors) {
  const double m = std::max(rows, cols);
  const double n = std::min(rows, cols);
  double terms = (long_vectors > 0 ? 10.5 : 4.0 / 3) * Cube(n) + 30 * n * n;
  if (m > n) terms += ReflectionTerms(m, n, n);
  if (m > n && long_vectors > 0) terms += ReflectionTerms(m, long_vectors, n) + m * (n * n + long_vectors);
  return RealFlops(dtype, terms, terms);
}

std::span<const Operation> DecompositionOperations() {
  static const std::vector<AttributeSpec> kTriangle = {attribute::ReadTriangle(), attribute::CheckTriangle()};
  static const std::vector<Operation> kRows = {
      {.name = "eigh",
       .doc = "a v = v diag(w), or b v diag(w), for a Hermitian a and a positive definite b. The values ascend.",
       .signature = Signature("a(n,n) [b(n,n)] -> w(n):real v(n,n) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = kTriangle,
       .infer = InferEigh</*kVectors=*/true>,
       .failure = {"the leading k x k block of b is not positive definite"}},
      {.name = "eigvalsh",
       .doc = "The values of eigh.",
       .signature = Signature("a(n,n) [b(n,n)] -> w(n):real info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = kTriangle,
       .infer = InferEigh</*kVectors=*/false>,
       .failure = {"the leading k x k block of b is not positive definite"}},
      {.name = "eig",
       .doc = "a v = v diag(w), with vectors of length 1. The values are in no set order.",
       .signature = Signature("a(n,n) -> w(n):complex v(n,n):complex info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferEig</*kVectors=*/true>},
      {.name = "eigvals",
       .doc = "The values of eig.",
       .signature = Signature("a(n,n) -> w(n):complex info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferEig</*kVectors=*/false>},
      {.name = "svd",
       .doc = "a = u diag(s) vh, with k = min(m, n) values, which descend.",
       .signature = Signature("a(m,n) -> u(m,c) s(k):real vh(d,n) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Bool("full_matrices", "Makes u and vh square. Otherwise c = d = k.", true)},
       .infer = InferSvd</*kVectors=*/true>},
      {.name = "svdvals",
       .doc = "The values of svd.",
       .signature = Signature("a(m,n) -> s(k):real info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferSvd</*kVectors=*/false>},
      {.name = "qr",
       .doc = "a = q r, where q has orthonormal columns and r is upper triangular.",
       .signature = Signature("a(m,n) -> q(m,c) r(k,n) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Choice("mode",
                                        "c and k are min(m, n), or both m if complete. With r, q has no columns.",
                                        {"reduced", "complete", "r"}, QrMode::kReduced)},
       .infer = InferQr</*kRaw=*/false>},
      {.name = "qr_raw",
       .doc = "The transpose of what LAPACK's geqrf leaves in a, and the factors of its min(m, n) reflectors.",
       .signature = Signature("a(m,n) -> h(n,m) tau(k) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .infer = InferQr</*kRaw=*/true>},
  };
  return kRows;
}

}  // namespace linalg
