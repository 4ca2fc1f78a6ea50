#include "client/cpp/net/progress.h"

#include <gtest/gtest.h>

namespace linalgd::internal {
namespace {

void Attempt(Progress& part, int steps) {
  part.StartOver();
  for (int step = 0; step < steps; ++step) part.Note();
}

TEST(Progress, OnlyAnAttemptThatGetsFurtherCountsForTheWholeCall) {
  Progress whole;
  Progress part(&whole);
  for (const int steps : {3, 1, 3}) Attempt(part, steps);
  EXPECT_EQ(whole.count(), 3);
  Attempt(part, 4);
  EXPECT_EQ(whole.count(), 4);
  part.Settle();
  Attempt(part, 2);
  EXPECT_EQ(whole.count(), 6);
}

TEST(Progress, APartSeesItsOwnRepeatsAndOtherPartsSteps) {
  Progress whole;
  Progress part(&whole);
  Progress other(&whole);
  Attempt(part, 3);
  for (Progress* active : {&part, &other}) {
    const int64_t before = part.count();
    Attempt(*active, 1);
    EXPECT_GT(part.count(), before);
  }
}

}  // namespace
}  // namespace linalgd::internal
