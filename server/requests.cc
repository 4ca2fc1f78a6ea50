// An operation's message is read by reflection: its tensors are the operands of the same names, and its other fields
// are attributes. So a new operation needs nothing here.
#include "server/requests.h"

#include <fmt/format.h>

#include "core/ops/registry.h"
#include "core/tensor/error.h"
#include "proto/wire/tensors.h"
#include "server/values.h"

namespace linalg {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

absl::Status CheckOneSource(const v1::Tensor& tensor) {
  absl::InlinedVector<std::string_view, 4> sources;
  if (!tensor.data().empty()) sources.emplace_back("data");
  if (!tensor.values().empty()) sources.emplace_back("values");
  if (!tensor.handle().empty()) sources.emplace_back("handle");
  if (!tensor.ref().empty()) sources.emplace_back("ref");
  if (sources.size() <= 1) return absl::OkStatus();
  return Error(Reason::kInvalidTensor, "a tensor has one source, but this has {}", fmt::join(sources, " and "));
}

// The engine would speak of bytes of data, which the caller did not send.
absl::Status CheckValueCount(const TensorSpec& spec, DType dtype, int64_t count) {
  if (!spec.strides.empty() || spec.offset) return absl::OkStatus();
  LINALG_RETURN_IF_ERROR(CheckShape(spec.shape));
  const int64_t needed = ElementCount(spec.shape) * (IsComplex(dtype) ? 2 : 1);
  if (count == needed) return absl::OkStatus();
  if (count == 0) {
    return Error(Reason::kInvalidTensor, "a tensor of shape {} needs data, values, a handle or a ref, but has none",
                 FormatDims(spec.shape));
  }
  return Error(Reason::kInvalidTensor, "{} of shape {} needs {} values, but has {}", NameOf(dtype),
               FormatDims(spec.shape), needed, count);
}

void SetAttribute(const Message& request, const FieldDescriptor& field, Attributes& attributes) {
  const auto& reflection = *request.GetReflection();
  if (field.message_type() != nullptr) {
    const auto& scalar = static_cast<const v1::Scalar&>(reflection.GetMessage(request, &field));
    attributes.Set(field.name(), std::complex(scalar.real(), scalar.imag()));
  } else if (field.enum_type() != nullptr) {
    attributes.Set(field.name(), reflection.GetEnumValue(request, &field));
  } else {
    attributes.Set(field.name(), reflection.GetInt64(request, &field));
  }
}

Output OutputOf(const v1::Output& message) {
  Output output{.ref = message.ref(), .layout = wire::FromProto(message.layout())};
  if (message.has_keep()) output.destination = KeepOutput{IdleExpiryOf(message.keep())};
  if (message.has_write()) output.destination = WriteOutput{message.write().handle(), message.write().offset()};
  return output;
}

// By blocks of a fixed size, because a repeat of a request may arrive in other pieces.
size_t HashOf(const wire::Payload& payload) {
  constexpr size_t kBlockBytes = 16 << 10;
  size_t hash = 0;
  std::string block;
  const auto absorb = [&] {
    hash = std::hash<std::string>()(block.append(reinterpret_cast<const char*>(&hash), sizeof hash));
    block.clear();
  };
  for (std::span<const std::byte> piece : payload.pieces) {
    while (!piece.empty()) {
      const size_t count = std::min(piece.size(), kBlockBytes - block.size());
      block.append(reinterpret_cast<const char*>(piece.data()), count);
      piece = piece.subspan(count);
      if (block.size() == kBlockBytes) absorb();
    }
  }
  absorb();
  return hash;
}

class RequestReader {
 public:
  RequestReader(const wire::Payloads& payloads, const ProgramLimits& limits, bool dry_run)
      : payloads_(payloads), limits_(limits) {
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
      absl::StatusOr<TensorSpec> tensor = ReadTensor(input.tensor());
      if (!tensor.ok()) return WithContext(tensor.status(), "input " + Quoted(input.name()));
      program_.inputs.push_back({input.name(), *std::move(tensor)});
    }
    for (const v1::Step& step : program.steps()) {
      if (absl::Status status = ReadStep(step); !status.ok()) return WithContext(status, "step " + Quoted(step.name()));
    }
    for (const v1::Output& output : program.outputs()) program_.outputs.push_back(OutputOf(output));
    program_.release.assign(program.release().begin(), program.release().end());
    return Finish(options);
  }

  absl::StatusOr<Program> ReadOperation(const Operation& operation, const Message& request) && {
    LINALG_ASSIGN_OR_RETURN(const v1::CallOptions* given, AddStep(std::string(operation.name), operation, request));
    const v1::CallOptions& options = given != nullptr ? *given : v1::CallOptions::default_instance();
    if (options.has_idle_expiry_seconds() && !options.keep()) {
      return Error(Reason::kInvalidParameter, "{}: idle_expiry_seconds is for kept results, but keep is not set",
                   operation.name);
    }
    for (const Parameter& result : operation.signature.results) {
      if (result.name == "info") continue;
      Output& output = program_.outputs.emplace_back();
      output.ref = fmt::format("{}.{}", operation.name, result.name);
      output.layout = wire::FromProto(options.layout());
      output.layout_only_if_matrices = true;
      if (options.keep()) output.destination = KeepOutput{IdleExpiryOf(options)};
    }
    return Finish(options);
  }

 private:
  absl::StatusOr<TensorSpec> ReadTensor(const v1::Tensor& tensor) {
    LINALG_RETURN_IF_ERROR(CheckOneSource(tensor));
    LINALG_RETURN_IF_ERROR(limits_.CheckRank(tensor.shape_size()));
    TensorSpec spec{.dtype = wire::FromProto(tensor.dtype()),
                    .shape = {tensor.shape().begin(), tensor.shape().end()},
                    .strides = {tensor.strides().begin(), tensor.strides().end()},
                    .offset = tensor.has_offset() ? std::optional(tensor.offset()) : std::nullopt};
    if (!tensor.handle().empty()) {
      spec.source = HandleSource{tensor.handle()};
    } else if (!tensor.ref().empty()) {
      spec.source = RefSource{tensor.ref()};
    } else if (!tensor.data().empty()) {
      saw_data_ = true;
      spec.source = DataOf(payloads_.Of(tensor.data()));
    } else {
      // An empty tensor that names no type is written the way people write values.
      saw_values_ = saw_values_ || !tensor.values().empty() || !spec.dtype;
      const DType dtype = spec.dtype.emplace(spec.dtype.value_or(DType::kFloat64));
      const std::span values(tensor.values().data(), tensor.values().size());
      if (!values.empty() || !program_.dry_run) LINALG_RETURN_IF_ERROR(CheckValueCount(spec, dtype, values.size()));
      LINALG_ASSIGN_OR_RETURN(spec.source, DataFromValues(values, dtype));
    }
    return spec;
  }

  absl::Status ReadStep(const v1::Step& step) {
    const FieldDescriptor* field = v1::Step::descriptor()->FindFieldByNumber(step.operation_case());
    if (field == nullptr) return Error(Reason::kInvalidProgram, "a step needs an operation, but has none");
    const Message& request = v1::Step::GetReflection()->GetMessage(step, field);
    LINALG_ASSIGN_OR_RETURN(const v1::CallOptions* options,
                            AddStep(step.name(), *FindOperation(field->name()), request));
    if (options == nullptr) return absl::OkStatus();
    return Error(Reason::kInvalidProgram, "options belong to the whole call, but this step has its own");
  }

  // Returns the request's options, or null.
  absl::StatusOr<const v1::CallOptions*> AddStep(std::string name, const Operation& operation, const Message& request) {
    Step& step = program_.steps.emplace_back(Step{.name = std::move(name), .operation = &operation});
    step.operands.resize(operation.signature.operands.size());
    const v1::CallOptions* options = nullptr;
    const auto& reflection = *request.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    reflection.ListFields(request, &fields);
    for (const FieldDescriptor* field : fields) {
      if (field->message_type() == v1::CallOptions::descriptor()) {
        options = &static_cast<const v1::CallOptions&>(reflection.GetMessage(request, field));
      } else if (const std::optional<size_t> operand = FindParameter(operation.signature.operands, field->name())) {
        auto tensor = ReadTensor(static_cast<const v1::Tensor&>(reflection.GetMessage(request, field)));
        if (!tensor.ok()) return WithContext(tensor.status(), fmt::format("{}: {}", operation.name, field->name()));
        step.operands[*operand] = *std::move(tensor);
      } else {
        SetAttribute(request, *field, step.attributes);
      }
    }
    return options;
  }

  Program Finish(const v1::CallOptions& options) {
    program_.device = FromProto(options.device());
    program_.omit_info = options.omit_info();
    program_.request_id = options.request_id();
    program_.reply_as_doubles = options.encoding() == v1::ENCODING_UNSPECIFIED
                                    ? saw_values_ && !saw_data_
                                    : options.encoding() == v1::ENCODING_VALUES;
    return std::move(program_);
  }

  const wire::Payloads& payloads_;
  const ProgramLimits& limits_;
  Program program_;
  bool saw_data_ = false;
  bool saw_values_ = false;
};

}  // namespace

absl::StatusOr<Program> ProgramOfRun(const v1::RunRequest& request, const wire::Payloads& payloads,
                                     const ProgramLimits& limits) {
  return RequestReader(payloads, limits, request.dry_run()).ReadRun(request);
}

absl::StatusOr<Program> ProgramOfOperation(const Operation& operation, const Message& request,
                                           const wire::Payloads& payloads, const ProgramLimits& limits) {
  return RequestReader(payloads, limits, /*dry_run=*/false).ReadOperation(operation, request);
}

const Operation* OperationOfRequest(const google::protobuf::Descriptor& type) {
  const auto* choices = v1::Step::descriptor()->FindOneofByName("operation");
  for (int i = 0; i < choices->field_count(); ++i) {
    if (choices->field(i)->message_type() == &type) return FindOperation(choices->field(i)->name());
  }
  return nullptr;
}

InlineData DataOf(const wire::Payload& payload) {
  return {payload.size, [&payload](std::byte* destination) { payload.CopyTo(destination); },
          [&payload] { return HashOf(payload); }};
}

std::optional<Device> FromProto(v1::Device device) {
  if (device == v1::DEVICE_UNSPECIFIED) return std::nullopt;
  return device == v1::DEVICE_GPU ? Device::kGpu : Device::kCpu;
}

}  // namespace linalg
