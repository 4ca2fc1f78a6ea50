// The methods of linalg.v1.LinearAlgebra. They decode, call the engine and encode; what they are given outlives them.
#pragma once

#include "absl/synchronization/notification.h"
#include "server/calls/call.h"
#include "server/settings.h"

namespace linalg {

// One request in hand. What an answer puts in its reply's `bytes` fields goes in `attachments`.
struct Exchange {
  Engine& engine;
  Call& call;
  const wire::Payloads& payloads;
  wire::Attachments& attachments;
};

// A method of one request and one reply, whose types are those of the prototypes.
template <class Request, class Response>
Method Unary(Engine& engine, absl::Status (*answer)(const Exchange&, const Request&, Response&),
             const Request* request_type = &Request::default_instance(),
             const Response* response_type = &Response::default_instance()) {
  return [=, &engine](Call& call) -> absl::Status {
    const std::unique_ptr<Response> response(response_type->New());
    wire::Attachments attachments;
    {  // The request is freed before the reply is written, however slowly that goes.
      const std::unique_ptr<Request> request(request_type->New());
      LINALG_ASSIGN_OR_RETURN(const RequestBody body, call.ReadOne(*request));
      LINALG_RETURN_IF_ERROR(answer({engine, call, body.payloads, attachments}, *request, *response));
    }
    return call.Write(*response, attachments, /*last=*/true);
  };
}

// Run, Stream and one method for each operation.
Methods ComputeMethods(Engine& engine);

// Allocate, Upload, Download, Release and ListTensors.
Methods ResidentMethods(Engine& engine);

// AnalyzeSparse and ConvertSparse.
Methods PatternMethods(Engine& engine);

Methods ReflectionMethods();

// gRPC's own health service would be outside the daemon's limits and its watchdog. This one is SERVING until
// `draining`.
Methods HealthMethods(const absl::Notification& draining);

Method ServerInfoMethod(Engine& engine, const MemoryBudget& receive_memory, const Settings& settings);

}  // namespace linalg
