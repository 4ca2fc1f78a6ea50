#include "server/methods/packed_steps.h"

#include <grpcpp/support/byte_buffer.h>

#include "core/graph/key_writer.h"
#include "proto/wire/unknown_fields.h"
#include "server/methods/requests.h"

namespace linalg {
namespace {

absl::Status CheckOnlyRefs(const Step& step) {
  const auto is_ref = [](const std::optional<TensorSpec>& operand) {
    return !operand || std::holds_alternative<RefSource>(operand->source);
  };
  if (step.patterns.empty() && std::ranges::all_of(step.operands, is_ref)) return absl::OkStatus();
  return Error(Reason::kInvalidProgram, "operands must be refs, but step {} has one that is not", Quoted(step.name));
}

absl::StatusOr<std::shared_ptr<const PackedSteps>> Parse(std::string_view bytes, const ProgramLimits& limits) {
  const grpc::Slice slice(bytes.data(), bytes.size());
  v1::RunRequest request;
  const v1::Program& given = *request.mutable_program();
  LINALG_ASSIGN_OR_RETURN(const wire::Payloads payloads,
                          wire::Decode(grpc::ByteBuffer(&slice, 1), *request.mutable_program()));
  LINALG_RETURN_IF_ERROR(wire::CheckAllKnown(given));
  if (given.inputs_size() + given.outputs_size() + given.release_size() > 0 || !given.packed_steps().empty()) {
    return Error(Reason::kInvalidProgram, "its program may have only steps, but has more");
  }
  const auto refuse_shared = [](const v1::SharedBytes& /*bytes*/, Direction /*direction*/) {
    return Error(Reason::kInvalidProgram, "operands must be refs, but this one is not");
  };
  LINALG_ASSIGN_OR_RETURN(Program program, ProgramOfRun(request, {payloads, refuse_shared}, limits));
  constexpr size_t kStepBytes = 1024;
  constexpr size_t kOperandBytes = 256;
  auto packed = std::make_shared<PackedSteps>();
  packed->hash = std::hash<std::string_view>()(bytes);
  packed->bytes = 8 * bytes.size();  // A size of one byte becomes an int64.
  for (const Step& step : program.steps) {
    LINALG_RETURN_IF_ERROR(CheckOnlyRefs(step));
    packed->bytes += kStepBytes + kOperandBytes * step.operands.size();
  }
  packed->steps = std::move(program.steps);
  return packed;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const PackedSteps>> ReadPackedSteps(const wire::Payload& bytes,
                                                                   const std::string& caller, Engine& engine) {
  if (bytes.size > wire::kMaxStructureBytes) {
    return Error(Reason::kTooLarge, "packed_steps may have {}, but has {}", FormatBytes(wire::kMaxStructureBytes),
                 FormatBytes(bytes.size));
  }
  std::string key = std::move(KeyWriter().Add(caller).text());
  const size_t begin = key.size();
  key.resize(begin + bytes.size);
  bytes.CopyTo(reinterpret_cast<std::byte*>(key.data() + begin));
  if (std::shared_ptr<const PackedSteps> known = engine.packed_steps().Find(key)) return known;
  LINALG_ASSIGN_OR_RETURN(
      auto packed, InContext(Parse(std::string_view(key).substr(begin), engine.options().limits), "packed_steps"));
  engine.packed_steps().Add(std::move(key), packed, packed->bytes);
  return packed;
}

}  // namespace linalg
