// Checking indices and ordering elements, for both back ends.
#pragma once

#include <atomic>
#include <cstring>

#include "core/algorithms/array/scalar_math.h"
#include "core/tensor/strided_array.h"

namespace linalg::arrays {

LINALG_KERNEL_CODE inline void Report(IndexGuard guard, int64_t index, int64_t size) {
#ifdef __CUDACC__
  auto* step = reinterpret_cast<unsigned long long*>(&guard.first->step);
  constexpr auto kNone = static_cast<unsigned long long>(BadIndex::kNone);
  // Looking first spares an array of nothing but faults from queueing at one address.
  if (*step != kNone || atomicCAS(step, kNone, guard.step) != kNone) return;
#else
  int64_t none = BadIndex::kNone;
  if (!std::atomic_ref(guard.first->step).compare_exchange_strong(none, guard.step)) return;
#endif
  guard.first->index = index;
  guard.first->size = size;
}

// The position that `index` names along an axis that is not empty, or 0 once it has been reported.
LINALG_KERNEL_CODE inline int64_t CheckedIndex(int64_t index, int64_t size, IndexGuard guard) {
  const int64_t position = index < 0 ? index + size : index;
  if (static_cast<uint64_t>(position) < static_cast<uint64_t>(size)) [[likely]]
    return position;
  Report(guard, index, size);
  return 0;
}

template <int64_t kBytes>
using Unsigned =
    std::conditional_t<kBytes == 8, uint64_t,
                       std::conditional_t<kBytes == 4, uint32_t, std::conditional_t<kBytes == 2, uint16_t, uint8_t>>>;

// Maps the bits of the elements of an ordered type, halves included, to keys that order as the elements do. Every NaN
// has the largest key, and -0 has that of 0. It takes the type at run time, so that types of one width share a kernel.
template <class Bits>
class Ordering {
 public:
  explicit Ordering(DType dtype) : is_bool_(dtype == DType::kBool) {
    const bool is_unsigned = is_bool_ || dtype >= DType::kUint8;
    flip_ = is_unsigned ? 0 : kSign;
    if (IsInteger(dtype)) return;
    const int exponent_bits = sizeof(Bits) == 8 ? 11 : dtype == DType::kFloat16 ? 5 : 8;
    infinity_ = static_cast<Bits>(kSign - (kSign >> exponent_bits));
  }

  LINALG_KERNEL_CODE Bits KeyOf(Bits bits) const {
    if (infinity_ == 0) return is_bool_ ? Bits(bits != 0) : Bits(bits ^ flip_);
    const auto magnitude = static_cast<Bits>(bits & (kSign - 1));
    return magnitude > infinity_ ? kLargest<Bits> : Bits(bits < kSign ? kSign + magnitude : kSign - magnitude);
  }

  // Whether elements with different bits may have this key.
  LINALG_KERNEL_CODE bool IsShared(Bits key) const {
    return (infinity_ != 0) & ((key == kSign) | (key == kLargest<Bits>));
  }

  // Of a key that is not shared.
  LINALG_KERNEL_CODE Bits BitsOf(Bits key) const {
    return infinity_ == 0 || key >= kSign ? Bits(key ^ flip_) : Bits(kSign | (kSign - key));
  }

 private:
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);

  bool is_bool_;
  Bits flip_;
  Bits infinity_ = 0;  // For integers, 0.
};

// Calls f.template operator()<Bits>() with the unsigned type that is as wide as an ordered `dtype`.
template <class F>
decltype(auto) WithBits(DType dtype, F&& f) {
  const int64_t bytes = SizeOf(dtype);
  if (bytes == 1) return f.template operator()<uint8_t>();
  if (bytes == 2) return f.template operator()<uint16_t>();
  if (bytes == 4) return f.template operator()<uint32_t>();
  return f.template operator()<uint64_t>();
}

struct alignas(16) Word128 {
  uint64_t low;
  uint64_t high;
};

// The same for any type, for a kernel that only moves elements.
template <class F>
decltype(auto) WithWord(DType dtype, F&& f) {
  return dtype == DType::kComplex128 ? f.template operator()<Word128>() : WithBits(dtype, f);
}

}  // namespace linalg::arrays
