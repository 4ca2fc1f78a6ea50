#include "proto/wire/unknown_fields.h"

#include <google/protobuf/message.h>
#include <google/protobuf/unknown_field_set.h>

#include <optional>

#include "core/tensor/error.h"

namespace linalg::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// The rest of the path, and what is wrong at its end.
using Finding = std::optional<std::string>;

Finding FindIn(const Message& message);

// `index` is -1 unless the field is repeated.
Finding FindInValue(const Message& message, const FieldDescriptor* field, int index) {
  const auto* reflection = message.GetReflection();
  if (field->message_type() != nullptr) {
    return FindIn(index < 0 ? reflection->GetMessage(message, field)
                            : reflection->GetRepeatedMessage(message, field, index));
  }
  const int value =
      index < 0 ? reflection->GetEnumValue(message, field) : reflection->GetRepeatedEnumValue(message, field, index);
  if (field->enum_type()->FindValueByNumber(value) != nullptr) return std::nullopt;
  return fmt::format(" has the value {}", value);
}

Finding FindIn(const Message& message) {
  const auto* reflection = message.GetReflection();
  const auto& unknown = reflection->GetUnknownFields(message);
  const auto* type = message.GetDescriptor();
  if (!unknown.empty()) {
    const int number = unknown.field(0).number();
    const FieldDescriptor* field = type->FindFieldByNumber(number);
    if (field != nullptr) return fmt::format(".{} has another wire type", field->name());
    return fmt::format(" has a field number {}", number);
  }
  for (int i = 0; i < type->field_count(); ++i) {
    const FieldDescriptor* field = type->field(i);
    if (field->message_type() == nullptr && field->enum_type() == nullptr) continue;
    if (field->is_repeated()) {
      for (int index = 0; index < reflection->FieldSize(message, field); ++index) {
        if (const Finding finding = FindInValue(message, field, index)) {
          return fmt::format(".{}[{}]{}", field->name(), index, *finding);
        }
      }
    } else if (reflection->HasField(message, field)) {
      if (const Finding finding = FindInValue(message, field, -1)) return "." + field->name() + *finding;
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
