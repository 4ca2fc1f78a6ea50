// Valid arguments for any operation, from its signature and its Check.
#pragma once

#include <map>

#include "core/ops/attributes.h"
#include "core/ops/signature.h"
#include "core/tensor/view.h"
#include "core/verify/check.h"
#include "core/verify/inputs/fill.h"

namespace linalg::verify {

// Sizes by the letters of a signature.
using Axes = std::map<char, int64_t>;
// The axis of a sparse matrix's values, whose length follows from its pattern.
inline constexpr char kValuesAxis = 's';
// The axis of a band's diagonals.
inline constexpr char kDiagonalsAxis = 'd';

// The other axes of the required operands. Those not `given` have `size`, but there is one right-hand side, and a
// band is as wide as the options say.
Axes AxesFor(const Check& check, const Signature& signature, int64_t size, const Axes& given = {},
             const Options& options = {});

using Views = std::vector<std::optional<View>>;

// Dense batches of `count` items, in the signature's order. Sparse values have `entries`, and one int32 stands for a
// pattern's tables. Optional operands are absent, but for a product's addend if it `adds`.
absl::StatusOr<Views> OperandViews(const Signature& signature, DType dtype, int64_t count, const Axes& axes,
                                   int64_t entries, bool adds = false);

// Row-major items that lie one after another. `shape` is an item's, of up to two axes.
MatrixBatch DenseItems(void* data, DType dtype, Dims shape);

// The options that the operation takes. Those that it need not be told are left out.
Attributes AttributesFor(const Check& check, DType dtype, const Options& options);

// For `count` items that lie one after another. A structure other than kGeneral needs square or row-major ones.
RandomFill FillFor(const MatrixBatch& batch, int64_t count, uint64_t seed, Structure structure = Structure::kGeneral);
// The same for the dense operand at `position` in the signature.
RandomFill FillFor(const MatrixBatch& batch, int64_t count, uint64_t seed, const Check& check, size_t position,
                   Purpose purpose, const Options& options = {});
void FillOnHost(RandomFill fill);

// Any operand, dense and in host memory. Sparse values, which alone need `pattern`, are uniform in
// [-1, 1] off a dominant diagonal, so that no factorization breaks down and iterations converge.
void FillOperand(const MatrixBatch& batch, int64_t count, uint64_t seed, const Check& check, size_t position,
                 Purpose purpose, const Options& options, const Csr& pattern);

}  // namespace linalg::verify
