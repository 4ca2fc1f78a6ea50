#include "server/methods/replies.h"

#include <algorithm>

#include "proto/wire/tensors.h"
#include "server/methods/values.h"

namespace linalg {
namespace {

template <class Field>
Field& MutableField(google::protobuf::Message& message, const std::string& name) {
  const auto* field = message.GetDescriptor()->FindFieldByName(name);
  return static_cast<Field&>(*message.GetReflection()->MutableMessage(&message, field));
}

// Absent if the list would be longer than the tensor. No data stands for all zeros.
std::optional<OutputTensor> NonzerosOf(const OutputTensor& output) {
  const std::span elements(reinterpret_cast<const int32_t*>(output.data.data()), output.data.size() / sizeof(int32_t));
  const int64_t count = std::ssize(elements) - std::ranges::count(elements, 0);
  const View view = View::Dense(DType::kInt64, {count, 2});
  if (view.bytes() > output.view.bytes()) return std::nullopt;
  const auto pairs = std::make_shared<std::vector<int64_t>>();
  pairs->reserve(2 * count);
  for (int64_t i = 0; std::ssize(*pairs) < 2 * count; ++i) {
    if (elements[i] != 0) pairs->insert(pairs->end(), {i, elements[i]});
  }
  return OutputTensor{.view = view, .data = {{pairs, reinterpret_cast<std::byte*>(pairs->data())}, view.bytes()}};
}

void FillOutput(const Program& program, const Output& request, const OutputTensor& output, v1::NamedTensor& named,
                wire::Attachments& attachments) {
  named.set_name(output.ref);
  v1::Tensor& tensor = *named.mutable_tensor();
  const auto* returned = program.dry_run ? nullptr : std::get_if<ReturnOutput>(&request.destination);
  if (returned != nullptr && returned->shared) {
    wire::Describe(output.view, tensor);
    std::byte* const place = returned->shared->data();
    if (output.data.data() != place) std::copy_n(output.data.data(), output.data.size(), place);
  } else if (const auto list = returned != nullptr && returned->nonzeros ? NonzerosOf(output) : std::nullopt) {
    wire::Describe(output.view, tensor);
    FillTensor(program, *list, *named.mutable_nonzeros(), attachments);
    attachments.Hold(output.data);
  } else {
    FillTensor(program, output, tensor, attachments);
  }
  if (const auto* write = std::get_if<WriteOutput>(&request.destination)) {
    // A view of a column-major tensor needs its strides even if they are the usual ones.
    tensor.mutable_strides()->Assign(output.view.strides.begin(), output.view.strides.end());
    tensor.set_offset(write->offset);
  }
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
  for (size_t i = 0; i < outcome.outputs.size(); ++i) {
    FillOutput(program, program.outputs[i], outcome.outputs[i], *response.add_outputs(), attachments);
  }
  for (const OutputTensor& info : outcome.infos) FillOutput(program, {}, info, *response.add_infos(), attachments);

  v1::Cost& cost = *response.mutable_cost();
  cost.set_flops(outcome.cost.flops);
  cost.set_working_bytes(outcome.cost.working_bytes);
  cost.set_resident_bytes(outcome.cost.resident_bytes);
  cost.set_reply_bytes(outcome.cost.reply_bytes);
  for (const GroupSummary& group : outcome.groups) {
    v1::FusedGroup& message = *response.add_groups();
    for (const std::string_view operation : group.operations) message.add_operations(std::string(operation));
    message.set_items(group.items);
    message.set_flops(group.flops);
    message.set_bytes(group.bytes);
    message.set_unfused_bytes(group.unfused_bytes);
  }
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
