#include "proto/wire/unknown_fields.h"

#include <google/protobuf/message.h>
#include <google/protobuf/unknown_field_set.h>

#include <optional>
#include <vector>

#include "core/tensor/error.h"

namespace linalg::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// The rest of the path, and what is wrong at its end.
using Finding = std::optional<std::string>;

Finding FindIn(const Message& message) {
  const auto* reflection = message.GetReflection();
  const auto& unknown = reflection->GetUnknownFields(message);
  if (!unknown.empty()) {
    const int number = unknown.field(0).number();
    const FieldDescriptor* field = message.GetDescriptor()->FindFieldByNumber(number);
    if (field != nullptr) return fmt::format(".{} has another wire type", field->name());
    return fmt::format(" has a field number {}", number);
  }
  std::vector<const FieldDescriptor*> fields;
  reflection->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const FieldDescriptor::CppType kind = field->cpp_type();
    if (kind != FieldDescriptor::CPPTYPE_MESSAGE && kind != FieldDescriptor::CPPTYPE_ENUM) continue;
    const bool repeated = field->is_repeated();
    for (int index = 0, count = repeated ? reflection->FieldSize(message, field) : 1; index < count; ++index) {
      Finding finding;
      if (kind == FieldDescriptor::CPPTYPE_MESSAGE) {
        finding = FindIn(repeated ? reflection->GetRepeatedMessage(message, field, index)
                                  : reflection->GetMessage(message, field));
      } else {
        const int value = repeated ? reflection->GetRepeatedEnumValue(message, field, index)
                                   : reflection->GetEnumValue(message, field);
        if (field->enum_type()->FindValueByNumber(value) == nullptr) finding = fmt::format(" has the value {}", value);
      }
      if (finding) return "." + field->name() + (repeated ? fmt::format("[{}]", index) : "") + *finding;
    }
  }
  return std::nullopt;
}

}  // namespace

absl::Status CheckAllKnown(const Message& message) {
  const Finding finding = FindIn(message);
  if (!finding) return absl::OkStatus();
  return Error(Reason::kUnknownField, "{}{}, which this server does not know; the client may be newer",
               message.GetDescriptor()->name(), *finding);
}

}  // namespace linalg::wire
