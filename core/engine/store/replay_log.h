#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "core/engine/admission/wait_queue.h"
#include "core/engine/program.h"
#include "core/engine/store/fingerprint.h"

namespace linalg {

// Makes calls that create handles safe to repeat. A repeat cannot simply run again, since the first call may have
// released its inputs, so the outcome is remembered. Thread-safe; outlives its records.
class ReplayLog {
 public:
  // The outcome is remembered for as long as someone holds `record`, which is null if there is no request id.
  using Call = std::function<absl::StatusOr<Outcome>(const std::shared_ptr<const void>& record)>;

  // Runs `call`, unless this caller's `request_id` is remembered; if that call is still running, waits for it.
  // `fingerprint` tells a repeat from another call with the same id.
  absl::StatusOr<Outcome> Once(const Caller& caller, const std::string& request_id, Fingerprint fingerprint,
                               const Call& call);

 private:
  using Key = std::pair<std::string, std::string>;

  struct Record {
    ~Record();

    ReplayLog* log = nullptr;
    Key key;
    bool running = false;
    WaitQueue repeats;
    Fingerprint fingerprint;
    std::optional<Outcome> outcome;
  };

  std::mutex mutex_;
  std::map<Key, std::weak_ptr<Record>> records_;
};

}  // namespace linalg
