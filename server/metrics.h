#pragma once

#include <memory>
#include <string>

#include "core/engine/engine.h"
#include "server/calls/open_calls.h"
#include "server/net/listen_address.h"

namespace linalg {

// Prometheus metrics, served over HTTP. docs/monitoring.md lists them. Thread-safe.
class Metrics {
 public:
  // Read at each scrape.
  struct Sources {
    const Engine& engine;
    const MemoryBudget& receive_memory;
    const OpenCalls& open_calls;
  };

  static absl::StatusOr<std::unique_ptr<Metrics>> Start(const ListenAddress& address, Sources sources);
  virtual ~Metrics() = default;

  // With port 0 replaced.
  virtual std::string address() const = 0;

  // None of these may be a caller's own text, or callers could make series without end.
  struct CallLabels {
    std::string_view method;
    std::string_view operation;
    std::string_view device;
  };
  virtual void CountCall(const CallLabels& labels, absl::StatusCode code) = 0;
  virtual void CountWork(const Program& program, const Outcome& outcome) = 0;
  virtual void CountReceived(int64_t bytes) = 0;
  virtual void CountSent(int64_t bytes) = 0;
  virtual void CountPaced(Clock::duration wait) = 0;
};

inline std::string_view LabelOf(Device device) { return device == Device::kGpu ? "gpu" : "cpu"; }

}  // namespace linalg
