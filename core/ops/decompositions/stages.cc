// The operations that only composed ones use. They are never bound, so their signatures are for the reader.
#include "core/ops/families.h"

namespace linalg {

std::span<const Operation> StageOperations() {
  static const std::vector<Operation> kRows = {
      {.name = "standard_eigh",
       .doc = "eigh of the lower triangle, for n > 0. v has n columns or none.",
       .signature = Signature("a(n,n) -> w(n):real v(n,c) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .internal = true},
      {.name = "square_svd",
       .doc = "svd, for n > 0. c is n or 0.",
       .signature = Signature("a(n,n) -> u(n,c) s(n):real vh(c,n) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .internal = true},
      {.name = "householder_qr",
       .doc = "qr, for an a that is not empty. If tau is not empty, r is m x n and has the reflectors below R.",
       .signature = Signature("a(m,n) -> q(m,c) r(k,n) tau(t) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .internal = true},
      {.name = "tall_least_squares",
       .doc = "least_squares, for m >= n and without min_norm.",
       .signature = Signature("a(m,n) b(m,k) -> x(n,k) info():i32"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Number("tolerance", "As in least_squares.")},
       .internal = true},
      {.name = "by_element",
       .doc = "One of the small steps of core/algorithms/element_steps.h, which says what the arguments are.",
       .signature = Signature("a... -> x"),
       .dtypes = kFullPrecisionDTypes,
       .attributes = {attribute::Required(attribute::Integer("step", "An ElementStep.")),
                      attribute::Integer("extreme", "This and the rest are its ElementOptions."),
                      attribute::Number("rtol", ""), attribute::Number("atol", "")},
       .internal = true},
  };
  return kRows;
}

}  // namespace linalg
