#include "server/methods/methods.h"
#include "standard/health.pb.h"

namespace linalg {
namespace {

using Response = grpc::health::v1::HealthCheckResponse;

absl::Status Answer(Call& call, Response::ServingStatus status, bool last) {
  Response response;
  response.set_status(status);
  return call.Write(response, {}, last);
}

// An unauthenticated caller's request is never read, since gRPC would buffer all of it, however large. It is taken to
// ask about the whole server.
absl::StatusOr<Response::ServingStatus> StatusAskedFor(Call& call, const absl::Notification& draining) {
  grpc::health::v1::HealthCheckRequest request;
  if (!call.is_unauthenticated()) LINALG_RETURN_IF_ERROR(call.ReadOne(request).status());
  if (!request.service().empty() && request.service() != kServiceName) return Response::SERVICE_UNKNOWN;
  return draining.HasBeenNotified() ? Response::NOT_SERVING : Response::SERVING;
}

absl::Status Check(const absl::Notification& draining, Call& call) {
  LINALG_ASSIGN_OR_RETURN(const Response::ServingStatus status, StatusAskedFor(call, draining));
  if (status != Response::SERVICE_UNKNOWN) return Answer(call, status, /*last=*/true);
  return ErrorWithReasonName(absl::StatusCode::kNotFound, "SERVICE_UNKNOWN", "the server has no such service");
}

absl::Status Watch(const absl::Notification& draining, Call& call) {
  LINALG_ASSIGN_OR_RETURN(const Response::ServingStatus status, StatusAskedFor(call, draining));
  LINALG_RETURN_IF_ERROR(Answer(call, status, /*last=*/false));
  constexpr absl::Duration kPollInterval = absl::Milliseconds(250);  // Cancellation can only be polled.
  while (!draining.WaitForNotificationWithTimeout(kPollInterval)) LINALG_RETURN_IF_ERROR(call.caller().CheckStop());
  return status == Response::SERVING ? Answer(call, Response::NOT_SERVING, /*last=*/true) : absl::OkStatus();
}

}  // namespace

Methods HealthMethods(const absl::Notification& draining) {
  return {{"/grpc.health.v1.Health/Check", std::bind_front(Check, std::cref(draining))},
          {"/grpc.health.v1.Health/Watch", std::bind_front(Watch, std::cref(draining))}};
}

}  // namespace linalg
