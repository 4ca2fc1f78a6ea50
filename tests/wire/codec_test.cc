// The generated parser and serializer are the reference for the codec.
#include "proto/wire/codec.h"

#include <gmock/gmock.h>
#include <google/protobuf/stubs/logging.h>
#include <grpcpp/support/byte_buffer.h>

#include <algorithm>
#include <cstring>

#include "core/tensor/error.h"
#include "linalg/v1/service.pb.h"
#include "tests/wire/bytes_fields.h"
#include "tests/wire/random_message.h"

namespace linalg::test {
namespace {

using google::protobuf::Message;
using testing::HasSubstr;

constexpr uint64_t kSeeds = 3000;

grpc::ByteBuffer InOneSlice(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

// Some of the slices are empty, and some are small enough for gRPC to hold inline.
grpc::ByteBuffer InRandomSlices(const std::string& bytes, RandomMessages& random) {
  const size_t bound = size_t{2} << random.Below(14);
  std::vector<grpc::Slice> slices;
  for (size_t at = 0; at < bytes.size(); at += slices.back().size()) {
    slices.emplace_back(bytes.substr(at, random.Below(bound)));
  }
  return {slices.data(), slices.size()};
}

std::vector<grpc::Slice> SlicesOf(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  EXPECT_TRUE(buffer.Dump(&slices).ok());
  return slices;
}

std::string Joined(const grpc::ByteBuffer& buffer) {
  std::string bytes;
  for (const grpc::Slice& slice : SlicesOf(buffer)) bytes.append(slice.begin(), slice.end());
  return bytes;
}

class DecodeTest : public testing::Test {
 protected:
  testing::AssertionResult AgreesWithParser(const Message& type, const std::string& bytes, RandomMessages& random) {
    const std::unique_ptr<Message> expected(type.New());
    const bool valid = expected->ParseFromString(bytes);
    ++(valid ? accepted_ : refused_);
    const std::unique_ptr<Message> decoded(type.New());
    decoded->CopyFrom(type);  // A stream reuses its message, so nothing of the last may be left.
    const absl::StatusOr<wire::Payloads> payloads = wire::Decode(InRandomSlices(bytes, random), *decoded);
    if (valid ? !payloads.ok() : !HasReason(payloads.status(), Reason::kMalformedRequest)) {
      return testing::AssertionFailure() << "the parser " << (valid ? "accepts " : "refuses ") << type.GetTypeName()
                                         << " " << Quoted(bytes) << ", but the codec says " << payloads.status();
    }
    if (!valid) return testing::AssertionSuccess();
    ReplaceBytes(*decoded, [&](const std::string& ticket) { return ContentsOf(payloads->Of(ticket)); });
    if (decoded->SerializeAsString() == expected->SerializeAsString()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << decoded->DebugString() << "should be\n" << expected->DebugString();
  }

  int accepted() const { return accepted_; }
  int refused() const { return refused_; }

 private:
  int accepted_ = 0;
  int refused_ = 0;
  google::protobuf::LogSilencer silencer_;  // The parser logs each string that is not UTF-8.
};

TEST_F(DecodeTest, ReadsWhatTheSerializerWrites) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    RandomMessages random(seed);
    const auto message = random.Any();
    ASSERT_TRUE(AgreesWithParser(*message, message->SerializeAsString(), random)) << "seed " << seed;
  }
  EXPECT_EQ(refused(), 0);
}

TEST_F(DecodeTest, AgreesOnReorderedRepeatedAndUnknownFields) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    RandomMessages random(seed);
    const auto message = random.Any();
    ASSERT_TRUE(AgreesWithParser(*message, random.Scrambled(*message), random)) << "seed " << seed;
  }
  EXPECT_EQ(refused(), 0);
}

TEST_F(DecodeTest, AgreesOnEveryTruncation) {
  constexpr size_t kLongest = 600;
  for (uint64_t seed = 0; seed < kSeeds / 5; ++seed) {
    RandomMessages random(seed);
    const auto message = random.Any();
    const std::string bytes = random.Scrambled(*message);
    for (size_t size = 0; size < std::min(bytes.size(), kLongest); ++size) {
      ASSERT_TRUE(AgreesWithParser(*message, bytes.substr(0, size), random)) << "seed " << seed << ", size " << size;
    }
  }
  EXPECT_GT(accepted(), 1000);
  EXPECT_GT(refused(), 1000);
}

TEST_F(DecodeTest, AgreesOnDamagedBytes) {
  constexpr int kTries = 20;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    RandomMessages random(seed);
    const auto message = random.Any();
    const std::string bytes = random.Scrambled(*message);
    for (int i = 0; i < kTries; ++i) {
      ASSERT_TRUE(AgreesWithParser(*message, random.Damaged(bytes), random)) << "seed " << seed << ", try " << i;
    }
  }
  EXPECT_GT(accepted(), 1000);
  EXPECT_GT(refused(), 1000);
}

TEST_F(DecodeTest, RefusesFieldsThatOutrunTheirMessage) {
  using std::string_literals::operator""s;
  RandomMessages random(0);
  for (const std::string& bytes : {
           "\x0a\x03\x7a\x04zzzz"s,                                // a.data ends after a does.
           "\x0a\x01\x08\x01"s,                                    // So does a varint.
           "\x0a\x02\x29\x00\x00\x00\x00\x00\x00\x00\x00"s,        // And a double.
           "\x0a\x01\x4b\x4c"s,                                    // A group opens in a and closes outside it.
           "\x0a\x07\x7a\x81\x80\x80\x80\x10z"s,                   // A length of 2^32 + 1.
           "\x0a\x08\x7a\x81\x80\x80\x80\x80\x00z"s,               // A length of 1 in six bytes.
           "\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"s,        // A length of -1.
           std::string(5000, '\x4b') + std::string(5000, '\x4c'),  // Groups nested too deep.
       }) {
    EXPECT_TRUE(AgreesWithParser(v1::SolveRequest(), bytes, random));
  }
  EXPECT_EQ(accepted(), 0);
}

TEST_F(DecodeTest, LeavesDataInTheSlicesAndKeepsThemAlive) {
  v1::SolveRequest request;
  const std::string data(100000, 'x');
  request.mutable_a()->set_data(data);
  grpc::ByteBuffer bytes = InOneSlice(request.SerializeAsString());
  const void* const start = SlicesOf(bytes)[0].end() - data.size();
  const wire::Payloads payloads = wire::Decode(bytes, request).value();
  bytes.Clear();
  const grpc::ByteBuffer reuse = InOneSlice(std::string(data.size(), 'y'));

  const wire::Payload& payload = payloads.Of(request.a().data());
  ASSERT_EQ(payload.pieces.size(), 1);
  EXPECT_EQ(payload.pieces[0].data(), start);
  EXPECT_EQ(ContentsOf(payload), data);
  EXPECT_EQ(payloads.Of(request.b().data()).size, 0);
}

TEST_F(DecodeTest, LimitsStructure) {
  v1::RunRequest request;
  for (int64_t i = 0; i < wire::kMaxStructureBytes / 2; ++i) request.mutable_program()->add_steps();
  const absl::Status status = wire::Decode(InOneSlice(request.SerializeAsString()), request).status();
  EXPECT_EQ(ReasonName(status), "TOO_LARGE");
  EXPECT_THAT(status.ToString(), HasSubstr("a RunRequest may hold 1 MiB besides the elements"));
}

TEST_F(DecodeTest, DoesNotCountElementsAsStructure) {
  RandomMessages random(0);
  const std::string bulk(2 * wire::kMaxStructureBytes, 'x');
  v1::Tensor tensor;
  tensor.set_data(bulk);
  tensor.mutable_values()->Resize(wire::kMaxStructureBytes, 1.5);
  v1::Tensor::GetReflection()->MutableUnknownFields(&tensor)->AddLengthDelimited(14, bulk);  // From a newer peer.
  std::string bytes = tensor.SerializeAsString();
  for (int64_t i = 0; i <= wire::kMaxStructureBytes; ++i) bytes += "\x29unpacked";
  EXPECT_TRUE(AgreesWithParser(v1::Tensor(), bytes, random));
  EXPECT_EQ(accepted(), 1);
}

TEST(EncodeTest, WritesWhatTheSerializerWrites) {
  int spliced = 0;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    RandomMessages random(seed);
    const auto message = random.Any();
    // Half of them also have unknown fields, as a message that was received and is sent on does.
    if (seed % 2 == 1) {
      ASSERT_TRUE(message->ParseFromString(random.Scrambled(*message)));
    }
    const std::string expected = message->SerializeAsString();
    // Some expect few bytes, which is only a hint.
    wire::Attachments attachments = seed % 9 == 0 ? wire::Attachments(/*expected_bytes=*/1) : wire::Attachments();
    ReplaceBytes(*message, [&](const std::string& contents) { return attachments.Add(BufferOf(contents)); });
    const grpc::ByteBuffer bytes = wire::Encode(*message, attachments);
    ASSERT_TRUE(Joined(bytes) == expected) << "seed " << seed;
    spliced += SlicesOf(bytes).size() > 1 ? 1 : 0;
  }
  EXPECT_GT(spliced, 50);
}

TEST(EncodeTest, SharesLargeContentsUntilTheyAreSent) {
  std::weak_ptr<int> watch;
  const void* start = nullptr;
  grpc::ByteBuffer bytes;
  {
    const auto owner = std::make_shared<int>();
    watch = owner;
    const Buffer contents = BufferOf(std::string(100000, 'x')).Holding(owner);
    start = contents.data();
    wire::Attachments attachments;
    v1::SolveResponse response;
    response.mutable_x()->set_data(attachments.Add(contents));
    bytes = wire::Encode(response, attachments);
  }
  EXPECT_EQ(SlicesOf(bytes).back().begin(), start);
  EXPECT_FALSE(watch.expired());
  bytes.Clear();
  EXPECT_TRUE(watch.expired());
}

TEST(EncodeTest, EmptyContentsLeaveTheFieldOut) {
  wire::Attachments attachments;
  v1::UploadRequest request;
  request.set_data(attachments.Add(Buffer()));
  EXPECT_EQ(Joined(wire::Encode(request, attachments)), "");
}

}  // namespace
}  // namespace linalg::test
