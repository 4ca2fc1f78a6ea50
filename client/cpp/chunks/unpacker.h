#pragma once

#include <array>
#include <complex>
#include <span>

#include "client/cpp/record/host_array.h"

namespace linalgd::internal {

// Fills a box of an array from its dense bytes, which arrive in order in pieces of any size. Each piece goes straight
// to its places in the array.
class Unpacker {
 public:
  Unpacker(const HostArray& array, Box box, Layout layout);

  int64_t missing_bytes() const { return dense_.bytes() - filled_; }
  // Takes no more than are missing.
  void Append(std::span<const std::byte> bytes);

 private:
  // The largest box of at most `count` elements that starts at element `first` of the dense bytes and follows them.
  Box BoxAt(int64_t first, int64_t count) const;
  void Place(const std::byte* elements, int64_t first, int64_t count) const;

  const HostArray& array_;
  Box box_;
  View dense_;
  std::byte* direct_;
  int64_t filled_ = 0;
  std::array<std::byte, sizeof(std::complex<double>)> split_element_{};  // One that the end of a piece cut in two.
};

}  // namespace linalgd::internal
