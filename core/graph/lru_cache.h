#pragma once

#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace linalg {

// Remembers values by keys of any length, which it compares in full. When their weight is too great, it forgets those
// that were used least recently. Thread-safe. A Value is a smart pointer, and is null if it is missing.
template <class Value>
class LruCache {
 public:
  explicit LruCache(size_t most_weight) : most_weight_(most_weight) {}

  Value Find(std::string_view key) {
    const std::lock_guard lock(mutex_);
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  // Also forgets it.
  Value Take(std::string_view key) {
    Entries taken;
    const std::lock_guard lock(mutex_);
    Remove(key, taken);
    return taken.empty() ? nullptr : std::move(taken.front().value);
  }

  // The key's length counts as weight too.
  void Add(std::string key, Value value, size_t weight) {
    Entries dropped;  // They end outside the lock.
    const std::lock_guard lock(mutex_);
    Remove(key, dropped);
    weight_ += weight += key.size();
    entries_.push_front({std::move(key), std::move(value), weight});
    by_key_.emplace(entries_.front().key, entries_.begin());
    while (weight_ > most_weight_) Remove(entries_.back().key, dropped);
  }

 private:
  struct Entry {
    std::string key;
    Value value;
    size_t weight = 0;
  };
  using Entries = std::list<Entry>;

  void Remove(std::string_view key, Entries& removed) {
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return;
    weight_ -= found->second->weight;
    removed.splice(removed.end(), entries_, found->second);
    by_key_.erase(found);
  }

  size_t most_weight_;
  std::mutex mutex_;
  Entries entries_;  // The latest first.
  std::unordered_map<std::string_view, typename Entries::iterator> by_key_;
  size_t weight_ = 0;
};

}  // namespace linalg
