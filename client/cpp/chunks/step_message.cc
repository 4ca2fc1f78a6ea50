#include "client/cpp/chunks/step_message.h"

#include "proto/wire/attributes.h"

namespace linalgd::internal {

void DescribeView(const View& view, linalg::v1::Tensor& message) {
  message.mutable_shape()->Add(view.shape.begin(), view.shape.end());
  message.mutable_strides()->Add(view.strides.begin(), view.strides.end());
  message.set_offset(view.offset);
}

void AddSteps(const Graph& graph, const ChunkPlan& plan, const Box& chunk, linalg::v1::Program& program) {
  for (const Step& step : graph.steps) {
    linalg::v1::Step& message = *program.add_steps();
    message.set_name(step.name);
    linalg::v1::ApplyRequest& apply = *message.mutable_apply();
    apply.set_op(std::string(step.operation->name));
    for (const Argument& operand : step.operands) {
      linalg::v1::Operand& input = *apply.add_inputs();
      input.set_name(std::string(operand.name));
      linalg::v1::Tensor& tensor = *input.mutable_tensor();
      tensor.set_ref(graph.nodes[operand.node].ref);  // A sparse pattern's tensor is its analysis.
      if (operand.view) DescribeView(plan.ViewOf(step, operand, chunk), tensor);
    }
    for (const auto& [name, value] : step.attributes.entries()) {
      *apply.add_attributes() = linalg::wire::ToProto(*FindAttribute(step.operation->attributes, name), value);
    }
  }
}

linalg::Buffer PackedStepsOf(const Graph& graph, const ChunkPlan& plan) {
  linalg::Buffer& packed = graph.analysed->packed_steps;
  if (packed.size() > 0) return packed;
  linalg::v1::Program program;
  AddSteps(graph, plan, plan[0], program);
  const auto bytes = std::make_shared<std::string>(program.SerializeAsString());
  return packed = linalg::Buffer({bytes, reinterpret_cast<std::byte*>(bytes->data())}, std::ssize(*bytes));
}

}  // namespace linalgd::internal
