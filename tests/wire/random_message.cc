#include "tests/wire/random_message.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "linalg/v1/service.pb.h"

namespace linalg::test {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

}  // namespace

std::unique_ptr<Message> RandomMessages::Any() {
  const auto& service = *v1::GetServerInfoRequest::descriptor()->file()->service(0);
  const auto& method = *service.method(Below(service.method_count()));
  const Descriptor* type = OneIn(2) ? method.input_type() : method.output_type();
  std::unique_ptr<Message> message(google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  Fill(*message);
  return message;
}

std::string RandomMessages::Bytes(size_t size) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random_());
  return bytes;
}

void RandomMessages::Fill(Message& message) {
  const Descriptor& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    for (size_t count = Below(type.field(i)->is_repeated() ? 4 : 2); count > 0; --count) {
      AddValue(message, type.field(i));
    }
  }
}

void RandomMessages::AddValue(Message& message, const FieldDescriptor* field) {
  const Reflection& reflection = *message.GetReflection();
  const auto put = [&](auto set, auto add, const auto& value) {
    (reflection.*(field->is_repeated() ? add : set))(&message, field, value);
  };
  const uint64_t bits = random_();
  const auto integer = static_cast<int64_t>(bits) >> Below(64);
  switch (field->type()) {
    case FieldDescriptor::TYPE_MESSAGE:
      return Fill(*(field->is_repeated() ? reflection.AddMessage(&message, field)
                                         : reflection.MutableMessage(&message, field)));
    case FieldDescriptor::TYPE_BYTES:  // Either side of the sizes at which lengths grow and contents are shared.
      return reflection.SetString(&message, field, Bytes(Below(OneIn(8) ? 20000 : OneIn(2) ? 200 : 6)));
    case FieldDescriptor::TYPE_STRING:
      return put(&Reflection::SetString, &Reflection::AddString, std::string(Below(20), 'a' + bits % 26));
    case FieldDescriptor::TYPE_ENUM:
      return put(&Reflection::SetEnumValue, &Reflection::AddEnumValue, Below(field->enum_type()->value_count()));
    case FieldDescriptor::TYPE_DOUBLE:
      return put(&Reflection::SetDouble, &Reflection::AddDouble, integer / 7.0);
    case FieldDescriptor::TYPE_BOOL:
      return put(&Reflection::SetBool, &Reflection::AddBool, integer < 0);
    case FieldDescriptor::TYPE_INT32:
      return put(&Reflection::SetInt32, &Reflection::AddInt32, integer);
    case FieldDescriptor::TYPE_UINT32:
      return put(&Reflection::SetUInt32, &Reflection::AddUInt32, integer);
    case FieldDescriptor::TYPE_INT64:
      return put(&Reflection::SetInt64, &Reflection::AddInt64, integer);
    default:
      throw std::logic_error("no random value for " + field->full_name());
  }
}

std::string RandomMessages::Varint(uint64_t value) {
  const size_t padded_size = OneIn(8) ? 1 + Below(5) : 1;
  std::string bytes;
  for (; value >= 0x80 || bytes.size() + 1 < padded_size; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string RandomMessages::Delimited(int number, const std::string& body) {
  const std::string tag = Tag(number, 2);  // First, so that a seed means the same to every compiler.
  return tag + Varint(body.size()) + body;
}

std::string RandomMessages::StrayField() {
  const int number = 1 + Below(16);
  const int unknown_number = 16 + Below(5000);
  std::string field;
  const auto add = [&](const std::string& part) { field += part; };
  switch (Below(5)) {
    case 0:
      add(Tag(number, 0));
      return field + Varint(random_());
    case 1:
      add(Tag(number, 1));
      return field + Bytes(8);
    case 2:
      add(Tag(number, 5));
      return field + Bytes(4);
    case 3:
      return Delimited(unknown_number, Bytes(Below(40)));
    default:  // A group, whose fields only look like those of the message around it.
      add(Tag(number, 3));
      add(Delimited(15, "not a tensor's data"));
      add(Delimited(1, "\xff"));
      add(StrayField());
      return field + Tag(number, 4);
  }
}

std::string RandomMessages::Scrambled(const Message& message) {
  return Scrambled(*message.GetDescriptor(), message.SerializeAsString());
}

std::string RandomMessages::Scrambled(const Descriptor& type, const std::string& bytes) {
  UnknownFieldSet fields;
  fields.ParseFromString(bytes);
  std::vector<std::string> parts;
  for (int i = 0; i < fields.field_count(); ++i) {
    const UnknownField& raw = fields.field(i);
    const FieldDescriptor& field = *type.FindFieldByNumber(raw.number());
    do {
      if (raw.type() != UnknownField::TYPE_LENGTH_DELIMITED) {
        UnknownFieldSet alone;
        alone.AddField(raw);
        alone.SerializeToString(&parts.emplace_back());
      } else if (OneIn(10)) {
        parts.push_back(Delimited(raw.number(), ""));
      } else if (field.message_type() != nullptr) {
        parts.push_back(Delimited(raw.number(), Scrambled(*field.message_type(), raw.length_delimited())));
      } else if (field.type() == FieldDescriptor::TYPE_DOUBLE && OneIn(2)) {
        for (size_t at = 0; at < raw.length_delimited().size(); at += 8) {
          parts.push_back(Tag(raw.number(), 1) + raw.length_delimited().substr(at, 8));
        }
      } else if (field.type() == FieldDescriptor::TYPE_BYTES && OneIn(2)) {
        parts.push_back(Delimited(raw.number(), Bytes(Below(50))));  // So that it matters which repeat wins.
      } else {
        parts.push_back(Delimited(raw.number(), raw.length_delimited()));
      }
    } while (OneIn(4));
  }
  while (OneIn(4)) parts.push_back(StrayField());
  std::shuffle(parts.begin(), parts.end(), random_);
  std::string scrambled;
  for (const std::string& part : parts) scrambled += part;
  return scrambled;
}

std::string RandomMessages::Damaged(std::string bytes) {
  do {
    const size_t at = Below(bytes.size() + 1);
    const size_t dropped = Below(2);
    bytes.replace(at, dropped, OneIn(8) ? std::string(Below(11), '\x80') : Bytes(Below(2)));
  } while (OneIn(3));
  return bytes;
}

}  // namespace linalg::test
