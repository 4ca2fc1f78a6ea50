// From the engine's outcomes to reply messages.
#pragma once

#include "core/engine/program.h"
#include "linalg/v1/program.pb.h"
#include "proto/wire/codec.h"

namespace linalg {

void DescribeResident(const std::string& handle, const View& view, v1::Tensor& tensor);

void FillTensor(const Program& program, const OutputTensor& output, v1::Tensor& tensor, wire::Attachments& attachments);

wire::Attachments FillRunResponse(const Program& program, const Outcome& outcome, v1::RunResponse& response);

// `program` is from ProgramOfOperation(), and `response` answers the same request.
wire::Attachments FillOperationResponse(const Program& program, const Outcome& outcome,
                                        google::protobuf::Message& response);

void FillExecution(Device device, const Timing& timing, v1::Execution& execution);

v1::Device ToProto(Device device);

inline double Seconds(std::chrono::nanoseconds time) { return std::chrono::duration<double>(time).count(); }

}  // namespace linalg
