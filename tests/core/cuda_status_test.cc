// CUDA's error codes as reasons. It needs no GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/cuda/status.h"
#include "core/tensor/error.h"

namespace linalg::cuda {
namespace {

std::string ReasonFor(int code) { return ReasonName(Check(static_cast<cudaError_t>(code))); }

// By number, so that the list shares nothing with the one that it tests.
TEST(CudaStatusTest, EveryStickyErrorLosesTheDevice) {
  for (const int code : {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911}) {
    EXPECT_EQ(ReasonFor(code), "DEVICE_LOST") << code;
  }
}

TEST(CudaStatusTest, OutOfMemoryFailsOneCall) {
  EXPECT_EQ(ReasonFor(cudaErrorMemoryAllocation), "OUT_OF_MEMORY");
  EXPECT_EQ(ReasonName(Check(CUBLAS_STATUS_ALLOC_FAILED, "multiplying")), "OUT_OF_MEMORY");
}

TEST(CudaStatusTest, RefusedLaunchLeavesTheDevice) {
  EXPECT_EQ(Check(cudaSuccess), absl::OkStatus());
  for (const int code : {cudaErrorInvalidValue, cudaErrorInvalidConfiguration, cudaErrorLaunchOutOfResources,
                         cudaErrorCooperativeLaunchTooLarge}) {
    EXPECT_EQ(ReasonFor(code), "INTERNAL") << code;
  }
}

TEST(CudaStatusTest, TextNamesTheWorkAndTheCode) {
  EXPECT_THAT(std::string(Check(cudaErrorIllegalAddress, "copying").message()),
              testing::AllOf(testing::HasSubstr("while copying"), testing::HasSubstr("cudaErrorIllegalAddress")));
}

}  // namespace
}  // namespace linalg::cuda
