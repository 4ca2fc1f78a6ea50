#pragma once

#include <fmt/core.h>
#include <grpcpp/server_context.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <string>

#include "absl/strings/ascii.h"

namespace linalg {

inline constexpr char kRequestIdHeader[] = "x-request-id";

// What ties a call's error to its entry in the log. A call that succeeds never pays for one.
class RequestId {
 public:
  explicit RequestId(const grpc::ServerContext& context) : context_(context) {}

  // The caller's own, if it gave one that is fit to be sent back.
  const std::string& Get() {
    constexpr size_t kLongest = 64;
    if (!id_.empty()) return id_;
    const auto given = context_.client_metadata().find(kRequestIdHeader);
    if (given != context_.client_metadata().end()) id_.assign(given->second.data(), given->second.size());
    if (id_.empty() || id_.size() > kLongest || !std::ranges::all_of(id_, absl::ascii_isprint)) {
      static std::atomic<uint64_t> next = uint64_t{std::random_device()()} << 32;
      id_ = fmt::format("{:016x}", next++);
    }
    return id_;
  }

 private:
  const grpc::ServerContext& context_;
  std::string id_;
};

}  // namespace linalg
