#include "linalg/v1/service.pb.h"
#include "proto/wire/status.h"
#include "server/methods/methods.h"
#include "server/methods/replies.h"
#include "server/methods/requests.h"

namespace linalg {
namespace {

using google::protobuf::Message;

absl::StatusOr<Outcome> RunAndNote(Engine& engine, Call& call, const Program& program) {
  absl::StatusOr<Outcome> outcome = engine.Run(call.caller(), program);
  call.NoteProgram(program, outcome);
  return outcome;
}

absl::StatusOr<wire::Attachments> RunProgram(Engine& engine, Call& call, const v1::RunRequest& request,
                                             const absl::StatusOr<RequestBody>& body, v1::RunResponse& response) {
  LINALG_RETURN_IF_ERROR(body.status());
  LINALG_ASSIGN_OR_RETURN(const Program program, ProgramOfRun(request, body->payloads, engine.options().limits));
  LINALG_ASSIGN_OR_RETURN(const Outcome outcome, RunAndNote(engine, call, program));
  return FillRunResponse(program, outcome, response);
}

// Each of these holds a request, and returns before the reply is written, however slowly that goes.

// Nothing once the caller has sent its last request.
std::optional<absl::StatusOr<wire::Attachments>> RunNextOfStream(Engine& engine, Call& call,
                                                                 v1::RunResponse& response) {
  v1::StreamRequest request;
  const std::optional<absl::StatusOr<RequestBody>> body = call.Read(request);
  if (!body) return std::nullopt;
  return RunProgram(engine, call, request.run(), *body, response);
}

absl::StatusOr<wire::Attachments> RunOnly(Engine& engine, Call& call, v1::RunResponse& response) {
  v1::RunRequest request;
  return RunProgram(engine, call, request, call.ReadOne(request), response);
}

absl::StatusOr<wire::Attachments> RunOperation(Engine& engine, Call& call, const Message& request_type,
                                               Message& response) {
  const std::unique_ptr<Message> request(request_type.New());
  LINALG_ASSIGN_OR_RETURN(const RequestBody body, call.ReadOne(*request));
  LINALG_ASSIGN_OR_RETURN(const Program program, ProgramOfOperation(*request, body.payloads, engine.options().limits));
  LINALG_ASSIGN_OR_RETURN(const Outcome outcome, RunAndNote(engine, call, program));
  return FillOperationResponse(program, outcome, response);
}

absl::Status Run(Engine& engine, Call& call) {
  v1::RunResponse response;
  LINALG_ASSIGN_OR_RETURN(const wire::Attachments attachments, RunOnly(engine, call, response));
  return call.WriteLast(response, attachments);
}

// Failures travel in replies, because the status of a stream could overtake the replies before it.
absl::Status Stream(Engine& engine, Call& call) {
  while (true) {
    v1::StreamResponse response;
    const auto attachments = RunNextOfStream(engine, call, *response.mutable_result());
    if (!attachments) return absl::OkStatus();
    call.NoteAnswer(attachments->status());
    if (!attachments->ok()) *response.mutable_failure() = wire::ToFailure(attachments->status());
    LINALG_RETURN_IF_ERROR(call.Write(response, attachments->value_or(wire::Attachments())));
  }
}

Method OperationMethod(Engine& engine, const google::protobuf::MethodDescriptor& method) {
  auto* factory = google::protobuf::MessageFactory::generated_factory();
  const Message* request_type = factory->GetPrototype(method.input_type());
  const Message* response_type = factory->GetPrototype(method.output_type());
  return [&engine, request_type, response_type](Call& call) -> absl::Status {
    const std::unique_ptr<Message> response(response_type->New());
    LINALG_ASSIGN_OR_RETURN(const wire::Attachments attachments, RunOperation(engine, call, *request_type, *response));
    return call.WriteLast(*response, attachments);
  };
}

}  // namespace

Methods ComputeMethods(Engine& engine) {
  Methods methods = {{"Run", std::bind_front(Run, std::ref(engine))},
                     {"Stream", std::bind_front(Stream, std::ref(engine))}};
  const auto& service = *v1::GetServerInfoRequest::descriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    const auto& method = *service.method(i);
    if (IsStepRequest(*method.input_type())) methods[method.name()] = OperationMethod(engine, method);
  }
  return methods;
}

}  // namespace linalg
