#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "linalgd/client.h"
#include "tests/client/daemon_process.h"
#include "tests/client/tensor.h"

namespace linalgd::test {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// An error throws, and so fails the test with its text.
void Must(const absl::Status& status);

template <class T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

testing::AssertionResult Fails(const absl::Status& status, Reason reason, std::string_view part_of_text = "");

template <class T>
testing::AssertionResult Fails(const absl::StatusOr<T>& result, Reason reason, std::string_view part_of_text = "") {
  return Fails(result.status(), reason, part_of_text);
}

// Also checks that nothing around the elements of `actual` was written.
template <class T>
testing::AssertionResult Matches(const Tensor<T>& actual, const Tensor<T>& expected, double tolerance = 0) {
  const std::vector<T> got = actual.elements();
  const std::vector<T> wanted = expected.elements();
  if (got.size() != wanted.size()) return testing::AssertionFailure() << "the sizes differ";
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::abs(got[i] - wanted[i]) <= tolerance) continue;
    return testing::AssertionFailure() << "element " << i << " is " << got[i] << ", not " << wanted[i];
  }
  if (!actual.PaddingIsIntact()) return testing::AssertionFailure() << "padding was written";
  return testing::AssertionSuccess();
}

inline constexpr std::array kTransposes = {Transpose::kNone, Transpose::kTranspose, Transpose::kConjugateTranspose};

// Each op is its own inverse, so op(Applied(op, a)) is a.
template <class T>
Tensor<T> Applied(Transpose op, const Tensor<T>& a) {
  return op == Transpose::kNone ? a : Transposed(a, op == Transpose::kConjugateTranspose);
}

// For solutions in float64.
inline constexpr double kRounding = 1e-11;

inline int64_t ChunksOf(const Report& report) { return report.cpu_chunks + report.gpu_chunks; }

// On all the client's daemons.
int64_t ResidentBytes(const Client& client);
// A daemon frees a tensor only when the calls that used it have wound up, so this waits for that.
testing::AssertionResult HoldsNothing(const Client& client);

// Tests against one shared daemon, which has the GPU if there is one.
class ClientTest : public testing::Test {
 protected:
  ClientTest();
  void TearDown() override { EXPECT_TRUE(HoldsNothing(client_)); }

  static const std::string& address();
  static Client WithChunksOf(int64_t bytes) { return Must(Client::Connect(address(), {.chunk_bytes = bytes})); }

  template <class T = double>
  Tensor<T> Blank(const Dims& shape) {
    return Tensor<T>::Scattered(shape, random_);
  }
  template <class T = double>
  Tensor<T> Any(const Dims& shape) {
    return Blank<T>(shape).Filled(random_);
  }
  template <class T = double>
  Tensor<T> Invertible(const Dims& shape) {
    return Blank<T>(shape).Invertible(random_);
  }

  const Client client_;   // With the default options.
  const Client chunked_;  // With chunks of a few small items.
  CallOptions best_device_;
  Random random_{1};
};

}  // namespace linalgd::test
