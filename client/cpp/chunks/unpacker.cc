#include "client/cpp/chunks/unpacker.h"

#include <algorithm>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace linalgd::internal {
namespace {

// An array this large will not stay in the caches anyway.
constexpr int64_t kUncachedArrayBytes = 32 << 20;

// As memcpy, but without first reading the destination into the caches. gRPC's slices are too small for memcpy to
// choose that by itself.
void CopyPastCaches(std::byte* destination, const std::byte* source, size_t bytes) {
  size_t done = 0;
#ifdef __SSE2__
  constexpr size_t kLine = 64;
  done = std::min(bytes, -reinterpret_cast<uintptr_t>(destination) % kLine);
  std::memcpy(destination, source, done);
  for (const size_t end = bytes - (bytes - done) % kLine; done < end; done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(destination + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done)));
  }
  _mm_sfence();
#endif
  std::memcpy(destination + done, source + done, bytes - done);
}

}  // namespace

Unpacker::Unpacker(const HostArray& array, Box box, Layout layout)
    : array_(array),
      box_(std::move(box)),
      dense_(View::Dense(array.view.dtype, box_.shape, layout)),
      direct_(dense_.count() == 0 ? nullptr : DenseData(array, box_, layout)) {}

void Unpacker::Append(std::span<const std::byte> bytes) {
  const int64_t width = SizeOf(dense_.dtype);
  while (!bytes.empty()) {
    int64_t taken = std::ssize(bytes);
    const int64_t held = filled_ % width;
    if (direct_ != nullptr && array_.view.bytes() >= kUncachedArrayBytes) {
      CopyPastCaches(direct_ + filled_, bytes.data(), taken);
    } else if (direct_ != nullptr) {
      std::memcpy(direct_ + filled_, bytes.data(), taken);
    } else if (held == 0 && taken >= width) {
      taken -= taken % width;
      Place(bytes.data(), filled_ / width, taken / width);
    } else {
      taken = std::min(taken, width - held);
      std::memcpy(&split_element_.at(held), bytes.data(), taken);
      if (held + taken == width) Place(split_element_.data(), filled_ / width, 1);
    }
    filled_ += taken;
    bytes = bytes.subspan(taken);
  }
}

Box Unpacker::BoxAt(int64_t first, int64_t count) const {
  int64_t coarsest = 1;
  for (const int64_t stride : dense_.strides) {
    if (stride <= count && first % stride == 0) coarsest = std::max(coarsest, stride);
  }
  Box box = box_;
  for (size_t axis = 0; axis < dense_.rank(); ++axis) {
    const int64_t stride = dense_.strides[axis];
    if (stride < coarsest) continue;
    const int64_t index = first / stride % dense_.shape[axis];
    box.begin[axis] += index;
    box.shape[axis] = stride == coarsest ? std::min(count / stride, dense_.shape[axis] - index) : 1;
  }
  return box;
}

void Unpacker::Place(const std::byte* elements, int64_t first, int64_t count) const {
  while (count > 0) {
    const Box box = BoxAt(first, count);
    const View part{dense_.dtype, box.shape, dense_.strides};
    Scatter(elements, part, array_, box);
    elements += part.bytes();
    first += part.count();
    count -= part.count();
  }
}

}  // namespace linalgd::internal
