#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "core/engine/caller.h"

namespace linalg {

// Limits how many requests of one name are received, decoded and planned at once, while other names are calling too.
// That work runs on the calls' own threads, so hundreds of calls from one name would take every core. Thread-safe.
class Intake {
  struct Account;

 public:
  // A request counts for at most this long, so that one on a slow link or in a silent call holds up no others.
  static constexpr std::chrono::milliseconds kLongestSlot{100};
  // A name is alone once no other has called for this long.
  static constexpr std::chrono::seconds kLately{10};
  // A name whose last message was larger has one slot, since receiving it keeps a core and the memory bus busy.
  static constexpr int64_t kLargeBytes = 8 << 20;
  // gRPC takes in up to 16 MiB of each waiting request, unasked. So only this many may wait behind large or slow ones.
  static constexpr int64_t kLongestSlowLine = 16;

  // One call's place among the requests being taken in. It is used by one thread.
  class Slot {
   public:
    explicit Slot(Intake& intake) : intake_(intake) {}
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() { Release(); }

    // Returns once the request may go on, is refused, or its caller has given up. Requests of a name keep their order.
    absl::Status Take(const Caller& caller);
    void NoteReceived(int64_t bytes);
    void Release();

   private:
    Intake& intake_;
    Account* account_ = nullptr;
    int64_t ticket_ = 0;
  };

  // `now` is called from any thread.
  explicit Intake(int each, std::function<Clock::time_point()> now = Clock::now) : each_(each), now_(std::move(now)) {}

  // For a request too small to need a slot.
  void NoteRequest(const Caller& caller);

  int64_t waiting() const;

 private:
  struct Account {
    std::map<int64_t, Clock::time_point> slots;  // When each stops counting, by ticket.
    std::list<std::condition_variable*> line;
    bool large = false;  // The last message that was received.
    bool slow = false;   // A slot's time has run out since then.
  };

  Account& Note(const std::string& name);
  bool HasRoom(Account& account) const;
  bool IsTooFarBack(const Account& account, const std::condition_variable* waiter) const;

  const int each_;
  const std::function<Clock::time_point()> now_;

  mutable std::mutex mutex_;
  std::map<std::string, Account> accounts_;  // The operator issues the names, so they are few.
  const Account* last_heard_ = nullptr;
  Clock::time_point contended_until_;
  int64_t tickets_ = 0;
};

}  // namespace linalg
