// Valid arguments for any operation, from its signature and its Check.
#pragma once

#include <map>

#include "core/ops/attributes.h"
#include "core/ops/signature.h"
#include "core/tensor/shape.h"
#include "core/verify/check.h"
#include "core/verify/inputs/fill.h"

namespace linalg::verify {

// Sizes by the letters of a signature.
using Axes = std::map<char, int64_t>;
// The axis of a sparse matrix's values, whose length follows from its pattern.
inline constexpr char kValuesAxis = 's';

// The other axes of the required operands. Those not `given` have `size`, but there is one right-hand side.
Axes AxesFor(const Check& check, const Signature& signature, int64_t size, const Axes& given = {});

// The options that the operation takes. Those that it need not be told are left out.
Attributes AttributesFor(const Check& check, DType dtype, const Options& options);

// For `count` items that lie one after another. A structure other than kGeneral needs square or row-major ones.
RandomFill FillFor(const MatrixBatch& batch, int64_t count, uint64_t seed, Structure structure = Structure::kGeneral);
// The same for the dense operand at `position` in the signature.
RandomFill FillFor(const MatrixBatch& batch, int64_t count, uint64_t seed, const Check& check, size_t position,
                   Purpose purpose);
void FillOnHost(RandomFill fill);

// Uniform in [-1, 1] off a dominant diagonal, so that no factorization breaks down and iterations converge. `values`
// is dense and in host memory.
void FillSparse(const MatrixBatch& values, int64_t count, uint64_t seed, const Check& check, const Options& options,
                const Csr& pattern, Purpose purpose);

}  // namespace linalg::verify
