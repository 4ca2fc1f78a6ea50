// By reflection, so that a new operation needs nothing here.
#include "client/cpp/chunks/step_message.h"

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

// `path` is such as "b" or "a.values". A sparse pattern's tensor is its analysis.
v1::Tensor& MutableOperand(Message& message, std::string_view path) {
  const size_t dot = path.find('.');
  auto& field = MutableField<Message>(message, path.substr(0, dot));
  if (dot != std::string_view::npos) return MutableOperand(field, path.substr(dot + 1));
  if (field.GetDescriptor() == v1::Tensor::descriptor()) return static_cast<v1::Tensor&>(field);
  return *static_cast<v1::SparsePattern&>(field).mutable_analysis();
}

absl::Status SetAttribute(const linalg::Attributes::Entry& entry, Message& request) {
  const FieldDescriptor* field = request.GetDescriptor()->FindFieldByName(entry.first);
  const auto* integer = std::get_if<int64_t>(&entry.second);
  const auto* number = std::get_if<std::complex<double>>(&entry.second);
  const auto is = [&](FieldDescriptor::CppType type) { return field != nullptr && field->cpp_type() == type; };
  if (number != nullptr && field != nullptr && field->message_type() == v1::Scalar::descriptor()) {
    auto& scalar = MutableField<v1::Scalar>(request, entry.first);
    scalar.set_real(number->real());
    scalar.set_imag(number->imag());
  } else if (number != nullptr && is(FieldDescriptor::CPPTYPE_DOUBLE)) {
    if (number->imag() != 0) {
      return Error(Reason::kInvalidParameter, "{} must be real, but has the imaginary part {}", entry.first,
                   number->imag());
    }
    request.GetReflection()->SetDouble(&request, field, number->real());
  } else if (integer != nullptr && is(FieldDescriptor::CPPTYPE_BOOL)) {
    request.GetReflection()->SetBool(&request, field, *integer != 0);
  } else if (integer != nullptr && is(FieldDescriptor::CPPTYPE_ENUM)) {
    request.GetReflection()->SetEnumValue(&request, field, static_cast<int>(*integer));
  } else if (integer != nullptr && is(FieldDescriptor::CPPTYPE_INT64)) {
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
    for (const Argument& operand : step.operands) {
      MutableOperand(request, operand.name).set_ref(graph.nodes[operand.node].ref);
    }
    for (const auto& entry : step.attributes.entries()) LINALG_RETURN_IF_ERROR(SetAttribute(entry, request));
  }
  return absl::OkStatus();
}

}  // namespace linalgd::internal
