#pragma once

#include "absl/status/status.h"

namespace google::protobuf {
class Message;
}

namespace linalg::wire {

// An error that gives the path of the first field or enum value that this build does not know, so that an old server
// never half understands a new client.
absl::Status CheckAllKnown(const google::protobuf::Message& message);

}  // namespace linalg::wire
