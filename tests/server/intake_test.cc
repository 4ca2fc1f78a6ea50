// Slots for requests being taken in, by a clock that only the test moves.
#include "server/calls/intake.h"

#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <future>
#include <vector>

namespace linalg {
namespace {

class IntakeTest : public testing::Test {
 protected:
  // Starts slot.Take(), and returns it once it is waiting. Invalid if it did not have to.
  std::future<absl::Status> Waits(Intake::Slot& slot, const Caller& caller) {
    const int64_t before = intake.waiting();
    std::future<absl::Status> taken = std::async(std::launch::async, [&] { return slot.Take(caller); });
    while (intake.waiting() == before) {
      if (taken.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready) return {};
    }
    return taken;
  }

  std::atomic<Clock::time_point> now = Clock::time_point();
  Intake intake{1, [this] { return now.load(); }};
  Intake::Slot first{intake};
  Intake::Slot second{intake};
  Intake::Slot third{intake};
  Caller ann{.name = "ann", .has_rivals = true};
  const Caller bob{.name = "bob", .has_rivals = true};
};

TEST_F(IntakeTest, ANameThatIsAloneNeverWaits) {
  intake.NoteRequest(bob);
  intake.NoteRequest(ann);
  now = now.load() + Intake::kLately;
  EXPECT_FALSE(Waits(first, ann).valid());
  EXPECT_FALSE(Waits(second, ann).valid());
}

TEST_F(IntakeTest, BesideAnotherANameWaitsOnlyForItsOwnRequestsInOrder) {
  Intake::Slot other(intake);
  EXPECT_FALSE(Waits(first, ann).valid());
  EXPECT_FALSE(Waits(other, bob).valid());
  auto sooner = Waits(second, ann);
  auto later = Waits(third, ann);
  ASSERT_TRUE(sooner.valid() && later.valid());
  first.Release();
  EXPECT_TRUE(sooner.get().ok());
  EXPECT_EQ(intake.waiting(), 1);
  second.Release();
  EXPECT_TRUE(later.get().ok());
}

TEST_F(IntakeTest, ASilentCallStopsCounting) {
  intake.NoteRequest(bob);
  EXPECT_FALSE(Waits(first, ann).valid());
  auto taken = Waits(second, ann);
  ASSERT_TRUE(taken.valid());
  now = now.load() + Intake::kLongestSlot;
  EXPECT_TRUE(taken.get().ok());
}

TEST_F(IntakeTest, OnlyAFewRequestsWaitBehindLargeOnes) {
  intake.NoteRequest(bob);
  EXPECT_FALSE(Waits(first, ann).valid());
  std::deque<Intake::Slot> slots;
  std::vector<std::future<absl::Status>> taken;
  for (int i = 0; i <= Intake::kLongestSlowLine; ++i) taken.push_back(Waits(slots.emplace_back(intake), ann));
  first.NoteReceived(Intake::kLargeBytes + 1);
  EXPECT_TRUE(HasReason(taken.back().get(), Reason::kOverloaded));
  first.Release();
  for (int i = 0; i < Intake::kLongestSlowLine; ++i) {
    EXPECT_TRUE(taken[i].get().ok());
    slots[i].Release();
  }
}

TEST_F(IntakeTest, ACancelledCallLeavesTheLine) {
  std::atomic<bool> cancelled = false;
  ann.cancelled = [&] { return cancelled.load(); };
  intake.NoteRequest(bob);
  EXPECT_FALSE(Waits(first, ann).valid());
  auto taken = Waits(second, ann);
  ASSERT_TRUE(taken.valid());
  cancelled = true;
  EXPECT_TRUE(absl::IsCancelled(taken.get()));
  EXPECT_EQ(intake.waiting(), 0);
}

}  // namespace
}  // namespace linalg
