// Holds the codec equal to the generated parser and serializer, on any bytes.
#include <google/protobuf/stubs/logging.h>
#include <grpcpp/support/byte_buffer.h>

#include <cstdlib>

#include "linalg/v1/program.pb.h"
#include "tests/wire/bytes_fields.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using linalg::test::BufferOf;
  const google::protobuf::LogSilencer silencer;
  // Where the slices end varies with the input's size.
  const size_t slice_bytes = size % 61 + 1;
  std::vector<grpc::Slice> slices(1);
  for (size_t at = 0; at < size; at += slice_bytes) slices.emplace_back(data + at, std::min(slice_bytes, size - at));

  linalg::v1::RunRequest expected;
  linalg::v1::RunRequest decoded;
  const bool valid = expected.ParseFromArray(data, static_cast<int>(size));
  const auto payloads = linalg::wire::Decode({slices.data(), slices.size()}, decoded);
  if (payloads.ok() != valid) std::abort();
  if (!valid) return 0;

  linalg::wire::Attachments attachments;
  linalg::test::ReplaceBytes(decoded, [&](const std::string& ticket) {
    return attachments.Add(BufferOf(linalg::test::ContentsOf(payloads->Of(ticket))));
  });
  grpc::Slice encoded;
  if (!linalg::wire::Encode(decoded, attachments).DumpToSingleSlice(&encoded).ok()) std::abort();
  if (std::string(encoded.begin(), encoded.end()) != expected.SerializeAsString()) std::abort();
  return 0;
}
