// What both directions of the codec know of protobuf's format, and of tickets.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace linalg::wire {

enum class WireType { kVarint, kFixed64, kLengthDelimited, kStartGroup, kEndGroup, kFixed32 };

inline constexpr int kMaxVarintBytes = 10;

inline WireType WireTypeOf(uint32_t tag) { return static_cast<WireType>(tag & 7); }

// Null if `type` is null or has no such field.
inline const google::protobuf::FieldDescriptor* FieldOf(const google::protobuf::Descriptor* type, uint32_t tag) {
  return type == nullptr ? nullptr : type->FindFieldByNumber(static_cast<int>(tag >> 3));
}

inline void AppendVarint(uint64_t value, std::string& out) {
  std::array<uint8_t, kMaxVarintBytes> bytes;
  out.append(bytes.data(), google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, bytes.data()));
}

inline std::string Ticket(uint32_t index) { return {reinterpret_cast<const char*>(&index), sizeof index}; }

// Out of any range if it is not a ticket.
inline uint32_t IndexOf(std::string_view ticket) {
  uint32_t index = UINT32_MAX;
  if (ticket.size() == sizeof index) std::memcpy(&index, ticket.data(), sizeof index);
  return index;
}

}  // namespace linalg::wire
