// What gemm and gemv share. Kernels see gemv as a gemm whose b and c have one column.
#pragma once

#include <complex>

#include "core/ops/operation.h"

namespace linalg {

struct ProductScalars {
  static ProductScalars From(const Attributes& attributes) {
    return {attributes.Get<std::complex<double>>("alpha").value_or(1.0),
            attributes.Get<std::complex<double>>("beta").value_or(0.0)};
  }

  std::complex<double> alpha;
  std::complex<double> beta;
};

// `addend` names the operand that beta scales.
absl::Status CheckProductScalars(const Attributes& attributes, DType dtype, std::string_view addend, bool has_addend);

// For a product of m x k by k x n whose optional third operand is named `addend`.
absl::Status CompleteProduct(const Attributes& attributes, std::string_view addend, Binding& binding);

}  // namespace linalg
