#pragma once

#include <cstdint>
#include <thread>

namespace linalg {

// Keeps the heap's freed pages for the next chunk, since faulting them in again costs a third of the throughput, but
// gives them back while the process is larger than `host_memory_bytes`. Call it before any other thread starts.
std::jthread KeepHeap(int64_t host_memory_bytes);

}  // namespace linalg
