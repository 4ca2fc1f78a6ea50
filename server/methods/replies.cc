#include "server/methods/replies.h"

#include "proto/wire/tensors.h"
#include "server/methods/values.h"

namespace linalg {
namespace {

template <class Field>
Field& MutableField(google::protobuf::Message& message, const std::string& name) {
  const auto* field = message.GetDescriptor()->FindFieldByName(name);
  return static_cast<Field&>(*message.GetReflection()->MutableMessage(&message, field));
}

}  // namespace

void DescribeResident(const std::string& handle, const View& view, v1::Tensor& tensor) {
  wire::Describe(view, tensor);
  tensor.set_handle(handle);
}

void FillTensor(const Program& program, const OutputTensor& output, v1::Tensor& tensor,
                wire::Attachments& attachments) {
  wire::Describe(output.view, tensor);
  if (!output.handle.empty()) {
    tensor.set_handle(output.handle);
  } else if (program.reply_as_doubles && SetValues(output.data, output.view.dtype, tensor)) {
    attachments.Hold(output.data);
  } else {
    tensor.set_data(attachments.Add(output.data));
  }
}

wire::Attachments FillRunResponse(const Program& program, const Outcome& outcome, v1::RunResponse& response) {
  wire::Attachments attachments(outcome.cost.reply_bytes);
  const auto fill = [&](const OutputTensor& output, v1::NamedTensor& named) -> v1::Tensor& {
    named.set_name(output.ref);
    FillTensor(program, output, *named.mutable_tensor(), attachments);
    return *named.mutable_tensor();
  };
  for (size_t i = 0; i < outcome.outputs.size(); ++i) {
    v1::Tensor& tensor = fill(outcome.outputs[i], *response.add_outputs());
    if (const auto* write = std::get_if<WriteOutput>(&program.outputs[i].destination)) {
      // A view of a column-major tensor needs its strides even if they are the usual ones.
      const Dims& strides = outcome.outputs[i].view.strides;
      tensor.mutable_strides()->Assign(strides.begin(), strides.end());
      tensor.set_offset(write->offset);
    }
  }
  for (const OutputTensor& info : outcome.infos) fill(info, *response.add_infos());

  v1::Cost& cost = *response.mutable_cost();
  cost.set_flops(outcome.cost.flops);
  cost.set_working_bytes(outcome.cost.working_bytes);
  cost.set_resident_bytes(outcome.cost.resident_bytes);
  cost.set_reply_bytes(outcome.cost.reply_bytes);
  FillExecution(outcome.device, outcome.timing, *response.mutable_execution());
  return attachments;
}

wire::Attachments FillOperationResponse(const Program& program, const Outcome& outcome,
                                        google::protobuf::Message& response) {
  wire::Attachments attachments(outcome.cost.reply_bytes);
  auto* const applied = dynamic_cast<v1::ApplyResponse*>(&response);
  auto output = outcome.outputs.begin();
  for (const Parameter& result : program.steps[0].operation->signature.results) {
    const std::string name(result.name);
    if (name == "info" && outcome.infos.empty()) continue;
    v1::NamedTensor* const named = applied != nullptr ? applied->add_results() : nullptr;
    if (named != nullptr) named->set_name(name);
    FillTensor(program, name == "info" ? outcome.infos[0] : *output++,
               named != nullptr ? *named->mutable_tensor() : MutableField<v1::Tensor>(response, name), attachments);
  }
  FillExecution(outcome.device, outcome.timing, MutableField<v1::Execution>(response, "execution"));
  return attachments;
}

void FillExecution(Device device, const Timing& timing, v1::Execution& execution) {
  execution.set_device(ToProto(device));
  execution.set_queue_seconds(Seconds(timing.queue));
  execution.set_copy_seconds(Seconds(timing.copy));
  execution.set_compute_seconds(Seconds(timing.compute));
}

v1::Device ToProto(Device device) { return device == Device::kGpu ? v1::DEVICE_GPU : v1::DEVICE_CPU; }

}  // namespace linalg
