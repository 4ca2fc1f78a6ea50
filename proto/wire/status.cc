// The google.rpc messages are written and read by field number. Generating them would clash with the copies that a
// program using the client library may already link.
#include "proto/wire/status.h"

#include <google/protobuf/unknown_field_set.h>
#include <grpcpp/support/status.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/tensor/error.h"

namespace linalg::wire {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

constexpr char kErrorInfoUrl[] = "type.googleapis.com/google.rpc.ErrorInfo";
constexpr int kStatusCode = 1;
constexpr int kStatusMessage = 2;
constexpr int kStatusDetails = 3;
constexpr int kAnyUrl = 1;
constexpr int kAnyValue = 2;
constexpr int kErrorInfoReason = 1;
constexpr int kErrorInfoDomain = 2;

// The text travels twice, and clients refuse trailers of more than 8 KiB.
constexpr size_t kLongestText = 1500;

// Between characters, since a google.rpc.Status whose text is not UTF-8 cannot be parsed.
std::string Shortened(std::string text) {
  size_t size = std::min(text.size(), kLongestText);
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;
  text.resize(size);
  return text;
}

std::vector<std::string> StringFields(const std::string& message, int number) {
  std::vector<std::string> found;
  UnknownFieldSet fields;
  if (!fields.ParseFromString(message)) return found;
  for (int i = 0; i < fields.field_count(); ++i) {
    const UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      found.emplace_back(field.length_delimited());
    }
  }
  return found;
}

std::string StringField(const std::string& message, int number) {
  const std::vector<std::string> found = StringFields(message, number);
  return found.empty() ? "" : found.back();
}

// A proxy may have added details of its own.
std::string ReasonIn(const std::string& details) {
  for (const std::string& any : StringFields(details, kStatusDetails)) {
    if (StringField(any, kAnyUrl) == kErrorInfoUrl) return StringField(StringField(any, kAnyValue), kErrorInfoReason);
  }
  return "";
}

std::string Serialized(const UnknownFieldSet& fields) {
  std::string bytes;
  return fields.SerializeToString(&bytes) ? bytes : "";
}

}  // namespace

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  const std::string text = Shortened(std::string(status.message()));
  UnknownFieldSet info;
  info.AddLengthDelimited(kErrorInfoReason, ReasonName(status));
  info.AddLengthDelimited(kErrorInfoDomain, "linalgd");
  UnknownFieldSet any;
  any.AddLengthDelimited(kAnyUrl, kErrorInfoUrl);
  any.AddLengthDelimited(kAnyValue, Serialized(info));
  UnknownFieldSet whole;
  whole.AddVarint(kStatusCode, status.raw_code());
  whole.AddLengthDelimited(kStatusMessage, text);
  whole.AddLengthDelimited(kStatusDetails, Serialized(any));
  return {static_cast<grpc::StatusCode>(status.code()), text, Serialized(whole)};
}

absl::Status FromGrpc(const grpc::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const std::string reason = ReasonIn(status.error_details());
  return ErrorWithReasonName(static_cast<absl::StatusCode>(status.error_code()), reason, status.error_message());
}

v1::Failure ToFailure(const absl::Status& status) {
  v1::Failure failure;
  failure.set_code(status.raw_code());
  failure.set_reason(ReasonName(status));
  failure.set_message(std::string(status.message()));
  return failure;
}

absl::Status FromFailure(const v1::Failure& failure) {
  const auto code = failure.code() == 0 ? absl::StatusCode::kUnknown : static_cast<absl::StatusCode>(failure.code());
  return ErrorWithReasonName(code, failure.reason(), failure.message());
}

}  // namespace linalg::wire
