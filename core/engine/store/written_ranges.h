#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "core/tensor/view.h"

namespace linalg {

// Which bytes of a resident tensor have been written. Each is written once, so a reader needs no lock beyond checking
// its range first, and never sees what pooled memory held before. Thread-safe.
class WrittenRanges {
 public:
  // Calls `fill` with the parts of `range` not yet written, if there are any, and marks them written if it succeeds.
  // Writers of overlapping ranges take turns, so `fill` must not wait for anything that a writer may hold.
  absl::Status Write(Range range, const std::function<absl::Status(const std::vector<Range>& gaps)>& fill);

  // An error that names the first bytes of `range` not yet written, if there are any.
  absl::Status CheckWritten(Range range) const;

  int64_t written_bytes() const;

 private:
  std::vector<Range> GapsIn(Range range) const;
  void Mark(Range range);

  mutable std::mutex mutex_;
  std::condition_variable writer_finished_;
  std::map<int64_t, int64_t> end_by_begin_;  // Neither overlapping nor touching.
  std::list<Range> being_written_;
  int64_t written_bytes_ = 0;
};

}  // namespace linalg
