#include "server/methods/health_methods.h"

#include "standard/health.pb.h"

namespace linalg {
namespace {

using Response = grpc::health::v1::HealthCheckResponse;

Response ResponseOf(Response::ServingStatus status) {
  Response response;
  response.set_status(status);
  return response;
}

// An unauthenticated caller's request is never read, since gRPC would buffer all of it, however large. It is taken to
// ask about the whole server.
absl::StatusOr<Response::ServingStatus> StatusAskedFor(Call& call, const absl::Notification& draining) {
  grpc::health::v1::HealthCheckRequest request;
  if (!call.is_unauthenticated()) LINALG_RETURN_IF_ERROR(call.ReadOne(request).status());
  if (!request.service().empty() && request.service() != kServiceName) return Response::SERVICE_UNKNOWN;
  return draining.HasBeenNotified() ? Response::NOT_SERVING : Response::SERVING;
}

}  // namespace

Method HealthCheckMethod(const absl::Notification& draining) {
  return [&draining](Call& call) -> absl::Status {
    LINALG_ASSIGN_OR_RETURN(const Response::ServingStatus status, StatusAskedFor(call, draining));
    if (status != Response::SERVICE_UNKNOWN) return call.WriteLast(ResponseOf(status), {});
    return ErrorWithReasonName(absl::StatusCode::kNotFound, "SERVICE_UNKNOWN", "the server has no such service");
  };
}

Method HealthWatchMethod(const absl::Notification& draining) {
  return [&draining](Call& call) -> absl::Status {
    LINALG_ASSIGN_OR_RETURN(const Response::ServingStatus status, StatusAskedFor(call, draining));
    LINALG_RETURN_IF_ERROR(call.Write(ResponseOf(status), {}));
    constexpr absl::Duration kPollInterval = absl::Milliseconds(250);  // Cancellation can only be polled.
    while (!draining.WaitForNotificationWithTimeout(kPollInterval)) LINALG_RETURN_IF_ERROR(call.caller().CheckStop());
    return status == Response::SERVING ? call.WriteLast(ResponseOf(Response::NOT_SERVING), {}) : absl::OkStatus();
  };
}

}  // namespace linalg
