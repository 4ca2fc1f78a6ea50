#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace linalg {

// Bytes in host or device memory, freed with the last copy. Shared because a reply's bytes belong to the transport
// until they are sent, and a resident tensor's to every call that uses it.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<std::byte> data, int64_t size) : data_(std::move(data)), size_(size) {}

  std::byte* data() const { return data_.get(); }
  int64_t size() const { return size_; }

  Buffer Slice(int64_t begin, int64_t size) const { return {{data_, data_.get() + begin}, size}; }

  // The same bytes, which also keep `owner` alive until they are freed.
  Buffer Holding(std::shared_ptr<const void> owner) const;

 private:
  std::shared_ptr<std::byte> data_;
  int64_t size_ = 0;
};

inline constexpr int64_t kHostAlignment = 64;

// Uninitialized host memory, aligned to kHostAlignment.
absl::StatusOr<Buffer> AllocateHost(int64_t bytes);

// As "1.5 GiB".
std::string FormatBytes(int64_t bytes);

}  // namespace linalg
