// From an analysed pattern to any format.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/sparse/format.h"
#include "core/sparse/pattern.h"

namespace linalg {

struct ConversionTarget {
  SparseLayout layout;
  DType index_dtype = DType::kInt32;
  DType offset_dtype = DType::kInt32;
};

// Gives uninitialized memory for an array, and keeps it.
using ArrayAllocator = absl::FunctionRef<absl::StatusOr<void*>(DType dtype, int64_t size)>;

// The most host memory that Convert() takes besides its arrays.
int64_t ConversionBytes(const PatternInfo& info);

// Entries come out sorted and distinct, with any padding last in its row. Padding can make the result far larger than
// `source`, whose tables are in host memory, so it is measured before it is allocated.
absl::StatusOr<PatternArrays> Convert(const Pattern& source, const ConversionTarget& target, ArrayAllocator allocate);

}  // namespace linalg
