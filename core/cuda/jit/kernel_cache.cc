#include "core/cuda/jit/kernel_cache.h"

#include <algorithm>

namespace linalg::cuda::jit {

using State = FusedKernel::State;

KernelCache::Found KernelCache::Find(const std::string& source, const std::string& caller,
                                     std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!entries_.contains(source)) {
    auto queue = std::ranges::find(queues_, caller, &decltype(queues_)::value_type::first);
    if (queue == queues_.end()) queue = queues_.insert(queues_.end(), {caller, {}});
    if (queue->second.size() < limits_.waiting_per_caller) queue->second.push_back(entries_.try_emplace(source).first);
    if (std::ssize(threads_) < limits_.threads) threads_.emplace_back(std::bind_front(&KernelCache::Work, this));
    changed_.notify_all();
  }
  Found found;
  const auto is_built = [&] {
    const auto entry = entries_.find(source);
    if (entry == entries_.end()) return false;
    entry->second.last_use = ++uses_;
    found = entry->second.found;
    return found.state != State::kPending;
  };
  if (!is_built() && patience.count() > 0) changed_.wait_for(lock, patience, is_built);
  return found;
}

void KernelCache::Work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::shared_ptr<const Module> dropped;
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this] { return !queues_.empty(); })) return;
    auto& [caller, waiting] = queues_.front();
    const Entries::iterator entry = waiting.front();
    waiting.pop_front();
    waiting.empty() ? queues_.pop_front() : queues_.splice(queues_.end(), queues_, queues_.begin());
    lock.unlock();
    std::shared_ptr<const Module> module = build_(entry->first, stop);
    lock.lock();
    entry->second = {{module ? State::kReady : State::kFailed, std::move(module)}, ++uses_};
    dropped = MakeRoom();
    changed_.notify_all();
  }
}

std::shared_ptr<const Module> KernelCache::MakeRoom() {
  const auto is_built = [](const Entries::value_type& entry) { return entry.second.found.state != State::kPending; };
  if (std::ranges::count_if(entries_, is_built) <= limits_.kernels) return nullptr;
  const auto oldest = std::ranges::min_element(entries_, {}, [&](const Entries::value_type& entry) {
    return is_built(entry) ? entry.second.last_use : INT64_MAX;
  });
  return entries_.extract(oldest).mapped().found.module;
}

}  // namespace linalg::cuda::jit
