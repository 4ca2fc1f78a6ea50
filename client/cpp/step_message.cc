// By reflection, so that a new operation needs nothing here.
#include "client/cpp/step_message.h"

namespace linalgd::internal {
namespace {

namespace v1 = linalg::v1;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

template <class Field>
Field& MutableField(Message& message, std::string_view name) {
  const FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(std::string(name));
  return static_cast<Field&>(*message.GetReflection()->MutableMessage(&message, field));
}

absl::Status SetAttribute(const linalg::Attributes::Entry& entry, Message& request) {
  const FieldDescriptor* field = request.GetDescriptor()->FindFieldByName(entry.first);
  const auto* integer = std::get_if<int64_t>(&entry.second);
  if (field != nullptr && integer == nullptr && field->message_type() == v1::Scalar::descriptor()) {
    auto& scalar = MutableField<v1::Scalar>(request, entry.first);
    scalar.set_real(std::get<std::complex<double>>(entry.second).real());
    scalar.set_imag(std::get<std::complex<double>>(entry.second).imag());
  } else if (field != nullptr && integer != nullptr && field->enum_type() != nullptr) {
    request.GetReflection()->SetEnumValue(&request, field, static_cast<int>(*integer));
  } else if (field != nullptr && integer != nullptr && field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    request.GetReflection()->SetInt64(&request, field, *integer);
  } else {
    return Error(Reason::kInvalidParameter, "{} has no {} attribute called {}", request.GetDescriptor()->name(),
                 integer != nullptr ? "integer" : "floating-point", linalg::Quoted(entry.first));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AddSteps(const Graph& graph, v1::Program& program) {
  for (const Step& step : graph.steps) {
    v1::Step& message = *program.add_steps();
    message.set_name(step.name);
    auto& request = MutableField<Message>(message, step.operation->name);
    for (const Port& operand : step.operands) {
      MutableField<v1::Tensor>(request, operand.name).set_ref(graph.nodes[operand.node].ref);
    }
    for (const auto& entry : step.attributes.entries()) LINALG_RETURN_IF_ERROR(SetAttribute(entry, request));
  }
  return absl::OkStatus();
}

}  // namespace linalgd::internal
