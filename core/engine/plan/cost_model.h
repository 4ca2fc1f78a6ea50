#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <mutex>
#include <unordered_map>

#include "core/engine/program.h"

namespace linalg {

// What can be said of a run of steps before it starts.
struct Work {
  double guess(Device device) const { return device == Device::kGpu ? gpu_seconds : cpu_seconds; }

  size_t kind = 0;  // Equal for runs that differ so little that the time of one predicts that of another.
  // Rough guesses.
  double cpu_seconds = 0;
  double gpu_seconds = 0;
};

// Learns which device finishes each kind of run sooner, from the calls that the daemon serves. Thread-safe.
//
// A device is judged by its guess until it has been timed, and then by the best of its latest times, since chance only
// adds to a time. Unless its guess is hopeless, the loser is tried now and then, so that the choice follows the load,
// but only as often as costs 2% of the time.
class CostModel {
 public:
  Device Choose(const Work& work);
  void Note(const Work& work, Device device, double seconds);
  // Of a run that was stopped after so long.
  void NoteUnfinished(const Work& work, Device device, double seconds);

 private:
  // Of one kind on one device.
  class History {
   public:
    // So many first calls may be slow, for loading kernels and growing pools.
    explicit History(size_t cold_calls) : cold_calls_(cold_calls) {}

    void Add(double error) { errors_[count_++ % errors_.size()] = error; }
    // The factor by which the guess is expected to be off.
    double ExpectedError() const {
      if (count_ == 0) return 1;
      const double best = *std::min_element(errors_.begin(), errors_.begin() + std::min(count_, errors_.size()));
      return count_ <= cold_calls_ ? std::min(best, 1.0) : best;
    }

   private:
    size_t cold_calls_;
    std::array<double, 5> errors_{};
    size_t count_ = 0;
  };

  struct Kind {
    History& on(Device device) { return device == Device::kGpu ? gpu : cpu; }

    History cpu{0};
    History gpu{2};
    int64_t calls = 0;
    double spare_seconds = 0;  // What may be lost on trying the slower device.
  };

  History& HistoryOf(const Work& work, Device device);

  std::mutex mutex_;
  std::unordered_map<size_t, Kind> kinds_;
};

}  // namespace linalg
