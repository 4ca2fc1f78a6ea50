#include "client/cpp/net/retrier.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "client/cpp/net/link_faults.h"
#include "core/tensor/error.h"

namespace linalgd::internal {
namespace {

using linalg::Reason;

constexpr char kBeforeWork[] = "linalgd/before-work";

}  // namespace

absl::Status BeforeWork(absl::Status status) {
  if (IsLoss(status)) status.SetPayload(kBeforeWork, absl::Cord());
  return status;
}

bool IsLoss(const absl::Status& status) {
  return HasReason(status, Reason::kUnreachable) || HasReason(status, Reason::kDeviceLost);
}

bool Retrier::MayPass(const absl::Status& status) const {
  return IsPassingRefusal(status) || (retried_.loss && IsLoss(status)) ||
         (retried_.resident_full && HasReason(status, Reason::kResidentFull));
}

// gRPC may learn that an idle connection was closed only from the next RPC, which then fails as if it had been lost.
bool Retrier::MayHaveDiedWithWork(const Daemon& daemon, const absl::Status& loss) const {
  if (NeverConnected(loss) || IsCongestion(loss) || loss.GetPayload(kBeforeWork)) return false;
  if (absl::StrContains(loss.message(), "GOAWAY received")) return false;  // It turned the RPC away.
  const bool has_answered = call_context_.record != nullptr && call_context_.record->IsUnderWay(daemon.Quick().link());
  return has_answered || !absl::StrContains(loss.message(), "Broken pipe");  // Closed before the request was written.
}

absl::Status Retrier::Run(Attempt attempt) {
  Daemons tried;
  absl::Status status;
  while (true) {
    const Daemons daemons = candidates_();
    const auto next = std::find_if(daemons.begin(), daemons.end(), [&](const auto& daemon) {
      return std::find(tried.begin(), tried.end(), daemon) == tried.end();
    });
    if (next == daemons.end()) {
      LINALG_RETURN_IF_ERROR(backoff_.Pause(call_context_, status));
      tried.clear();
      continue;
    }
    const std::shared_ptr<Daemon>& daemon = *next;
    // Work is not blamed for a daemon that was gone before it arrived.
    status = daemon->suspect() || lost_instance_ ? daemon->Probe(call_context_).status() : call_context_.Check();
    if (status.ok()) {
      const std::string instance = daemon->instance_id();
      status = attempt(daemon);
      if (status.ok()) return status;
      if (IsLoss(status)) daemon->NoteLost();
      if (IsLoss(status) && MayHaveDiedWithWork(*daemon, status)) {
        if (lost_instance_.value_or(instance) != instance) {
          return linalg::WithContext(status, "two daemons were lost while they had this work, so it is not sent again");
        }
        lost_instance_ = instance;
      }
    }
    if (!MayPass(status)) return status;
    // On a slow link one attempt can outlast `retry_for`, and the next has less under way and more time for its pings.
    constexpr int kMostCongestions = 8;
    if (IsCongestion(status) && ++congestions_ <= kMostCongestions) backoff_ = {};
    tried.push_back(daemon);
  }
}

void Retrier::NoteProgress() {
  call_context_.NoteProgress();
  backoff_ = {};
  congestions_ = 0;
  lost_instance_.reset();
}

}  // namespace linalgd::internal
