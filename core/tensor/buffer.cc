#include "core/tensor/buffer.h"

#include <sys/mman.h>

#include <cstdlib>

#include "core/tensor/error.h"

namespace linalg {
namespace {

// glibc maps so large a block afresh each time, and its first use would otherwise fault every 4 KiB.
void PreferHugePages(void* start, size_t bytes) {
  constexpr size_t kMappedBytes = 32 << 20;
  constexpr size_t kHugePageBytes = 2 << 20;
  if (bytes < kMappedBytes) return;
  std::align(kHugePageBytes, 1, start, bytes);
  madvise(start, bytes - bytes % kHugePageBytes, MADV_HUGEPAGE);
}

}  // namespace

Buffer Buffer::Holding(std::shared_ptr<const void> owner) const {
  // The second member is destroyed first, so the bytes are free before `owner` lets go of their accounting.
  using Owners = std::pair<std::shared_ptr<const void>, std::shared_ptr<std::byte>>;
  return {{std::make_shared<Owners>(std::move(owner), data_), data_.get()}, size_};
}

absl::StatusOr<Buffer> AllocateHost(int64_t bytes) {
  if (bytes == 0) return Buffer();
  // Aligned by hand: glibc cannot reuse a freed aligned_alloc block for the next request of the same size.
  const std::shared_ptr<void> block(std::malloc(bytes + kHostAlignment), &std::free);
  if (!block) return Error(Reason::kOutOfMemory, "the host could not allocate {}", FormatBytes(bytes));
  PreferHugePages(block.get(), bytes);
  void* start = block.get();
  size_t room = bytes + kHostAlignment;
  return Buffer({block, static_cast<std::byte*>(std::align(kHostAlignment, bytes, start, room))}, bytes);
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  auto scaled = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; scaled >= 1024; scaled /= 1024) ++unit;
  return fmt::format("{:.4g} {}iB", scaled, *unit);
}

}  // namespace linalg
