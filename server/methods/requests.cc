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

// `request` is the message of `field`, which is one of Step's.
absl::StatusOr<const Operation*> OperationOf(const FieldDescriptor& field, const Message& request) {
  const auto* apply = dynamic_cast<const v1::ApplyRequest*>(&request);
  const std::string& name = apply != nullptr ? apply->op() : field.name();
  if (const Operation* operation = FindOperation(name)) return operation;
  if (name.empty()) return Error(Reason::kInvalidParameter, "op is required, but is missing");
  return Error(Reason::kUnknownOperation, "there is no operation called {}; GetServerInfo lists them", Quoted(name));
}

Output ReadOutput(const v1::Output& message) {
  Output output{.ref = message.ref(), .layout = wire::FromProto(message.layout())};
  if (message.has_keep()) output.destination = KeepOutput{IdleExpiryOf(message.keep())};
  if (message.has_write()) output.destination = WriteOutput{message.write().handle(), message.write().offset()};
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
  if (step.operands[*index] || step.patterns.contains(*index)) {
    return Error(Reason::kInvalidParameter, "{} is given twice", name);
  }
  const auto* pattern = dynamic_cast<const v1::SparsePattern*>(&message);
  if (pattern != nullptr && signature.operands[*index].type != Parameter::Type::kPattern) {
    return Error(Reason::kInvalidParameter, "{} must be a tensor, but is a sparse pattern", name);
  }
  absl::StatusOr<PatternSource> source =
      pattern != nullptr ? tensors.Read(*pattern)
                         : absl::StatusOr<PatternSource>(tensors.Read(static_cast<const v1::Tensor&>(message)));
  if (!source.ok()) return WithContext(source.status(), name);
  SetOperand(step, name, *std::move(source));
  return absl::OkStatus();
}

// These two fill in a step's arguments, and return the request's options or null.

absl::StatusOr<const v1::CallOptions*> ReadApply(TensorReader& tensors, const v1::ApplyRequest& request, Step& step) {
  for (const v1::Operand& input : request.inputs()) {
    if (input.value_case() == v1::Operand::VALUE_NOT_SET) {
      return Error(Reason::kInvalidParameter, "the operand {} needs a tensor or a pattern, but has neither",
                   Quoted(input.name()));
    }
    LINALG_RETURN_IF_ERROR(input.has_tensor() ? ReadOperand(tensors, input.name(), input.tensor(), step)
                                              : ReadOperand(tensors, input.name(), input.pattern(), step));
  }
  for (const v1::Attribute& attribute : request.attributes()) {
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

class RequestReader {
 public:
  RequestReader(const wire::Payloads& payloads, const ProgramLimits& limits, bool dry_run)
      : tensors_(payloads, limits, dry_run), limits_(limits) {
    program_.dry_run = dry_run;
  }

  absl::StatusOr<Program> ReadRun(const v1::RunRequest& request) && {
    const v1::CallOptions& options = request.options();
    if (options.keep() || options.has_idle_expiry_seconds() || options.layout() != v1::LAYOUT_UNSPECIFIED) {
      return Error(Reason::kInvalidParameter,
                   "a program's outputs say what to keep, for how long and in which layout, but its options do too");
    }
    const v1::Program& program = request.program();
    LINALG_RETURN_IF_ERROR(limits_.CheckCounts(program.inputs_size(), program.steps_size(), program.outputs_size()));
    for (const v1::NamedTensor& input : program.inputs()) {
      absl::StatusOr<TensorSpec> tensor = tensors_.Read(input.tensor());
      if (!tensor.ok()) return WithContext(tensor.status(), "input " + Quoted(input.name()));
      program_.inputs.push_back({input.name(), *std::move(tensor)});
    }
    for (const v1::Step& step : program.steps()) {
      if (absl::Status status = ReadStep(step); !status.ok()) return WithContext(status, "step " + Quoted(step.name()));
    }
    for (const v1::Output& output : program.outputs()) program_.outputs.push_back(ReadOutput(output));
    program_.release.assign(program.release().begin(), program.release().end());
    return Finish(options);
  }

  absl::StatusOr<Program> ReadOperation(const Operation& operation, const Message& request) && {
    LINALG_ASSIGN_OR_RETURN(const v1::CallOptions* given, AddStep(std::string(operation.name), operation, request));
    const v1::CallOptions& options = given != nullptr ? *given : v1::CallOptions::default_instance();
    LINALG_ASSIGN_OR_RETURN(const Output wanted, OutputOf(options, operation.name));
    for (const Parameter& result : operation.signature.results) {
      if (result.name == "info") continue;
      Output& output = program_.outputs.emplace_back(result.is_report ? Output() : wanted);
      output.ref = fmt::format("{}.{}", operation.name, result.name);
    }
    return Finish(options);
  }

 private:
  absl::Status ReadStep(const v1::Step& step) {
    const FieldDescriptor* field = v1::Step::descriptor()->FindFieldByNumber(step.operation_case());
    if (field == nullptr) return Error(Reason::kInvalidProgram, "a step needs an operation, but has none");
    const Message& request = v1::Step::GetReflection()->GetMessage(step, field);
    LINALG_ASSIGN_OR_RETURN(const Operation* operation, OperationOf(*field, request));
    LINALG_ASSIGN_OR_RETURN(const v1::CallOptions* options, AddStep(step.name(), *operation, request));
    if (options == nullptr) return absl::OkStatus();
    return Error(Reason::kInvalidProgram, "options belong to the whole call, but this step has its own");
  }

  // Returns the request's options, or null.
  absl::StatusOr<const v1::CallOptions*> AddStep(std::string name, const Operation& operation, const Message& request) {
    Step& step = program_.steps.emplace_back(Step{.name = std::move(name), .operation = &operation});
    step.operands.resize(operation.signature.operands.size());
    const auto* apply = dynamic_cast<const v1::ApplyRequest*>(&request);
    auto options = apply != nullptr ? ReadApply(tensors_, *apply, step) : ReadTyped(tensors_, request, step);
    if (!options.ok()) return WithContext(options.status(), operation.name);
    return options;
  }

  Program Finish(const v1::CallOptions& options) {
    ApplyOptions(options, tensors_, program_);
    return std::move(program_);
  }

  TensorReader tensors_;
  const ProgramLimits& limits_;
  Program program_;
};

}  // namespace

absl::StatusOr<Program> ProgramOfRun(const v1::RunRequest& request, const wire::Payloads& payloads,
                                     const ProgramLimits& limits) {
  return RequestReader(payloads, limits, request.dry_run()).ReadRun(request);
}

absl::StatusOr<Program> ProgramOfOperation(const Message& request, const wire::Payloads& payloads,
                                           const ProgramLimits& limits) {
  LINALG_ASSIGN_OR_RETURN(const Operation* operation, OperationOf(*StepFieldOf(*request.GetDescriptor()), request));
  return RequestReader(payloads, limits, /*dry_run=*/false).ReadOperation(*operation, request);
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
