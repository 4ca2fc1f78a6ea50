#include "server/calls/intake.h"

#include <algorithm>

namespace linalg {

absl::Status Intake::Slot::Take(const Caller& caller) {
  Release();
  if (!caller.has_rivals) return absl::OkStatus();
  std::unique_lock lock(intake_.mutex_);
  Account& account = intake_.Note(caller.name);
  std::condition_variable wake;
  const auto place = account.line.insert(account.line.end(), &wake);
  const auto may_go = [&] { return place == account.line.begin() && intake_.HasRoom(account); };
  // A request is refused before gRPC has buffered much of it.
  const auto must_go = [&] { return may_go() || intake_.IsTooFarBack(account, &wake); };
  absl::Status status;
  // Cancellation and the end of a slot's time are polled.
  while (status.ok() && !wake.wait_until(lock, std::min(caller.deadline, Clock::now() + kLongestSlot), must_go)) {
    lock.unlock();
    status = caller.CheckStop();
    lock.lock();
  }
  if (status.ok() && place != account.line.begin()) {
    status = Error(Reason::kOverloaded, "too many large or slow requests of this caller are waiting to be received");
  }
  account.line.erase(place);
  if (!account.line.empty()) account.line.front()->notify_one();
  LINALG_RETURN_IF_ERROR(status);
  account_ = &account;
  ticket_ = intake_.tickets_++;
  account.slots.emplace(ticket_, intake_.now_() + kLongestSlot);
  return absl::OkStatus();
}

void Intake::Slot::NoteReceived(int64_t bytes) {
  if (account_ == nullptr) return;
  const std::lock_guard lock(intake_.mutex_);
  account_->large = bytes > kLargeBytes;
  account_->slow = false;
}

void Intake::Slot::Release() {
  Account* const account = std::exchange(account_, nullptr);
  if (account == nullptr) return;
  const std::lock_guard lock(intake_.mutex_);
  account->slots.erase(ticket_);
  if (!account->line.empty()) account->line.front()->notify_one();
}

void Intake::NoteRequest(const Caller& caller) {
  if (!caller.has_rivals) return;
  const std::lock_guard lock(mutex_);
  Note(caller.name);
}

int64_t Intake::waiting() const {
  const std::lock_guard lock(mutex_);
  int64_t count = 0;
  for (const auto& [name, account] : accounts_) count += std::ssize(account.line);
  return count;
}

Intake::Account& Intake::Note(const std::string& name) {
  Account& account = accounts_[name];
  if (last_heard_ != nullptr && last_heard_ != &account) contended_until_ = now_() + kLately;
  last_heard_ = &account;
  return account;
}

bool Intake::HasRoom(Account& account) const {
  const Clock::time_point now = now_();
  while (!account.slots.empty() && account.slots.begin()->second <= now) {
    account.slots.erase(account.slots.begin());
    account.slow = true;
  }
  return now >= contended_until_ || std::ssize(account.slots) < (account.large ? 1 : each_);
}

bool Intake::IsTooFarBack(const Account& account, const std::condition_variable* waiter) const {
  if (!(account.large || account.slow) || std::ssize(account.line) <= kLongestSlowLine) return false;
  const auto kept_end = std::next(account.line.begin(), kLongestSlowLine);
  return now_() < contended_until_ && std::find(account.line.begin(), kept_end, waiter) == kept_end;
}

}  // namespace linalg
