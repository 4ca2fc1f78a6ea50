#include "server/calls/request_id.h"

#include <fmt/core.h>
#include <grpcpp/server_context.h>

#include <algorithm>
#include <atomic>
#include <random>

#include "absl/strings/ascii.h"

namespace linalg {

const std::string& RequestId::Get() {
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

}  // namespace linalg
