#include "client/cpp/net/heap_fence.h"

#include <vector>

namespace linalgd::internal {
namespace {

constexpr uintptr_t kHeapBytes = 64 << 20;  // The size and alignment of the heaps of glibc's threads.
constexpr size_t kSmallestSliceBytes = 4 << 10;
// Another allocator might never come back to an address, and then the fence would only grow.
constexpr size_t kMostHeaps = 256;

uintptr_t AddressOf(const grpc::Slice& slice) { return reinterpret_cast<uintptr_t>(slice.begin()); }

}  // namespace

std::shared_ptr<HeapFence> HeapFence::Shared() {
  static std::mutex mutex;
  static std::weak_ptr<HeapFence> current;
  const std::lock_guard lock(mutex);
  std::shared_ptr<HeapFence> fence = current.lock();
  if (!fence) current = fence = std::make_shared<HeapFence>();
  return fence;
}

void HeapFence::RaiseAbove(const grpc::ByteBuffer& reply) {
  std::vector<grpc::Slice> slices;
  if (!reply.Dump(&slices).ok()) return;
  const std::lock_guard lock(mutex_);
  if (highest_by_heap_.size() > kMostHeaps) highest_by_heap_.clear();
  for (const grpc::Slice& slice : slices) {
    if (slice.size() < kSmallestSliceBytes) continue;
    grpc::Slice& highest = highest_by_heap_.try_emplace(AddressOf(slice) / kHeapBytes, slice).first->second;
    if (AddressOf(slice) > AddressOf(highest)) highest = slice;
  }
}

}  // namespace linalgd::internal
