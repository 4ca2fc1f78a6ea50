// The cost model, on devices whose times the test makes up.
#include "core/engine/plan/cost_model.h"

#include <gtest/gtest.h>

namespace linalg::test {
namespace {

class CostModelTest : public testing::Test {
 protected:
  // The mean time of so many calls, which really take `cpu` or `gpu` seconds.
  double Serve(const Work& work, int calls, double cpu, double gpu) {
    double total = 0;
    for (int i = 0; i < calls; ++i) {
      const Device device = model_.Choose(work);
      const double seconds = device == Device::kGpu ? gpu : cpu;
      model_.Note(work, device, seconds);
      total += seconds;
    }
    return total / calls;
  }

  static constexpr Work kSeemsForTheGpu{.kind = 1, .cpu_seconds = 2, .gpu_seconds = 1};
  static constexpr int kCallsToLearn = 6;

  CostModel model_;
};

TEST_F(CostModelTest, StaysWithinAFewPercentOfTheBetterDeviceWhateverTheGuess) {
  Work work = kSeemsForTheGpu;
  for (const double cpu : {0.6, 1.0, 1.3, 2.0, 50.0}) {
    for (const double gpu : {0.3, 1.0, 1.2, 4.0, 50.0}) {
      ++work.kind;
      Serve(work, 128, cpu, gpu);
      EXPECT_LT(Serve(work, 10'000, cpu, gpu), 1.03 * std::min(cpu, gpu)) << "cpu " << cpu << ", gpu " << gpu;
    }
  }
}

TEST_F(CostModelTest, NeverTriesAHopelessDevice) {
  EXPECT_EQ(Serve({.cpu_seconds = 100, .gpu_seconds = 1}, 100'000, 100, 2), 2);
}

TEST_F(CostModelTest, ASlowFirstCallOrAnOutlierChangesNothing) {
  constexpr Work kWork{.cpu_seconds = 8, .gpu_seconds = 1};
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(Serve(kWork, 1, 8, 1000), 1000);
    EXPECT_EQ(Serve(kWork, 4, 8, 1), 1);
  }
}

TEST_F(CostModelTest, FollowsTheLoadThereAndBack) {
  Serve(kSeemsForTheGpu, 100, 2, 1);
  Serve(kSeemsForTheGpu, kCallsToLearn, 2, 10);
  EXPECT_LT(Serve(kSeemsForTheGpu, 1000, 2, 10), 2.1);
  Serve(kSeemsForTheGpu, 1000, 2, 1);
  EXPECT_LT(Serve(kSeemsForTheGpu, 1000, 2, 1), 1.05);
}

TEST_F(CostModelTest, KindsAreLearntApartAndNotForEver) {
  Serve(kSeemsForTheGpu, kCallsToLearn, 2, 100);
  Work other = kSeemsForTheGpu;
  ++other.kind;
  EXPECT_EQ(model_.Choose(other), Device::kGpu);
  EXPECT_EQ(model_.Choose(kSeemsForTheGpu), Device::kCpu);
  for (int i = 0; i < 100'000; ++i, ++other.kind) Serve(other, 1, 2, 1);
  EXPECT_EQ(model_.Choose(kSeemsForTheGpu), Device::kGpu);
}

TEST_F(CostModelTest, LeavesADeviceOnWhichCallsRunOutOfTime) {
  constexpr double kDeadline = 3;
  int timeouts = 0;
  for (int i = 0; i < 100; ++i) {
    if (model_.Choose(kSeemsForTheGpu) == Device::kGpu) {
      model_.NoteUnfinished(kSeemsForTheGpu, Device::kGpu, kDeadline);
      ++timeouts;
    } else {
      model_.Note(kSeemsForTheGpu, Device::kCpu, 2);
    }
  }
  EXPECT_LE(timeouts, 5);
}

TEST_F(CostModelTest, TheFirstCallsAreNotSpentOnADeviceGuessedSlowerThanTheOtherIs) {
  const Work work{.kind = 1, .cpu_seconds = 20, .gpu_seconds = 1};
  EXPECT_EQ(Serve(work, 8, 60, 10), 10);
}

TEST_F(CostModelTest, ADeviceThatWasColdForManyCallsAtOnceIsSoonTriedAgain) {
  for (int i = 0; i < 8; ++i) model_.Note(kSeemsForTheGpu, Device::kGpu, 100);
  Serve(kSeemsForTheGpu, 32, 2, 1);
  EXPECT_LT(Serve(kSeemsForTheGpu, 1000, 2, 1), 1.05);
}

}  // namespace
}  // namespace linalg::test
