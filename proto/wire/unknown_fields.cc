#include "proto/wire/unknown_fields.h"

#include <google/protobuf/message.h>
#include <google/protobuf/unknown_field_set.h>

#include <optional>

#include "core/tensor/error.h"

namespace linalg::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// The rest of the path, and what is wrong at its end.
using Finding = std::optional<std::string>;

Finding FindIn(const Message& message);

// `index` is -1 unless the field is repeated.
Finding FindInValue(const Message& message, const Reflection* reflection, const FieldDescriptor* field, int index) {
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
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
    // Each question about a field is slow, and Step has a field for every operation.
    if (const auto* choices = field->real_containing_oneof()) {
      i += choices->field_count() - 1;  // They are declared together.
      field = reflection->GetOneofFieldDescriptor(message, choices);
      if (field == nullptr) continue;
    }
    const FieldDescriptor::Type kind = field->type();
    if (kind != FieldDescriptor::TYPE_MESSAGE && kind != FieldDescriptor::TYPE_ENUM) continue;
    if (field->is_repeated()) {
      for (int index = 0, count = reflection->FieldSize(message, field); index < count; ++index) {
        if (const Finding finding = FindInValue(message, reflection, field, index)) {
          return fmt::format(".{}[{}]{}", field->name(), index, *finding);
        }
      }
    } else if (reflection->HasField(message, field)) {
      if (const Finding finding = FindInValue(message, reflection, field, -1)) {
        return fmt::format(".{}{}", field->name(), *finding);
      }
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
