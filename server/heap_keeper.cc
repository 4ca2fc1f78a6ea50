#include "server/heap_keeper.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "server/net/descriptor.h"

namespace linalg {
namespace {

// It must work when memory and descriptors have run out.
int64_t ResidentBytes(const Descriptor& statm) {
  std::array<char, 128> text{};
  if (pread(statm.get(), text.data(), text.size() - 1, 0) < 0) return 0;
  char* second = nullptr;
  std::strtoll(text.data(), &second, 10);
  return std::strtoll(second, nullptr, 10) * sysconf(_SC_PAGESIZE);
}

// By itself, glibc gives back only the top of a heap, and not the holes that mixed sizes leave below it.
void TrimWhileAbove(const std::stop_token& stop, const Descriptor& statm, int64_t bytes) {
  constexpr std::chrono::milliseconds kShortestInterval{50};
  constexpr std::chrono::milliseconds kLongestInterval{800};
  constexpr int64_t kWorthwhileBytes = 1 << 20;
  std::chrono::milliseconds interval = kShortestInterval;
  std::mutex mutex;
  std::condition_variable_any timer;
  std::unique_lock lock(mutex);
  while (!timer.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
    const int64_t before = ResidentBytes(statm);
    if (before > bytes) malloc_trim(0);
    // Trimming locks the heap, which is a waste while all that is resident is in use.
    const bool futile = before > bytes && before - ResidentBytes(statm) < kWorthwhileBytes;
    interval = futile ? std::min(2 * interval, kLongestInterval) : kShortestInterval;
  }
}

}  // namespace

std::jthread KeepHeap(int64_t host_memory_bytes) {
  mallopt(M_ARENA_MAX, 2);  // Each arena keeps pages of its own.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(std::min<int64_t>(host_memory_bytes / 8, 1 << 30)));
  return std::jthread(TrimWhileAbove, Descriptor(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)), host_memory_bytes);
}

}  // namespace linalg
