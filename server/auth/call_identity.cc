#include "server/auth/call_identity.h"

#include "core/tensor/error.h"

namespace linalg {

CallIdentity::CallIdentity(const Access& access, const grpc::ServerContext& context, std::string& name)
    : access_(access), context_(context), name_(name), generation_(access.generation()) {
  absl::StatusOr<std::string> found = access.Authenticate(context);
  authentication_ = found.status();
  if (found.ok()) name = *std::move(found);
}

const absl::Status& CallIdentity::Recheck() {
  if (generation_ == access_.generation() || !authentication_.ok()) return standing_;
  generation_ = access_.generation();
  if (const absl::StatusOr<std::string> found = access_.Authenticate(context_); !found.ok() || *found != name_) {
    standing_ = Error(Reason::kUnauthenticated, "the token was withdrawn during the call");
  }
  return standing_;
}

}  // namespace linalg
