// Seeded messages of any type, and the unusual ways in which a peer may write them.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <memory>
#include <random>
#include <string>

namespace linalg::test {

class RandomMessages {
 public:
  explicit RandomMessages(uint64_t seed) : random_(seed) {}

  // From 0 to `bound` - 1.
  size_t Below(size_t bound) { return random_() % bound; }

  // Of a type that one of the service's methods takes or returns, with about half of its fields set.
  std::unique_ptr<google::protobuf::Message> Any();

  // Valid bytes that no serializer would write. At every depth, fields are shuffled, repeated, unpacked and emptied,
  // tags and lengths are padded, and fields of unknown numbers or of the wrong wire type are added.
  std::string Scrambled(const google::protobuf::Message& message);

  // With a few bytes changed, added or dropped. It may or may not still be valid.
  std::string Damaged(std::string bytes);

 private:
  bool OneIn(size_t n) { return Below(n) == 0; }
  std::string Bytes(size_t size);
  void Fill(google::protobuf::Message& message);
  void AddValue(google::protobuf::Message& message, const google::protobuf::FieldDescriptor* field);
  std::string Varint(uint64_t value);
  std::string Tag(int number, int wire_type) { return Varint(static_cast<uint64_t>(number) << 3 | wire_type); }
  std::string Delimited(int number, const std::string& body);
  std::string StrayField();
  std::string Scrambled(const google::protobuf::Descriptor& type, const std::string& bytes);

  std::mt19937_64 random_;
};

}  // namespace linalg::test
