#include "core/engine/store/replay_log.h"

#include "absl/cleanup/cleanup.h"

namespace linalg {
namespace {

constexpr size_t kMaxRequestIdLength = 128;

}  // namespace

ReplayLog::Record::~Record() {
  const std::lock_guard lock(log->mutex_);
  // A new record may already have taken this one's place.
  if (const auto at = log->records_.find(key); at != log->records_.end() && at->second.expired()) {
    log->records_.erase(at);
  }
}

absl::StatusOr<Outcome> ReplayLog::Once(const Caller& caller, const std::string& request_id, Fingerprint fingerprint,
                                        const Call& call) {
  if (request_id.empty()) return call(nullptr);
  if (request_id.size() > kMaxRequestIdLength) {
    return Error(Reason::kInvalidParameter, "request_id may have {} bytes, but has {}", kMaxRequestIdLength,
                 request_id.size());
  }
  std::shared_ptr<Record> record;  // Before the lock, which its destructor takes.
  std::unique_lock lock(mutex_);
  const Key key{caller.name, request_id};
  record = records_[key].lock();
  if (!record) {
    records_[key] = record = std::make_shared<Record>();
    record->log = this;
    record->key = key;
  }
  LINALG_RETURN_IF_ERROR(record->repeats.WaitForTurn(caller, lock, [&] { return !record->running; }));
  if (record->outcome) {
    if (record->fingerprint == fingerprint) return *record->outcome;
    return Error(Reason::kRequestIdReused, "request_id {} was already used for a different call", Quoted(request_id));
  }
  record->running = true;
  lock.unlock();
  const absl::Cleanup finish = [&] {  // Even if the call throws, or its repeats would wait for ever.
    if (!lock.owns_lock()) lock.lock();
    record->running = false;
    record->repeats.WakeNext();
  };
  absl::StatusOr<Outcome> outcome = call(record);
  lock.lock();
  if (outcome.ok()) {
    record->fingerprint = std::move(fingerprint);
    record->outcome.emplace(*outcome).replayed = true;
  }
  return outcome;
}

}  // namespace linalg
