#pragma once

#include <string>

namespace grpc {
class ServerContext;
}  // namespace grpc

namespace linalg {

inline constexpr char kRequestIdHeader[] = "x-request-id";

// What ties a call's error to its entry in the log. A call that succeeds never pays for one.
class RequestId {
 public:
  explicit RequestId(const grpc::ServerContext& context) : context_(context) {}

  // The caller's own, if it gave one that is fit to be sent back.
  const std::string& Get();

 private:
  const grpc::ServerContext& context_;
  std::string id_;
};

}  // namespace linalg
