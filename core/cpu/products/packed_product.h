// The core of large products: both factors are copied into the order in which a block of registers consumes them.
#pragma once

#include <cstdint>

#include "core/cpu/matrix.h"
#include "core/cpu/simd.h"
#include "core/cpu/tuning.h"

namespace linalg::cpu {

// In a product whose result has contiguous columns, the left factor is read in vectors and the right one in scalars.
enum class Role { kVectors, kScalars };

// Instantiated for the four full-precision types. A factor's lines are the left one's rows or the right one's columns.
template <class T>
struct PackedProduct {
  // The part of the result that is summed in registers, of which it takes three quarters.
  static constexpr int64_t kBlockRows = 3 * kLanes<T> / kParts<T>;
  static constexpr int64_t kBlockColumns = (kHasManyRegisters ? 8 : 4) / kParts<T>;
  // So many rows of the left factor stay in the second-level cache while the whole right one passes.
  static constexpr int64_t kCachedRows = kCachedProductBlocks * kBlockRows;

  // In elements. A factor that is cut at a multiple of kProductTileStep lines packs to the same as its parts in turn.
  static constexpr int64_t PackedSize(Role role, int64_t lines, int64_t depth) {
    return RoundUp(lines, role == Role::kVectors ? kBlockRows : kBlockColumns) * depth;
  }

  // Each row of `lines` is a line; any strides will do. It is not conjugated.
  static void Pack(Role role, Matrix<const T> lines, T* packed);

  // c += alpha a b, where c has contiguous columns and nothing is empty.
  static void Add(T alpha, const T* packed_a, const T* packed_b, int64_t depth, Matrix<T> c);
};

}  // namespace linalg::cpu
