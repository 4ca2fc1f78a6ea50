// The matrices in the folder that LINALGD_TEST_DATA names.
#pragma once

#include "tests/conformance/decompositions/test_matrices.h"

namespace linalg::conformance {

// A batch from each of matrices/*.mtx and combustion/*_A.npy that has at most so many rows and columns, or nothing
// without the variable. A real dtype drops imaginary parts.
std::vector<NamedMatrix> RealMatrices(DType dtype, int64_t largest);

}  // namespace linalg::conformance
