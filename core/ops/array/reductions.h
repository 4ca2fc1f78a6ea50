// The reductions of arrays. Also included by .cu files, so this header stays free of libraries.
#pragma once

#include <span>

#include "core/ops/array/finishing.h"
#include "core/tensor/dtype_sets.h"
#include "core/tensor/strided_array.h"

// A row has an operation's name, the reducer of core/algorithms/array/reducers.h that computes it, and its types.
#define LINALG_REDUCTIONS(ROW)                   \
  ROW("all", Least, kBoolDTypes)                 \
  ROW("any", Greatest, kBoolDTypes)              \
  ROW("argmax", PlaceOfGreatest, kOrderedDTypes) \
  ROW("argmin", PlaceOfLeast, kOrderedDTypes)    \
  ROW("count_nonzero", Count, kAllDTypes)        \
  ROW("max", Greatest, kOrderedDTypes)           \
  ROW("mean", Sum, kFloatingDTypes)              \
  ROW("min", Least, kOrderedDTypes)              \
  ROW("norm", Norm, kFloatingDTypes)             \
  ROW("norm1", OneNorm, kFloatingDTypes)         \
  ROW("prod", Product, kNumericDTypes)           \
  ROW("std", Variance, kRealFloatingDTypes)      \
  ROW("sum", Sum, kNumericDTypes)                \
  ROW("var", Variance, kRealFloatingDTypes)      \
  ROW("vecdot", InnerProduct, kNumericDTypes)

// Those that give the reduction of every prefix of one axis.
#define LINALG_SCANS(ROW)                         \
  ROW("cumulative_prod", Product, kNumericDTypes) \
  ROW("cumulative_sum", Sum, kNumericDTypes)

namespace linalg {

class Attributes;

// Of a reduction of `count` elements.
Finishing FinishingOf(std::string_view operation, int64_t count, const Attributes& attributes);

// A call of a reduction or a scan, as loops. Their arrays are x, and then the second operand or the result of a scan.
struct Reduction {
  // `arrays` are the operands and then the result.
  Reduction(std::string_view operation, std::span<const StridedArray> arrays, const Attributes& attributes);

  LoopNest kept;     // In the order of a reduction's result.
  LoopNest reduced;  // In row-major order if positions matter, and otherwise in that of x's memory.
  Finishing finishing;
};

}  // namespace linalg
