#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace linalgd::internal {

// Keeps replies from arriving in fresh pages, without touching the host program's allocator. Thread-safe.
//
// gRPC mallocs the slices that it reads into, and glibc gives the free top of a heap back to the system at once, so
// most of each reply would fault its pages in again. While the highest slice of each heap is held, those below it are
// reused instead.
class HeapFence {
 public:
  // The one that all streams of large replies share. With the last of them it ends, and the pages go back.
  static std::shared_ptr<HeapFence> Shared();

  void RaiseAbove(const grpc::ByteBuffer& reply);

 private:
  std::mutex mutex_;
  std::map<uintptr_t, grpc::Slice> highest_by_heap_;
};

}  // namespace linalgd::internal
