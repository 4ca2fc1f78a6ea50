// CUDA's error codes as reasons, and what the back end concludes from a GPU's properties. It needs no GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/cuda/device_pool.h"
#include "core/cuda/status.h"
#include "core/cuda/support.h"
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
  EXPECT_EQ(ReasonName(Check(CUSOLVER_STATUS_ALLOC_FAILED, "reflecting")), "OUT_OF_MEMORY");
}

TEST(CudaStatusTest, RefusedLaunchLeavesTheDevice) {
  EXPECT_EQ(Check(cudaSuccess), absl::OkStatus());
  for (const int code : {cudaErrorInvalidValue, cudaErrorInvalidConfiguration, cudaErrorLaunchOutOfResources,
                         cudaErrorCooperativeLaunchTooLarge}) {
    EXPECT_EQ(ReasonFor(code), "INTERNAL") << code;
  }
}

// A machine without a GPU stands for one that has lost it.
TEST(CudaStatusTest, UnexplainedErrorLosesOnlyADeviceThatNoLongerAnswers) {
  const std::string expected = cudaSetDevice(0) == cudaSuccess ? "INTERNAL" : "DEVICE_LOST";
  EXPECT_EQ(ReasonFor(cudaErrorUnknown), expected);
  EXPECT_EQ(ReasonFor(cudaErrorDevicesUnavailable), expected);
  EXPECT_EQ(ReasonName(Check(CUBLAS_STATUS_EXECUTION_FAILED, "multiplying")), expected);
  EXPECT_EQ(ReasonName(Check(CUBLAS_STATUS_INVALID_VALUE, "multiplying")), "INTERNAL");
}

TEST(CudaStatusTest, TextNamesTheWorkAndTheCode) {
  EXPECT_THAT(std::string(Check(cudaErrorIllegalAddress, "copying").message()),
              testing::AllOf(testing::HasSubstr("while copying"), testing::HasSubstr("cudaErrorIllegalAddress")));
}

TEST(CudaSupportTest, UnsupportedGpuIsToldWhy) {
  const auto cause = [](const GpuTraits& traits) { return std::string(CheckSupported("GPU 0", traits).message()); };
  EXPECT_EQ(cause({.capability = {7, 5}}), "");
  EXPECT_EQ(cause({.capability = {12, 0}}), "");
  EXPECT_THAT(cause({.capability = {7, 0}}), testing::HasSubstr("7.0, and 7.5 or later"));
  EXPECT_THAT(cause({.capability = {9, 0}, .has_memory_pools = false}), testing::HasSubstr("memory pools"));
}

TEST(CudaSupportTest, IntegratedGpuLeavesTheHostItsBudget) {
  constexpr int64_t kFree = int64_t{120} << 30;
  constexpr int64_t kHost = int64_t{64} << 30;
  EXPECT_LT(DevicePool::SpareBytes({.is_integrated = true}, kFree, kHost).value() + kHost, kFree);
  EXPECT_EQ(DevicePool::SpareBytes({}, kFree, kHost), DevicePool::SpareBytes({}, kFree, 0));
  EXPECT_THAT(std::string(DevicePool::SpareBytes({.is_integrated = true}, kHost, kHost).status().message()),
              testing::HasSubstr("lower --host-memory"));
}

TEST(CudaSupportTest, OverreadIsAvoidedOnlyWhereItExists) {
  EXPECT_TRUE(BlasOverreads({12, 0}, {13, 1, 0}));
  EXPECT_TRUE(BlasOverreads({12, 1}, {13, 6, 2}));
  EXPECT_FALSE(BlasOverreads({12, 0}, {13, 0, 2}));
  EXPECT_FALSE(BlasOverreads({12, 0}, {13, 7, 0}));
  EXPECT_FALSE(BlasOverreads({9, 0}, {13, 1, 0}));

  MatrixBatch matrix{};
  matrix.rows = matrix.col_stride = 4;
  matrix.cols = 3;
  matrix.row_stride = 1;
  for (const int64_t stride : {0, 1, 11, 12, 13}) {
    matrix.item_stride = stride;
    EXPECT_EQ(ItemsOverlap(matrix), stride < 12) << stride;
  }
}

TEST(CudaSupportTest, FaultyBlasIsWarnedOf) {
  using testing::ElementsAre;
  using testing::HasSubstr;
  EXPECT_THAT(BlasWarnings({10, 0}, {13, 1, 0}), ElementsAre(HasSubstr("5807900"), HasSubstr("6580689")));
  EXPECT_THAT(BlasWarnings({9, 0}, {13, 1, 0}), ElementsAre(HasSubstr("cuBLAS 13.1.0")));
  EXPECT_THAT(BlasWarnings({10, 0}, {13, 10, 0}), ElementsAre());
  EXPECT_THAT(BlasWarnings({8, 9}, {13, 1, 0}), ElementsAre());
}

}  // namespace
}  // namespace linalg::cuda
