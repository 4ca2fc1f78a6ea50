#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "client/cpp/net/daemon.h"

namespace linalgd::internal {

using Daemons = std::vector<std::shared_ptr<Daemon>>;

// Sizes that suit every daemon of a client.
struct Budgets {
  int connections = 1;
  int64_t chunk_bytes = 0;      // Of the tensors in one message, where there is a choice.
  int64_t inline_bytes = 0;     // More than this goes through Upload or Download.
  int64_t in_flight_bytes = 0;  // Of the requests that one call has a daemon working on at once.
  int64_t working_bytes = 0;    // Of one chunk.
  double flops = 0;             // Of one chunk.
  int64_t warm_streams = 0;     // On one connection.
};

// The daemons of one client. Thread-safe.
class Cluster {
 public:
  static absl::StatusOr<std::shared_ptr<Cluster>> Connect(std::string_view addresses, const ClientOptions& options);

  Cluster(Daemons daemons, Budgets budgets, std::chrono::milliseconds retry_for);
  ~Cluster();

  const Daemons& daemons() const { return daemons_; }
  const Budgets& budgets() const { return budgets_; }
  CallContext ContextOf(const CallOptions& call) const;

  // All daemons in the order to try them, starting with another each time.
  Daemons InTurn();
  // The same, but starting with the one that holds this client's tensors, so that they can be used together.
  Daemons HomeFirst() const;
  void SetHome(const Daemon& daemon);

 private:
  Daemons StartingAt(size_t first) const;

  const Daemons daemons_;
  const Budgets budgets_;
  const std::chrono::milliseconds retry_for_;
  std::atomic<size_t> turn_;
  std::atomic<size_t> home_;
};

// Tries some work on one daemon after another, for as long as its failures are the kind that may pass.
class Retrier {
 public:
  using Attempt = absl::FunctionRef<absl::Status(const std::shared_ptr<Daemon>&)>;

  Retrier(Daemons daemons, const CallContext& call_context)
      : daemons_(std::move(daemons)), call_context_(call_context) {}

  absl::Status Run(Attempt attempt);

  // An attempt calls this when part of its work is done for good, so that a long call outlasts any number of faults.
  void NoteProgress();

 private:
  const Daemons daemons_;
  const CallContext& call_context_;
  Backoff backoff_;
  std::optional<std::string> lost_instance_;  // The daemon that the unfinished work was last lost with.
};

}  // namespace linalgd::internal
