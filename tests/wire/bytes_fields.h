// Moves the contents of `bytes` fields between messages and the codec.
#pragma once

#include <google/protobuf/message.h>

#include <algorithm>
#include <functional>

#include "proto/wire/codec.h"

namespace linalg::test {

// Replaces every `bytes` field that is not empty, at any depth.
inline void ReplaceBytes(google::protobuf::Message& message,
                         const std::function<std::string(const std::string&)>& replace) {
  using google::protobuf::FieldDescriptor;
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->type() == FieldDescriptor::TYPE_BYTES) {
      reflection.SetString(&message, field, replace(reflection.GetString(message, field)));
    } else if (field->message_type() != nullptr && field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        ReplaceBytes(*reflection.MutableRepeatedMessage(&message, field, i), replace);
      }
    } else if (field->message_type() != nullptr) {
      ReplaceBytes(*reflection.MutableMessage(&message, field), replace);
    }
  }
}

inline std::string ContentsOf(const wire::Payload& payload) {
  std::string contents(payload.size, 0);
  payload.CopyTo(reinterpret_cast<std::byte*>(contents.data()));
  return contents;
}

inline Buffer BufferOf(const std::string& contents) {
  Buffer buffer = AllocateHost(std::ssize(contents)).value();
  std::copy(contents.begin(), contents.end(), reinterpret_cast<char*>(buffer.data()));
  return buffer;
}

}  // namespace linalg::test
