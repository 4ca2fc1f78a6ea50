// What gemm and gemv share. Kernels see gemv as a gemm whose b and c have one column.
#pragma once

#include <complex>

#include "core/ops/operation.h"

namespace linalg {

struct ProductScalars {
  static ProductScalars From(const Attributes& attributes) {
    return {attributes.At<std::complex<double>>("alpha"), attributes.At<std::complex<double>>("beta")};
  }

  std::complex<double> alpha;
  std::complex<double> beta;
};

// `addend` names the operand that beta scales.
absl::Status CheckProductScalars(const Attributes& attributes, DType dtype, std::string_view addend, bool has_addend);

}  // namespace linalg
