#pragma once

#include <string_view>

#include "server/metrics.h"

namespace linalg {

// What one call adds to the metrics.
class CallAccount {
 public:
  // `metrics` may be null.
  CallAccount(Metrics* metrics, std::string_view method) : metrics_(metrics), labels_{.method = method} {}

  void CountReceived(size_t bytes);
  void CountSent(size_t bytes);
  void CountPaced(Clock::duration wait);
  // It also labels the next answer.
  void CountProgram(const Program& program, const absl::StatusOr<Outcome>& outcome);
  void CountAnswer(absl::StatusCode code);

 private:
  Metrics* const metrics_;
  Metrics::CallLabels labels_;
};

}  // namespace linalg
