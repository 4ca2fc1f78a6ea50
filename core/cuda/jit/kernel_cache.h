#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/backend/fusion.h"

namespace linalg::cuda::jit {

struct Module;  // A kernel that the device has loaded.

// Kernels by their source, which threads of its own build. Callers take turns at those threads, and each may have only
// so many kernels waiting. Thread-safe.
class KernelCache {
 public:
  // Returns null if it fails.
  using Build = std::function<std::shared_ptr<const Module>(const std::string& source, const std::stop_token& stop)>;

  struct Limits {
    int threads = 2;
    int64_t kernels = 512;
    size_t waiting_per_caller = 64;
  };

  struct Found {
    FusedKernel::State state = FusedKernel::State::kPending;
    std::shared_ptr<const Module> module;
  };

  KernelCache(Build build, Limits limits) : build_(std::move(build)), limits_(limits) {}

  // Queues the source if it is new and the caller has room, and waits no longer than `patience`.
  Found Find(const std::string& source, const std::string& caller, std::chrono::milliseconds patience);

 private:
  struct Entry {
    Found found;
    int64_t last_use = 0;
  };
  using Entries = std::map<std::string, Entry>;

  void Work(const std::stop_token& stop);
  // Returns the module that it drops, for the caller to unload outside the lock.
  std::shared_ptr<const Module> MakeRoom();

  Build build_;
  Limits limits_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Entries entries_;
  int64_t uses_ = 0;
  std::list<std::pair<std::string, std::deque<Entries::iterator>>> queues_;  // By caller. The first has its turn next.
  std::vector<std::jthread> threads_;                                        // Started when first needed.
};

}  // namespace linalg::cuda::jit
