#include "linalg/v1/service.pb.h"
#include "proto/wire/status.h"
#include "server/methods/methods.h"
#include "server/methods/packed_steps.h"
#include "server/methods/replies.h"
#include "server/methods/requests.h"

namespace linalg {
namespace {

using google::protobuf::Message;

// Runs the program that kRead makes of the request, and has kFill write the reply.
template <auto kRead, auto kFill, class Request, class Response>
absl::Status Compute(const Exchange& exchange, const Request& request, Response& response) {
  LINALG_ASSIGN_OR_RETURN(Program program, kRead(request, exchange.data, exchange.engine.options().limits));
  if constexpr (std::is_same_v<Request, v1::RunRequest>) {
    if (const wire::Payload& packed = exchange.data.payloads.Of(request.program().packed_steps()); packed.size > 0) {
      if (!program.steps.empty())
        return Error(Reason::kInvalidProgram, "a program has steps or packed_steps, but this has both");
      LINALG_ASSIGN_OR_RETURN(program.packed, ReadPackedSteps(packed, exchange.call.caller().name, exchange.engine));
    }
  }
  constexpr int64_t kUnchargedBytes = 64 << 10;  // --max-calls bounds these.
  size_t tensors = program.inputs.size();
  for (const Step& step : program.all_steps())
    tensors += step.operands.size() - step.operation->signature.operands.size();
  const int64_t plan_bytes = PlanBytes(tensors, program.all_steps().size(), program.outputs.size());
  LINALG_ASSIGN_OR_RETURN(const Reservation plan,
                          plan_bytes > kUnchargedBytes ? exchange.call.Charge(plan_bytes) : Reservation());
  const absl::StatusOr<Outcome> outcome = exchange.engine.Run(exchange.call.caller(), program);
  exchange.call.NoteProgram(program, outcome);
  if (outcome.ok()) exchange.attachments = kFill(program, *outcome, response);
  return outcome.status();
}

constexpr auto kRun = Compute<ProgramOfRun, FillRunResponse, v1::RunRequest, v1::RunResponse>;
constexpr auto kRunOperation = Compute<ProgramOfOperation, FillOperationResponse, Message, Message>;

// Failures travel in replies, because the status of a stream could overtake the replies before it.
absl::Status Stream(Engine& engine, Call& call) {
  while (true) {
    v1::StreamResponse response;
    wire::Attachments attachments;
    {  // As in Unary().
      v1::StreamRequest request;
      const std::optional<absl::StatusOr<RequestBody>> body = call.Read(request);
      if (!body) return absl::OkStatus();
      absl::Status status = body->status();
      if (status.ok() && request.has_mailboxes()) status = call.UseMailboxes(request.mailboxes());
      if (status.ok()) status = kRun({engine, call, **body, attachments}, request.run(), *response.mutable_result());
      call.NoteAnswer(status);
      if (!status.ok()) *response.mutable_failure() = wire::ToFailure(status);
    }
    LINALG_RETURN_IF_ERROR(call.Write(response, attachments, /*last=*/false));
  }
}

}  // namespace

Methods ComputeMethods(Engine& engine) {
  Methods methods = {{"Run", Unary(engine, kRun)}, {"Stream", std::bind_front(Stream, std::ref(engine))}};
  auto& factory = *google::protobuf::MessageFactory::generated_factory();
  const auto& service = *v1::GetServerInfoRequest::descriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    const auto& method = *service.method(i);
    if (!IsStepRequest(*method.input_type())) continue;
    methods[method.name()] = Unary(engine, kRunOperation, factory.GetPrototype(method.input_type()),
                                   factory.GetPrototype(method.output_type()));
  }
  return methods;
}

}  // namespace linalg
