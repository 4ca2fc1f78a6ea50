// A typed request is read by reflection, as the Apply that it stands for: its tensors and sparse matrices are the
// operands of the same names, and its other fields are attributes.
#include "server/methods/requests.h"

#include <fmt/format.h>

#include "core/ops/registry.h"
#include "core/tensor/error.h"
#include "proto/wire/attributes.h"
#include "proto/wire/tensors.h"

namespace linalg {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

absl::StatusOr<AttributeValue> ValueOfField(const Message& request, const FieldDescriptor& field) {
  const auto& reflection = *request.GetReflection();
  if (!field.is_repeated()) {
    if (field.message_type() == v1::Scalar::descriptor()) {
      const auto& scalar = static_cast<const v1::Scalar&>(reflection.GetMessage(request, &field));
      return AttributeValue(std::complex(scalar.real(), scalar.imag()));
    }
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_ENUM: {
        const int number = reflection.GetEnumValue(request, &field);
        return field.enum_type() == v1::Dtype_descriptor() ? AttributeValue(static_cast<DType>(number))
                                                           : AttributeValue(static_cast<ChoiceNumber>(number));
      }
      case FieldDescriptor::CPPTYPE_BOOL:
        return AttributeValue(reflection.GetBool(request, &field));
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return AttributeValue(std::complex(reflection.GetDouble(request, &field)));
      case FieldDescriptor::CPPTYPE_INT64:
        return AttributeValue(reflection.GetInt64(request, &field));
      default:
        break;
    }
  }
  return Error(Reason::kUnknownField, "this server cannot read {}", field.full_name());
}

bool IsOperand(const FieldDescriptor& field) {
  const auto* type = field.message_type();
  return !field.is_repeated() && (type == v1::Tensor::descriptor() || type == v1::SparsePattern::descriptor() ||
                                  type == v1::SparseMatrix::descriptor());
}

// Null for a request that is neither an Apply nor a typed step.
const FieldDescriptor* StepFieldOf(const google::protobuf::Descriptor& request) {
  const auto* choices = v1::Step::descriptor()->FindOneofByName("operation");
  for (int i = 0; i < choices->field_count(); ++i) {
    if (choices->field(i)->message_type() == &request) return choices->field(i);
  }
  return nullptr;
}

absl::StatusOr<Output> ReadOutput(const v1::Output& message, const RequestData& data) {
  Output output{.ref = message.ref(), .layout = wire::FromProto(message.layout())};
  if (message.has_keep()) output.destination = KeepOutput{IdleExpiryOf(message.keep()), message.keep().temporary()};
  if (message.has_write()) output.destination = WriteOutput{message.write().handle(), message.write().offset()};
  if (message.nonzeros()) output.destination = ReturnOutput{.nonzeros = true};
  if (message.has_shared()) {
    LINALG_ASSIGN_OR_RETURN(Buffer shared, data.find_shared(message.shared(), Direction::kSent));
    output.destination = ReturnOutput{.shared = std::move(shared)};
  }
  return output;
}

// `message` is a Tensor, a SparsePattern or a SparseMatrix.
absl::Status ReadOperand(TensorReader& tensors, const std::string& name, const Message& message, Step& step) {
  if (const auto* matrix = dynamic_cast<const v1::SparseMatrix*>(&message)) {
    if (matrix->has_values()) LINALG_RETURN_IF_ERROR(ReadOperand(tensors, name + ".values", matrix->values(), step));
    return matrix->has_pattern() ? ReadOperand(tensors, name + ".pattern", matrix->pattern(), step) : absl::OkStatus();
  }
  const Signature& signature = step.operation->signature;
  const std::optional<size_t> index = FindParameter(signature.operands, name);
  if (!index) {
    return Error(Reason::kUnknownField, "there is no operand called {} in {}", Quoted(name), signature.text);
  }
  const bool is_repeat = step.operands[*index] || step.patterns.contains(*index);
  if (is_repeat && !signature.operands[*index].repeats)
    return Error(Reason::kInvalidParameter, "{} is given twice", name);
  if (step.operands.size() == kMaxOperands) {
    return Error(Reason::kTooLarge, "a step may have {} operands, but this has more", kMaxOperands);
  }
  const auto* pattern = dynamic_cast<const v1::SparsePattern*>(&message);
  if (pattern != nullptr && signature.operands[*index].type != Parameter::Type::kPattern) {
    return Error(Reason::kInvalidParameter, "{} must be a tensor, but is a sparse pattern", name);
  }
  absl::StatusOr<PatternSource> source =
      pattern != nullptr ? tensors.Read(*pattern)
                         : absl::StatusOr<PatternSource>(tensors.Read(static_cast<const v1::Tensor&>(message)));
  if (!source.ok()) return WithContext(source.status(), name);
  if (is_repeat) {
    step.operands.emplace_back(std::get<TensorSpec>(*std::move(source)));
  } else {
    SetOperand(step, name, *std::move(source));
  }
  return absl::OkStatus();
}

// These two fill in a step's arguments, and return the request's options or null.

absl::StatusOr<const v1::CallOptions*> ReadApply(TensorReader& tensors, const v1::ApplyRequest& request, Step& step) {
  for (const v1::Operand& input : request.inputs()) {
    if (input.name().empty()) return Error(Reason::kInvalidParameter, "an operand needs a name, but has none");
    if (input.value_case() == v1::Operand::VALUE_NOT_SET) {
      return Error(Reason::kInvalidParameter, "the operand {} needs a tensor or a pattern, but has neither",
                   Quoted(input.name()));
    }
    LINALG_RETURN_IF_ERROR(input.has_tensor() ? ReadOperand(tensors, input.name(), input.tensor(), step)
                                              : ReadOperand(tensors, input.name(), input.pattern(), step));
  }
  for (const v1::Attribute& attribute : request.attributes()) {
    if (attribute.name().empty()) return Error(Reason::kInvalidParameter, "an attribute needs a name, but has none");
    // Binding would refuse it too, but only after a long list of names had been compared with one another.
    LINALG_RETURN_IF_ERROR(CheckDeclared(step.operation->attributes, attribute.name()));
    if (step.attributes.IsGiven(attribute.name())) {
      return Error(Reason::kInvalidParameter, "{} is given twice", attribute.name());
    }
    LINALG_ASSIGN_OR_RETURN(AttributeValue value, wire::ValueOf(attribute));
    step.attributes.Set(attribute.name(), std::move(value));
  }
  return request.has_options() ? &request.options() : nullptr;
}

absl::StatusOr<const v1::CallOptions*> ReadTyped(TensorReader& tensors, const Message& request, Step& step) {
  const v1::CallOptions* options = nullptr;
  const auto& reflection = *request.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(request, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == v1::CallOptions::descriptor()) {
      options = &static_cast<const v1::CallOptions&>(reflection.GetMessage(request, field));
    } else if (IsOperand(*field)) {
      LINALG_RETURN_IF_ERROR(ReadOperand(tensors, field->name(), reflection.GetMessage(request, field), step));
    } else {
      LINALG_ASSIGN_OR_RETURN(AttributeValue value, ValueOfField(request, *field));
      step.attributes.Set(field->name(), std::move(value));
    }
  }
  return options;
}

// Appends a step without a name. `request` is the message of `field`, which is one of Step's. Returns as those above.
absl::StatusOr<const v1::CallOptions*> AddStep(TensorReader& tensors, const FieldDescriptor& field,
                                               const Message& request, Program& program) {
  const auto* apply = dynamic_cast<const v1::ApplyRequest*>(&request);
  const std::string& name = apply != nullptr ? apply->op() : field.name();
  if (name.empty()) return Error(Reason::kInvalidParameter, "op is required, but is missing");
  Step& step = program.steps.emplace_back(Step{.operation = FindOperation(name)});
  if (step.operation == nullptr) {
    return Error(Reason::kUnknownOperation, "there is no operation called {}; GetServerInfo lists them", Quoted(name));
  }
  step.operands.resize(step.operation->signature.operands.size());
  return InContext(apply != nullptr ? ReadApply(tensors, *apply, step) : ReadTyped(tensors, request, step), "{}", name);
}

absl::Status ReadStep(TensorReader& tensors, const v1::Step& step, Program& program) {
  const FieldDescriptor* field = v1::Step::descriptor()->FindFieldByNumber(step.operation_case());
  if (field == nullptr) return Error(Reason::kInvalidProgram, "a step needs an operation, but has none");
  const Message& request = v1::Step::GetReflection()->GetMessage(step, field);
  LINALG_ASSIGN_OR_RETURN(const v1::CallOptions* options, AddStep(tensors, *field, request, program));
  program.steps.back().name = step.name();
  if (options == nullptr) return absl::OkStatus();
  return Error(Reason::kInvalidProgram, "options belong to the whole call, but this step has its own");
}

}  // namespace

absl::StatusOr<Program> ProgramOfRun(const v1::RunRequest& request, const RequestData& data,
                                     const ProgramLimits& limits) {
  const v1::CallOptions& options = request.options();
  if (options.keep() || options.has_idle_expiry_seconds() || options.layout() != v1::LAYOUT_UNSPECIFIED) {
    return Error(Reason::kInvalidParameter,
                 "a program's outputs say what to keep, for how long and in which layout, but its options do too");
  }
  const v1::Program& given = request.program();
  LINALG_RETURN_IF_ERROR(limits.CheckCounts(given.inputs_size(), given.steps_size(), given.outputs_size()));
  TensorReader tensors(data, limits, request.dry_run());
  Program program{.release = {given.release().begin(), given.release().end()}, .dry_run = request.dry_run()};
  for (const v1::NamedTensor& input : given.inputs()) {
    absl::StatusOr<TensorSpec> tensor = tensors.Read(input.tensor());
    if (!tensor.ok()) return WithContext(tensor.status(), "input " + Quoted(input.name()));
    program.inputs.push_back({input.name(), *std::move(tensor)});
  }
  for (const v1::Step& step : given.steps()) {
    const absl::Status status = ReadStep(tensors, step, program);
    if (!status.ok()) return WithContext(status, "step " + Quoted(step.name()));
  }
  for (const v1::Output& output : given.outputs()) {
    absl::StatusOr<Output> read = ReadOutput(output, data);
    if (!read.ok()) return WithContext(read.status(), "output " + Quoted(output.ref()));
    program.outputs.push_back(*std::move(read));
  }
  ApplyOptions(options, tensors, program);
  return program;
}

absl::StatusOr<Program> ProgramOfOperation(const Message& request, const RequestData& data,
                                           const ProgramLimits& limits) {
  TensorReader tensors(data, limits);
  Program program;
  LINALG_ASSIGN_OR_RETURN(const auto* given,
                          AddStep(tensors, *StepFieldOf(*request.GetDescriptor()), request, program));
  const Operation& operation = *program.steps[0].operation;
  program.steps[0].name = operation.name;
  const v1::CallOptions& options = given != nullptr ? *given : v1::CallOptions::default_instance();
  LINALG_ASSIGN_OR_RETURN(const Output wanted, OutputOf(options, operation.name));
  for (const Parameter& result : operation.signature.results) {
    if (result.name == "info") continue;
    Output& output = program.outputs.emplace_back(result.is_report ? Output() : wanted);
    output.ref = fmt::format("{}.{}", operation.name, result.name);
  }
  ApplyOptions(options, tensors, program);
  return program;
}

bool IsStepRequest(const google::protobuf::Descriptor& type) { return StepFieldOf(type) != nullptr; }

absl::StatusOr<Output> OutputOf(const v1::CallOptions& options, std::string_view context) {
  if (options.has_idle_expiry_seconds() && !options.keep()) {
    return Error(Reason::kInvalidParameter, "{}: idle_expiry_seconds is for kept results, but keep is not set",
                 context);
  }
  Output output{.layout = wire::FromProto(options.layout()), .layout_only_if_matrices = true};
  if (options.keep()) output.destination = KeepOutput{IdleExpiryOf(options)};
  return output;
}

void ApplyOptions(const v1::CallOptions& options, const TensorReader& tensors, Program& program) {
  program.device = FromProto(options.device());
  program.omit_info = options.omit_info();
  program.request_id = options.request_id();
  program.reply_as_doubles = options.encoding() == v1::ENCODING_UNSPECIFIED ? tensors.saw_only_values()
                                                                            : options.encoding() == v1::ENCODING_VALUES;
}

std::optional<Device> FromProto(v1::Device device) {
  if (device == v1::DEVICE_UNSPECIFIED) return std::nullopt;
  return device == v1::DEVICE_GPU ? Device::kGpu : Device::kCpu;
}

}  // namespace linalg
