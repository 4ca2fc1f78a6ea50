// Methods of Program and Client. Do not edit:
// the build's target `generate` writes this from the operation table.
// clang-format off
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/ops/attributes.h"
#include "linalgd/arguments.h"
#include "linalgd/options.h"
#include "linalgd/sparse.h"

namespace linalgd {

struct LeastSquaresOptions {
  // An item fails if its matrix, with columns scaled to length 1, has a singular value of at most this. Absent is 4 sqrt(m) times machine epsilon.
  std::optional<double> tolerance;
};

template <class Self>
class ProgramMethods {
 public:
  // The sum of the diagonal of a.
  Value Trace(const Input& a) {
    return self().Apply("trace", {a}, linalg::Attributes())[0];
  }

  // The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.
  Value Kron(const Input& a, const Input& b) {
    return self().Apply("kron", {a, b}, linalg::Attributes())[0];
  }

  // The inverse.
  Value Inverse(const Input& a) {
    return self().Apply("inverse", {a}, linalg::Attributes())[0];
  }

  // The determinant.
  Value Det(const Input& a) {
    return self().Apply("det", {a}, linalg::Attributes())[0];
  }

  // Minimizes the 2-norm of each column of a x - b, for m >= n and a of full rank.
  Value LeastSquares(const Input& a, const Input& b, const LeastSquaresOptions& options = {}) {
    return self().Apply("least_squares", {a, b}, linalg::Attributes().Set("tolerance", options.tolerance))[0];
  }

  // A sparse matrix as a dense one.
  Value SparseToDense(const SparseMatrix& a) {
    return self().Apply("sparse_to_dense", {a.values, a.pattern}, linalg::Attributes())[0];
  }

 private:
  Self& self() { return static_cast<Self&>(*this); }
};

template <class Self>
class ClientMethods {
 public:
  // The sum of the diagonal of a.
  absl::StatusOr<Report> Trace(const Input& a, Output t_out, const CallOptions& call = {}) const {
    return self().Apply("trace", {a}, {std::move(t_out)}, linalg::Attributes(), call);
  }

  // The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.
  absl::StatusOr<Report> Kron(const Input& a, const Input& b, Output c_out, const CallOptions& call = {}) const {
    return self().Apply("kron", {a, b}, {std::move(c_out)}, linalg::Attributes(), call);
  }

  // The inverse.
  absl::StatusOr<Report> Inverse(const Input& a, Output x_out, const CallOptions& call = {}) const {
    return self().Apply("inverse", {a}, {std::move(x_out)}, linalg::Attributes(), call);
  }

  // The determinant.
  absl::StatusOr<Report> Det(const Input& a, Output det_out, const CallOptions& call = {}) const {
    return self().Apply("det", {a}, {std::move(det_out)}, linalg::Attributes(), call);
  }

  // Minimizes the 2-norm of each column of a x - b, for m >= n and a of full rank.
  absl::StatusOr<Report> LeastSquares(const Input& a, const Input& b, Output x_out, const LeastSquaresOptions& options = {}, const CallOptions& call = {}) const {
    return self().Apply("least_squares", {a, b}, {std::move(x_out)}, linalg::Attributes().Set("tolerance", options.tolerance), call);
  }

  // A sparse matrix as a dense one.
  absl::StatusOr<Report> SparseToDense(const SparseMatrix& a, Output a_out, const CallOptions& call = {}) const {
    return self().Apply("sparse_to_dense", {a.values, a.pattern}, {std::move(a_out)}, linalg::Attributes(), call);
  }

 private:
  const Self& self() const { return static_cast<const Self&>(*this); }
};

}  // namespace linalgd
