#include "server/calls/bulk_pacer.h"

#include <gtest/gtest.h>

namespace linalg {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kRate = 1 << 30;
constexpr int64_t kChunk = kRate / 256;
constexpr auto kChunkTime = 3'906'250ns;
constexpr Clock::time_point kStart(1h);

// Returns the time of the last.
Clock::time_point NoteCalls(BulkPacer& pacer, Clock::duration gap) {
  Clock::time_point now = kStart;
  for (int i = 0; i < 100; ++i) pacer.NoteSmallCall(now += gap);
  return now;
}

Clock::duration WaitOfSecondChunk(BulkPacer& pacer, Clock::time_point now) {
  pacer.Book(kChunk, now);
  return pacer.Book(kChunk, now) - now;
}

TEST(BulkPacer, SpacesMessagesWhileSmallCallsAreFrequent) {
  BulkPacer pacer(kRate);
  const Clock::time_point now = NoteCalls(pacer, 10ms);
  for (int i = 0; i < 8; ++i) EXPECT_EQ(pacer.Book(kChunk, now), now + i * kChunkTime);
}

TEST(BulkPacer, IgnoresRareSmallCalls) {
  BulkPacer pacer(kRate);
  EXPECT_EQ(WaitOfSecondChunk(pacer, NoteCalls(pacer, 60ms)), 0s);
}

TEST(BulkPacer, IgnoresAShortBurst) {
  BulkPacer pacer(kRate);
  for (int i = 0; i < 10; ++i) pacer.NoteSmallCall(kStart);
  EXPECT_EQ(WaitOfSecondChunk(pacer, kStart), 0s);
}

TEST(BulkPacer, LetsAModestMessageOvertakeAQueue) {
  BulkPacer pacer(kRate);
  const Clock::time_point now = NoteCalls(pacer, 10ms);
  for (int i = 0; i < 20; ++i) pacer.Book(kChunk, now);
  EXPECT_LE(pacer.Book(kChunk / 16, now) - now, 2 * kChunkTime);
  EXPECT_GE(pacer.Book(kChunk, now) - now, 20 * kChunkTime);
}

TEST(BulkPacer, StopsSoonAfterTheSmallCalls) {
  BulkPacer pacer(kRate);
  EXPECT_EQ(WaitOfSecondChunk(pacer, NoteCalls(pacer, 1us) + 200ms), 0s);
}

TEST(BulkPacer, DoesNothingWithoutARate) {
  BulkPacer pacer(0);
  EXPECT_EQ(WaitOfSecondChunk(pacer, NoteCalls(pacer, 1ms)), 0s);
}

TEST(BulkPacer, BoundsEveryWait) {
  BulkPacer pacer(1);
  const Clock::time_point now = NoteCalls(pacer, 1ms);
  EXPECT_EQ(pacer.Book(INT64_MAX, now), now);
  for (int i = 0; i < 8; ++i) EXPECT_EQ(pacer.Book(INT64_MAX, now), now + BulkPacer::kLongestWait);
}

}  // namespace
}  // namespace linalg
