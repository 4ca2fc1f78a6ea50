#pragma once

#include <functional>
#include <optional>

#include "client/cpp/net/daemon.h"

namespace linalgd::internal {

// The daemon, its device or the way to it is gone.
bool IsLoss(const absl::Status& status);

// Marks the failure of an RPC that only prepares for work, so that the work is not suspected of crashing the daemon.
absl::Status BeforeWork(absl::Status status);

// Which failures are worth another attempt, besides an overload.
struct Retried {
  bool loss = true;
  bool resident_full = false;  // Of temporary tensors, when other calls' may be in the way.
};

// Tries some work on one daemon after another, for as long as its failures are the kind that may pass.
class Retrier {
 public:
  using Attempt = absl::FunctionRef<absl::Status(const std::shared_ptr<Daemon>&)>;
  // Gives at least one daemon, in the order to try them. It is asked before each attempt, since daemons come and go.
  using Candidates = std::function<Daemons()>;

  Retrier(Candidates candidates, const CallContext& call_context, Retried retried = {})
      : candidates_(std::move(candidates)), call_context_(call_context), retried_(retried) {}

  absl::Status Run(Attempt attempt);

  // An attempt calls this when part of its work is done for good, so that a long call outlasts any number of faults.
  void NoteProgress();

 private:
  bool MayPass(const absl::Status& status) const;
  bool MayHaveDiedWithWork(const Daemon& daemon, const absl::Status& loss) const;

  const Candidates candidates_;
  const CallContext& call_context_;
  const Retried retried_;
  Backoff backoff_;
  int congestions_ = 0;                       // Since the last progress.
  std::optional<std::string> lost_instance_;  // The daemon that the unfinished work was last lost with.
};

inline Retrier::Candidates Only(const std::shared_ptr<Daemon>& daemon) {
  return [daemon] { return Daemons{daemon}; };
}

}  // namespace linalgd::internal
