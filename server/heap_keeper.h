#pragma once

#include <cstdint>
#include <thread>

namespace linalg {

// Keeps the heap's freed pages for the next chunk, since faulting them in again costs a third of the throughput, but
// gives them back while the process is larger than `host_memory_bytes`. Create it before any other thread.
class HeapKeeper {
 public:
  explicit HeapKeeper(int64_t host_memory_bytes);

 private:
  std::jthread thread_;
};

}  // namespace linalg
