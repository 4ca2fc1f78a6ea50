#include "client/cpp/net/call_context.h"

#include <condition_variable>
#include <future>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "client/cpp/net/threads.h"
#include "core/tensor/error.h"
#include "proto/wire/stopping.h"

namespace linalgd::internal {

using linalg::Error;
using linalg::Reason;

void CallRecord::NoteUnderWay(const Link& link) {
  const std::lock_guard lock(mutex_);
  under_way_.insert(&link);
}

bool CallRecord::IsUnderWay(const Link& link) const {
  const std::lock_guard lock(mutex_);
  return under_way_.contains(&link);
}

CallContext CallContext::LimitedTo(std::chrono::milliseconds timeout) const {
  CallContext limited = *this;
  const Clock::time_point now = Clock::now();
  if (timeout < std::chrono::duration_cast<std::chrono::milliseconds>(deadline - now)) {
    limited.deadline = now + std::max(timeout, std::chrono::milliseconds(0));
  }
  return limited;
}

absl::Status CallContext::Check() const {
  NoteWaiting();
  if (stop.stop_requested()) return Error(Reason::kCancelled, "the call was cancelled");
  if (Clock::now() >= deadline) return Error(Reason::kDeadlineExceeded, "the call did not finish within its timeout");
  return absl::OkStatus();
}

void CallContext::NoteProgress() const {
  if (progress != nullptr) progress->Note();
}

void CallContext::NoteProgressOn(const Link& link) const {
  NoteProgress();
  if (record != nullptr) record->NoteUnderWay(link);
}

void CallContext::NoteShared(int64_t bytes) const {
  if (record != nullptr) record->shared_bytes += bytes;
}

void CallContext::NoteWaiting() const {
  if (while_waiting != nullptr) (*while_waiting)();
}

absl::Status InParallel(int workers, const CallContext& call_context,
                        absl::FunctionRef<absl::Status(int, const CallContext&)> work) {
  if (workers == 1) return work(0, call_context);
  std::stop_source abort;
  const std::stop_callback pass_on(call_context.stop, [&] { abort.request_stop(); });
  CallContext inner = call_context;
  inner.stop = abort.get_token();
  Progress progress;
  if (inner.progress == nullptr) inner.progress = &progress;
  std::mutex mutex;
  absl::Status first_error;
  const auto run = [&](int worker) {
    CallContext own = inner;
    if (worker > 0) own.while_waiting = nullptr;
    const absl::Status status = work(worker, own);
    if (status.ok()) return;
    const std::lock_guard lock(mutex);
    first_error.Update(status);
    abort.request_stop();
  };
  std::vector<std::future<void>> others;
  others.reserve(workers);
  {
    const absl::Cleanup join = [&] {  // Even if this thread throws, since the others use its stack.
      for (const std::future<void>& other : others) {
        while (other.wait_for(kWaitSlice) != std::future_status::ready) call_context.NoteWaiting();
      }
    };
    for (int worker = 1; worker < workers; ++worker) {
      const auto task = std::make_shared<std::packaged_task<void()>>([&run, worker] { run(worker); });
      others.push_back(task->get_future());
      RunOnAnotherThread([task] { (*task)(); });
    }
    run(0);
  }
  for (std::future<void>& other : others) other.get();
  return first_error;
}

absl::Status Backoff::Pause(const CallContext& call_context, const absl::Status& failure) {
  constexpr std::chrono::microseconds kShortest = std::chrono::milliseconds(5);
  constexpr std::chrono::microseconds kLongest = std::chrono::milliseconds(500);
  const auto now = std::chrono::steady_clock::now();
  const int64_t progress = call_context.progress != nullptr ? call_context.progress->count() : 0;
  if (std::exchange(progress_seen_, progress) != progress || pause_.count() == 0) stalled_since_ = now;
  if (std::chrono::duration_cast<std::chrono::milliseconds>(now - stalled_since_) >= call_context.retry_for)
    return failure;
  pause_ = std::clamp(2 * pause_, kShortest, kLongest);

  // At random, so that callers who were refused together do not return together.
  std::random_device random;
  const std::chrono::microseconds pause(std::uniform_int_distribution(pause_.count() / 2, pause_.count())(random));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, call_context.stop,
                                           std::min(call_context.deadline, Clock::now() + pause), [] { return false; });
  const absl::Status ended = call_context.Check();
  return ended.ok() ? ended : linalg::WithContext(ended, std::string(failure.message()));
}

bool IsPassingRefusal(const absl::Status& status) {
  return HasReason(status, Reason::kOverloaded) || HasReason(status, Reason::kUnknownRegion);
}

absl::Status WhileOverloaded(const CallContext& call_context, absl::FunctionRef<absl::Status()> attempt) {
  for (Backoff backoff;;) {
    absl::Status status = attempt();
    if (!IsPassingRefusal(status) || absl::StrContains(status.message(), linalg::wire::kStoppingMessage)) return status;
    LINALG_RETURN_IF_ERROR(backoff.Pause(call_context, status));
  }
}

}  // namespace linalgd::internal
