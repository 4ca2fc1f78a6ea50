#pragma once

#include <string>

#include "core/tensor/error.h"
#include "server/auth/access.h"

namespace linalg {

// Whether one call's caller is known, and still may call.
class CallIdentity {
 public:
  // Authenticates, and sets `name`, which outlives this. An unauthenticated caller's is left alone.
  CallIdentity(const Access& access, const grpc::ServerContext& context, std::string& name)
      : access_(access), context_(context), name_(name), generation_(access.generation()) {
    absl::StatusOr<std::string> found = access.Authenticate(context);
    authentication_ = found.status();
    if (found.ok()) name = *std::move(found);
  }

  // An error for an unauthenticated caller.
  const absl::Status& authentication() const { return authentication_; }

  // Authenticates again if the credentials have been reloaded. Once it fails, it always does.
  const absl::Status& Recheck() {
    if (generation_ == access_.generation() || !authentication_.ok()) return standing_;
    generation_ = access_.generation();
    if (const absl::StatusOr<std::string> found = access_.Authenticate(context_); !found.ok() || *found != name_) {
      standing_ = Error(Reason::kUnauthenticated, "the token was withdrawn during the call");
    }
    return standing_;
  }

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
