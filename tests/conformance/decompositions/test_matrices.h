// The kinds of matrix on which LAPACK tests its decompositions, and some that have broken other libraries.
#pragma once

#include <string>
#include <vector>

#include "tests/conformance/tensor.h"

namespace linalg::conformance {

// Made by reflections, which depend only on `random` and the shape. Values that are left out are zeros.
Tensor WithEigenvalues(Random& random, DType dtype, int64_t n, const std::vector<double>& values);
Tensor WithSingularValues(Random& random, DType dtype, int64_t m, int64_t n, const std::vector<double>& values);

// The Hermitian matrices that the lower triangles stand for.
Tensor HermitianOf(const Tensor& a);

// One item of a batch, with a name for messages.
struct NamedMatrix {
  std::string name;
  Tensor a;
};

// Up to `most` kinds, from the `first` on, counted round and round. Hermitian ones must be square.
std::vector<NamedMatrix> TestMatrices(Random& random, DType dtype, int64_t m, int64_t n, bool hermitian,
                                      int64_t first = 0, int64_t most = INT64_MAX);

// `count` items: those of `items`, again and again.
Tensor Repeated(const Tensor& items, int64_t count);
// Of matrices with one shape.
Tensor Stacked(const std::vector<Tensor>& matrices);

}  // namespace linalg::conformance
