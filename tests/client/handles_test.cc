#include "client/cpp/net/handles.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace linalgd::internal {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// Each Renew() stands for a second.
class HandlesTest : public testing::Test {
 protected:
  absl::Status answer;
  std::vector<std::string> released;
  std::vector<std::string> renewed;
  Handles handles{[this](const linalg::v1::ReleaseRequest& request, const CallContext&) {
    if (!answer.ok()) return answer;
    released.insert(released.end(), request.handles().begin(), request.handles().end());
    renewed.insert(renewed.end(), request.renew().begin(), request.renew().end());
    return answer;
  }};
};

TEST_F(HandlesTest, OnlyTemporariesAreRenewedAndOnlyWhileTheyAreOwned) {
  handles.Own("kept", /*temporary=*/false);
  handles.Own("temporary", /*temporary=*/true);
  handles.Renew({});
  handles.Renew({});
  handles.Release("temporary");
  handles.Renew({});
  EXPECT_THAT(renewed, ElementsAre("temporary", "temporary"));
}

TEST_F(HandlesTest, AReleaseOutlastsAnyOverloadAndArrivesOnce) {
  answer = absl::UnavailableError("overloaded");
  for (const char* handle : {"a", "b"}) {
    handles.Own(handle, /*temporary=*/false);
    handles.Release(handle);
  }
  for (int second = 0; second < 3600; ++second) handles.Renew({});
  EXPECT_THAT(released, IsEmpty());
  answer = absl::OkStatus();
  handles.Renew({});
  handles.Renew({});
  EXPECT_THAT(released, UnorderedElementsAre("a", "b"));
}

}  // namespace
}  // namespace linalgd::internal
