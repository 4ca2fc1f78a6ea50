#include "server/heap_keeper.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <fstream>
#include <mutex>

namespace linalg {
namespace {

int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

// By itself, glibc gives back only the top of a heap, and not the holes that mixed sizes leave below it.
void TrimWhileAbove(const std::stop_token& stop, int64_t bytes) {
  constexpr std::chrono::milliseconds kInterval{50};
  std::mutex mutex;
  std::condition_variable_any timer;
  std::unique_lock lock(mutex);
  while (!timer.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    if (ResidentBytes() > bytes) malloc_trim(0);
  }
}

}  // namespace

HeapKeeper::HeapKeeper(int64_t host_memory_bytes) {
  mallopt(M_ARENA_MAX, 2);  // Each arena keeps pages of its own.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(std::min<int64_t>(host_memory_bytes / 8, 1 << 30)));
  thread_ = std::jthread(TrimWhileAbove, host_memory_bytes);
}

}  // namespace linalg
