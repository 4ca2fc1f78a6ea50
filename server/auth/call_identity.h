#pragma once

#include <string>

#include "server/auth/access.h"

namespace linalg {

// Whether one call's caller is known, and still may call.
class CallIdentity {
 public:
  // Authenticates, and sets `name`, which outlives this. An unauthenticated caller's is left alone.
  CallIdentity(const Access& access, const grpc::ServerContext& context, std::string& name);

  // An error for an unauthenticated caller.
  const absl::Status& authentication() const { return authentication_; }

  // Authenticates again if the credentials have been reloaded. Once it fails, it always does.
  const absl::Status& Recheck();
  // What Recheck() found last.
  const absl::Status& standing() const { return standing_; }

 private:
  const Access& access_;
  const grpc::ServerContext& context_;
  const std::string& name_;
  int generation_;
  absl::Status authentication_;
  absl::Status standing_;
};

}  // namespace linalg
